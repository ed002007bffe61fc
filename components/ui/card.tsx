import { type ReactNode, useId } from "react";
import { twMerge } from "tailwind-merge";

interface CardProps {
  title?: string;
  description?: ReactNode;
  actions?: ReactNode;
  className?: string;
  children?: ReactNode;
}

export function Card({ title, description, actions, className, children }: CardProps): ReactNode {
  const titleId = useId();
  return (
    <section
      aria-labelledby={title && titleId}
      className={twMerge("min-w-0 overflow-clip rounded-lg border bg-surface", className)}
    >
      {title && (
        <header className="flex flex-wrap items-center justify-between gap-x-4 gap-y-2 px-4 py-3">
          <div className="min-w-0 flex-1 basis-48">
            <h2 id={titleId} className="font-semibold">
              {title}
            </h2>
            {description && <p className="wrap-anywhere text-muted text-xs">{description}</p>}
          </div>
          {actions}
        </header>
      )}
      {children}
    </section>
  );
}

/** Named values, in as many columns as fit. */
export function Facts({ facts }: { facts: Readonly<Record<string, ReactNode>> }): ReactNode {
  return (
    <dl className="grid grid-cols-2 gap-x-4 gap-y-3 sm:grid-cols-[repeat(auto-fill,minmax(11rem,1fr))]">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name} className="min-w-0">
          <dt className="text-muted text-xs">{name}</dt>
          <dd className="wrap-anywhere text-sm">{value}</dd>
        </div>
      ))}
    </dl>
  );
}
