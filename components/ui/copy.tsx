import copy from "copy-to-clipboard";
import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Button } from "./button";

const CONFIRMATION_MS = 1500;
/** Laying out more would stall the page. */
const MAX_SHOWN_LENGTH = 10_000;

interface CopyButtonProps {
  text: string;
  label: string;
  icon?: LucideIcon;
  iconOnly?: boolean;
}

export function CopyButton({ text, label, icon: Icon = Copy, iconOnly }: CopyButtonProps): ReactNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return;
    const timer = setTimeout(() => setCopied(false), CONFIRMATION_MS);
    return () => clearTimeout(timer);
  }, [copied]);

  return (
    <Button
      size="small"
      tone={iconOnly ? "quiet" : "plain"}
      aria-label={label}
      // Not `navigator.clipboard`, which a page served over plain HTTP from another machine lacks.
      onClick={async () => setCopied(await copy(text))}
    >
      {copied ? <Check className="text-good" /> : <Icon />}
      {!iconOnly && label}
    </Button>
  );
}

export function CommandLine({ command }: { command: string }): ReactNode {
  return (
    <div className="flex w-full items-start gap-2 rounded-lg border bg-canvas py-1 pr-1 pl-3 text-left">
      <code className="wrap-anywhere min-w-0 flex-1 whitespace-pre-wrap py-1.5 font-mono text-xs">
        {command.slice(0, MAX_SHOWN_LENGTH)}
        {command.length > MAX_SHOWN_LENGTH && <i className="text-muted"> … (the button copies all of it)</i>}
      </code>
      <CopyButton text={command} label="Copy command" iconOnly />
    </div>
  );
}
