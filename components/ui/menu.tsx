import { Ellipsis } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import { type ComponentProps, type ReactNode, useRef } from "react";
import { twMerge } from "tailwind-merge";
import type { Capability } from "@/engine/admin/types";
import { useRefusal } from "../account/account";
import { Button } from "./button";
import { noteMenuButton } from "./opener";

export function Menu({ trigger, children }: { trigger: ReactNode; children: ReactNode }): ReactNode {
  const button = useRef<HTMLButtonElement>(null);
  return (
    <DropdownMenu.Root modal={false} onOpenChange={() => noteMenuButton(button.current)}>
      <DropdownMenu.Trigger asChild ref={button}>
        {trigger}
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align="end"
          sideOffset={4}
          collisionPadding={8}
          className="z-50 min-w-44 rounded-lg border bg-surface p-1 shadow-lg"
        >
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

interface MenuItemProps extends ComponentProps<typeof DropdownMenu.Item> {
  /** As a button's. */
  needs?: Capability;
}

export function MenuItem({ className, needs, ...props }: MenuItemProps): ReactNode {
  const refusal = useRefusal(needs);
  return (
    <DropdownMenu.Item
      className={twMerge(
        "flex h-8 cursor-pointer items-center gap-2 rounded-md px-2 outline-none data-disabled:cursor-default data-disabled:opacity-50 data-highlighted:bg-sunken [&_svg]:size-3.5 [&_svg]:opacity-70",
        className,
      )}
      {...props}
      {...(refusal && { disabled: true, title: refusal })}
    />
  );
}

export function MenuLabel({ children }: { children: ReactNode }): ReactNode {
  return <DropdownMenu.Label className="px-2 py-1.5 text-muted text-xs">{children}</DropdownMenu.Label>;
}

export function MenuSeparator(): ReactNode {
  return <DropdownMenu.Separator className="-mx-1 my-1 border-t" />;
}

/** For a row of a table. */
export function RowMenu({
  name,
  className,
  children,
}: {
  name: string;
  className?: string;
  children: ReactNode;
}): ReactNode {
  const trigger = (
    <Button
      tone="quiet"
      size="icon"
      aria-label={`Actions for ${name}`}
      className={twMerge("flex", className)}
    >
      <Ellipsis />
    </Button>
  );
  return <Menu trigger={trigger}>{children}</Menu>;
}
