/** Judges results by their scenario's targets. */
import type { CellId, Check, Result, Target } from "../harness/types";
import { formatNumber, METRIC_LABELS } from "./format";

/** A target is unjudged when a figure that could decide it is missing. */
export type Outcome = "met" | "missed" | "unjudged";

export interface Verdict {
  readonly outcome: Outcome;
  /** The target, with what was measured against it. */
  readonly text: string;
}

export interface JudgedResult extends Result {
  readonly verdicts: readonly Verdict[];
}

const HOLDS: Record<Check["relation"], (measured: number, limit: number) => boolean> = {
  "≥": (measured, limit) => measured >= limit,
  "≤": (measured, limit) => measured <= limit,
  "<": (measured, limit) => measured < limit,
};

export const isCell = (result: CellId, id: CellId): boolean =>
  result.scenario === id.scenario && result.workload === id.workload && result.subject === id.subject;

function judgeCheck(
  { metric, relation, value, times }: Check,
  result: Result,
  all: readonly Result[],
): Verdict {
  const unit = times ? all.find((other) => isCell(other, { ...result, ...times }))?.[metric] : 1;
  const measured = (result[metric] ?? Number.NaN) / (unit ?? Number.NaN);
  const other = times?.scenario ?? [times?.subject, times?.workload].filter(Boolean).join(" ");
  const text = `${METRIC_LABELS[metric]} ${relation} ${formatNumber(value)}${times ? `× ${other}` : ""}`;
  if (!Number.isFinite(measured)) return { outcome: "unjudged", text };
  return {
    outcome: HOLDS[relation](measured, value) ? "met" : "missed",
    text: `${text} (${formatNumber(measured)}${times ? "×" : ""})`,
  };
}

export function judge(result: Result, targets: readonly Target[], all: readonly Result[]): JudgedResult {
  const applicable = targets.filter(
    ({ workload }) => result.subject === "braidmq" && workload.test(result.workload),
  );
  const verdicts = applicable.map(({ anyOf }): Verdict => {
    const checks = anyOf.map((check) => judgeCheck(check, result, all));
    const has = (outcome: Outcome): boolean => checks.some((check) => check.outcome === outcome);
    return {
      outcome: has("met") ? "met" : has("unjudged") ? "unjudged" : "missed",
      text: checks.map(({ text }) => text).join(" or "),
    };
  });
  return { ...result, verdicts };
}
