import { ArrowUpRight } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import { Skeleton } from "./states";

/** Six cells of fixed size, so nothing moves when a value ticks or first arrives. */
export function FigureStrip({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <section
      aria-label={label}
      className="grid grid-cols-2 gap-px overflow-clip rounded-lg border bg-line sm:grid-cols-3 xl:grid-cols-6"
    >
      {children}
    </section>
  );
}

interface FigureProps {
  label: string;
  /** Undefined while loading. */
  value: ReactNode;
  detail?: ReactNode;
  href?: string;
}

export function Figure({ label, value, detail, href }: FigureProps): ReactNode {
  const content = (
    <figure aria-label={label} className="px-4 py-3">
      <figcaption className="flex items-center justify-between text-muted text-xs">
        {label}
        {href && <ArrowUpRight className="size-3.5" />}
      </figcaption>
      <div className="mt-1 flex h-7 items-center whitespace-nowrap font-semibold text-xl tracking-tight">
        {value ?? <Skeleton className="h-5 w-20" />}
      </div>
      <div
        title={typeof detail === "string" ? detail : undefined}
        className="h-4 truncate text-muted text-xs"
      >
        {detail}
      </div>
    </figure>
  );
  if (!href) return <div className="min-w-0 bg-surface">{content}</div>;
  return (
    <Link href={href} className="min-w-0 bg-surface -outline-offset-2 hover:bg-sunken">
      {content}
    </Link>
  );
}
