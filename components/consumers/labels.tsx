import type { ReactNode } from "react";
import type { ConsumerGroupState, ConsumerGroupSummary } from "@/engine/admin/types";
import { formatAge, formatCount } from "../format/units";
import { KEEPING_UP_SECONDS } from "./causes";

export const STATE_LABELS: Readonly<Record<ConsumerGroupState, string>> = {
  stable: "Stable",
  rebalancing: "Rebalancing",
  empty: "Empty",
};

const STATE_DOTS: Readonly<Record<ConsumerGroupState, string>> = {
  stable: "bg-good",
  rebalancing: "bg-warning",
  empty: "bg-line-strong",
};

export function StateLabel({ state }: { state: ConsumerGroupState }): ReactNode {
  return (
    <span className="inline-flex items-center gap-1.5">
      <span className={`size-1.5 shrink-0 rounded-full ${STATE_DOTS[state]}`} />
      {STATE_LABELS[state]}
    </span>
  );
}

export const formatKnown = (count: number | null): string => (count === null ? "–" : formatCount(count));

export function formatBehind(seconds: number | null): string {
  if (seconds === null) return "–";
  if (seconds === 0) return "none";
  return seconds < 1 ? "< 1 second" : formatAge(seconds * 1000);
}

type Progress = Pick<
  ConsumerGroupSummary,
  "lag" | "secondsBehind" | "secondsToCatchUp" | "consumedPerSecond" | "memberCount"
>;

/** Of a group or a queue. */
export function formatCatchUp(progress: Progress): string {
  const { lag, secondsBehind, secondsToCatchUp, consumedPerSecond, memberCount } = progress;
  if (lag === null) return "–";
  if (lag === 0) return "Caught up";
  if (memberCount === 0 && !consumedPerSecond) return "Stopped";
  if (secondsBehind !== null && secondsBehind < KEEPING_UP_SECONDS) return "Keeping up";
  if (secondsToCatchUp !== null) return formatAge(secondsToCatchUp * 1000);
  return consumedPerSecond === null ? "–" : "Not gaining";
}

export function SlowTag(): ReactNode {
  return (
    <span className="mr-1.5 rounded-sm border border-amber-500/35 bg-amber-400/10 px-1.5 font-medium text-[0.6875rem] text-warning">
      slow
    </span>
  );
}
