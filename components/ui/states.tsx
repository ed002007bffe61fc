import { CircleAlert, Inbox, Lock, type LucideIcon, SearchX } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import { twMerge } from "tailwind-merge";
import { describeError, isForbidden, type RequestError } from "../data/errors";
import { Button } from "./button";
import { Notice } from "./notice";

export function Skeleton({ className }: { className?: string }): ReactNode {
  return <span className={twMerge("block h-4 rounded-sm bg-sunken motion-safe:animate-pulse", className)} />;
}

export function LoadingRows(): ReactNode {
  return (
    <div role="status" aria-label="Loading" className="flex flex-col gap-5 p-4">
      {["w-full", "w-11/12", "w-full", "w-3/4"].map((width, row) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: the rows never change
        <Skeleton key={row} className={width} />
      ))}
    </div>
  );
}

interface EmptyStateProps {
  icon?: LucideIcon;
  title: string;
  description?: ReactNode;
  children?: ReactNode;
}

export function EmptyState({ icon: Icon = Inbox, title, description, children }: EmptyStateProps): ReactNode {
  return (
    <div className="mx-auto flex max-w-2xl flex-col items-center px-4 py-10 text-center font-sans text-sm">
      <span className="mb-3 rounded-lg border bg-canvas p-2 text-muted">
        <Icon className="size-4.5" />
      </span>
      <h3 className="wrap-anywhere font-semibold">{title}</h3>
      {description && <p className="wrap-anywhere mt-0.5 text-muted">{description}</p>}
      {children && <div className="mt-4 flex w-full flex-col items-center gap-3">{children}</div>}
    </div>
  );
}

interface NotFoundProps {
  title: string;
  description?: string;
  /** The whole list, and what it holds in the plural. */
  list: readonly [path: string, nouns: string];
}

/** For a name or a search that finds nothing. */
export function NotFound({ list: [path, nouns], ...text }: NotFoundProps): ReactNode {
  return (
    <EmptyState icon={SearchX} {...text}>
      <Link href={path} className="link">
        Show all {nouns}
      </Link>
    </EmptyState>
  );
}

export function ErrorNotice({ error }: { error: RequestError | null }): ReactNode {
  return error && <Notice tone="critical">{describeError(error)}</Notice>;
}

export function ErrorState({ error, onRetry }: { error: RequestError; onRetry(): void }): ReactNode {
  if (isForbidden(error)) {
    return (
      <div role="alert">
        <EmptyState
          icon={Lock}
          title="You may not see this"
          description={`${error.message}. An admin can change that.`}
        />
      </div>
    );
  }
  return (
    <div role="alert">
      <EmptyState icon={CircleAlert} title="This could not be loaded" description={describeError(error)}>
        <Button onClick={() => onRetry()}>Try again</Button>
      </EmptyState>
    </div>
  );
}

export interface Query<Data> {
  data: Data | undefined;
  error: RequestError | null;
  refetch(): unknown;
}

interface LoadedProps<Data> {
  query: Query<Data>;
  children(data: Data): ReactNode;
}

/** A query's loading and error states. Data that once arrived stays up when a refresh fails, unless a right has gone. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  if (query.data !== undefined && !isForbidden(query.error)) return children(query.data);
  if (query.error) return <ErrorState error={query.error} onRetry={query.refetch} />;
  return <LoadingRows />;
}
