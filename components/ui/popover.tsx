import { Popover as Primitive } from "radix-ui";
import type { ComponentProps, ReactNode } from "react";

export function Popover({
  trigger,
  children,
  ...props
}: ComponentProps<typeof Primitive.Root> & { trigger: ReactNode }): ReactNode {
  return (
    <Primitive.Root {...props}>
      <Primitive.Trigger asChild>{trigger}</Primitive.Trigger>
      <Primitive.Portal>
        <Primitive.Content
          align="start"
          sideOffset={4}
          collisionPadding={8}
          className="z-30 w-76 rounded-lg border bg-surface p-3 shadow-lg outline-none"
        >
          {children}
        </Primitive.Content>
      </Primitive.Portal>
    </Primitive.Root>
  );
}
