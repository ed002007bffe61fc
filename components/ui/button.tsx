import { cva, type VariantProps } from "class-variance-authority";
import { LoaderCircle } from "lucide-react";
import { Slot } from "radix-ui";
import type { ComponentProps, ReactNode } from "react";
import { twMerge } from "tailwind-merge";
import type { Capability } from "@/engine/admin/types";
import { useRefusal } from "../account/account";

const buttonStyle = cva(
  "inline-flex shrink-0 items-center justify-center gap-1.5 whitespace-nowrap rounded-md font-medium font-sans transition-colors disabled:opacity-50 [&_svg]:size-3.5 [&_svg]:shrink-0",
  {
    variants: {
      tone: {
        primary: "bg-accent text-on-accent not-disabled:hover:bg-accent/90",
        plain: "border border-line-strong bg-surface not-disabled:hover:bg-sunken",
        quiet: "text-muted not-disabled:hover:bg-sunken not-disabled:hover:text-ink",
        danger: "bg-danger text-on-accent not-disabled:hover:bg-danger/90",
      },
      size: { normal: "h-8 px-3", small: "h-7 px-2 text-xs", icon: "size-8 [&_svg]:size-4" },
    },
    defaultVariants: { tone: "plain", size: "normal" },
  },
);

interface ButtonProps extends ComponentProps<"button">, VariantProps<typeof buttonStyle> {
  /** Styles the one child, such as a link, in place of a button. */
  asChild?: boolean;
  busy?: boolean;
  /** It is disabled, with the reason, for a role that lacks this. */
  needs?: Capability;
}

function RoleButton({ needs, ...props }: ButtonProps): ReactNode {
  const refusal = useRefusal(needs);
  return <Button {...props} {...(refusal && { disabled: true, title: refusal })} />;
}

export function Button(allProps: ButtonProps): ReactNode {
  const { tone, size, asChild, busy, needs, className, children, ...props } = allProps;
  if (needs) return <RoleButton {...allProps} />;
  const style = twMerge(buttonStyle({ tone, size }), className);
  if (asChild) {
    return (
      <Slot.Root className={style} {...props}>
        {children}
      </Slot.Root>
    );
  }
  return (
    <button type="button" className={style} {...props} disabled={props.disabled || busy}>
      {busy && <LoaderCircle className="motion-safe:animate-spin" />}
      {children}
    </button>
  );
}
