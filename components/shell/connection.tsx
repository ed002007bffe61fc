import { LoaderCircle } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import { useLive } from "../data/live";
import { formatClock } from "../format/time";
import { StatusLabel } from "../ui/labels";

export function ConnectionStatus(): ReactNode {
  const { overview, unreachable } = useLive();
  return (
    <span className="flex shrink-0 items-center justify-end gap-3 text-muted text-xs sm:w-36 sm:pr-2">
      {overview && (
        <Link
          href="/cluster"
          title="The node that serves this page"
          className="whitespace-nowrap hover:text-ink"
        >
          Node {overview.nodeId}
        </Link>
      )}
      {(overview || unreachable) && (
        <span className="flex max-sm:hidden">
          <StatusLabel good={!unreachable}>{unreachable ? "Offline" : "Live"}</StatusLabel>
        </span>
      )}
    </span>
  );
}

/** Floats over the page, so that nothing moves when it comes and goes. */
export function ConnectionBanner(): ReactNode {
  const { overview, unreachable } = useLive();
  if (!unreachable) return null;
  return (
    <div className="pointer-events-none fixed inset-x-3 bottom-4 z-50 flex justify-center lg:left-48">
      <div
        role="alert"
        className="flex items-center gap-2.5 rounded-lg bg-danger px-4 py-2.5 text-on-accent shadow-xl"
      >
        <LoaderCircle className="size-4 shrink-0 motion-safe:animate-spin" />
        <p>
          <strong className="font-semibold">The broker is unreachable.</strong> Reconnecting.
          {overview && ` What you see is from ${formatClock(overview.time)}.`}
        </p>
      </div>
    </div>
  );
}
