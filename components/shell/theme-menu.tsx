import { Check, Monitor, Moon, Sun } from "lucide-react";
import { useTheme } from "next-themes";
import type { ReactNode } from "react";
import { Button } from "../ui/button";
import { Menu, MenuItem } from "../ui/menu";

const THEMES = [
  { name: "light", label: "Light", Icon: Sun },
  { name: "dark", label: "Dark", Icon: Moon },
  { name: "system", label: "System", Icon: Monitor },
];

export function ThemeMenu(): ReactNode {
  const { theme, setTheme } = useTheme();
  return (
    <Menu
      trigger={
        <Button tone="quiet" size="icon" aria-label="Theme">
          <Sun className="dark:hidden" />
          <Moon className="not-dark:hidden" />
        </Button>
      }
    >
      {THEMES.map(({ name, label, Icon }) => (
        <MenuItem
          key={name}
          role="menuitemradio"
          aria-checked={name === theme}
          onSelect={() => setTheme(name)}
        >
          <Icon />
          {label}
          {name === theme && <Check className="ml-auto" />}
        </MenuItem>
      ))}
    </Menu>
  );
}
