import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

interface ExpandingRowProps {
  /** The classes that lay out its cells, of which the first is the arrow. */
  grid: string;
  detail: ReactNode;
  startOpen?: boolean;
  onOpen?(): void;
  children: ReactNode;
}

/** One line of a list of messages. */
export function ExpandingRow({
  grid,
  detail,
  startOpen = false,
  onOpen,
  children,
}: ExpandingRowProps): ReactNode {
  const [open, setOpen] = useState(startOpen);
  return (
    <li>
      <button
        type="button"
        aria-expanded={open}
        className={`${grid} h-8 w-full text-left font-mono text-xs -outline-offset-2 *:truncate hover:bg-sunken/60 aria-expanded:bg-sunken`}
        onClick={() => {
          setOpen(!open);
          if (!open) onOpen?.();
        }}
      >
        <ChevronRight className={`size-3.5 text-muted transition-transform ${open ? "rotate-90" : ""}`} />
        {children}
      </button>
      {open && detail}
    </li>
  );
}
