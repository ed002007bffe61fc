import { BookOpen, Menu as MenuIcon } from "lucide-react";
import Image from "next/image";
import Link from "next/link";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { useLive } from "../data/live";
import { Button } from "../ui/button";
import { Menu, MenuItem } from "../ui/menu";
import { API_REFERENCE_PATH, CONNECT_PATH, SECTIONS, sectionOf, useOffered } from "./sections";

const ENTRY =
  "flex h-8 items-center gap-2.5 rounded-md px-2.5 font-medium text-muted hover:bg-sunken hover:text-ink aria-[current]:bg-accent/10 aria-[current]:text-accent [&_svg]:size-4";

function NodeVersion(): ReactNode {
  const { overview } = useLive();
  return <p className="h-10 px-4.5 text-muted text-xs">{overview && `Version ${overview.version}`}</p>;
}

export function Sidebar(): ReactNode {
  const current = sectionOf(usePathname());
  const sections = useOffered(SECTIONS);
  return (
    <aside className="fixed inset-y-0 hidden w-48 flex-col border-r bg-surface lg:flex">
      <div className="flex h-13 items-center gap-2 px-4 font-semibold text-[0.9375rem] tracking-tight">
        <Image src="/icon.svg" alt="" width={24} height={24} />
        BraidMQ
      </div>
      <nav aria-label="Sections" className="flex flex-1 flex-col gap-0.5 overflow-y-auto p-2 *:shrink-0">
        {sections.map(({ title, path, Icon }) => (
          <Link
            key={path}
            href={path}
            aria-current={path === current?.path ? "page" : undefined}
            className={path === CONNECT_PATH ? `${ENTRY} mt-auto` : ENTRY}
          >
            <Icon />
            {title}
          </Link>
        ))}
        <a href={API_REFERENCE_PATH} className={ENTRY}>
          <BookOpen />
          API reference
        </a>
      </nav>
      <NodeVersion />
    </aside>
  );
}

export function PhoneMenu(): ReactNode {
  const sections = useOffered(SECTIONS);
  return (
    <Menu
      trigger={
        <Button tone="quiet" size="icon" aria-label="Sections" className="lg:hidden">
          <MenuIcon />
        </Button>
      }
    >
      {sections.map(({ title, path, Icon }) => (
        <MenuItem key={path} asChild>
          <Link href={path}>
            <Icon />
            {title}
          </Link>
        </MenuItem>
      ))}
      <MenuItem asChild>
        <a href={API_REFERENCE_PATH}>
          <BookOpen />
          API reference
        </a>
      </MenuItem>
    </Menu>
  );
}
