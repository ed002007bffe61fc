/** BraidMQ's cells by their ratio to the fastest peer at equal durability, worst first. */
import type { CellId, Metric, RankingRule, Result, Scenario } from "../harness/types";
import { DISK_RATE } from "../scenarios/disk";
import { LOOPBACK_RATE } from "../scenarios/loopback";
import { formatNumber, METRIC_LABELS } from "./format";
import { row } from "./render";
import { isCell } from "./verdicts";

const RATES: readonly Metric[] = ["messagesPerSecond", "megabytesPerSecond"];
const USUAL_METRICS: readonly Metric[] = [...RATES, "durationMs", "memoryMb"];
const WRITES: RankingRule = { workload: /^(synced|interval)/, diskCopies: 1 };

/** Above 1, BraidMQ is ahead. */
interface Comparison {
  readonly peer: string;
  readonly ratio: number;
}

export interface Rank extends Omit<CellId, "subject"> {
  readonly hasFailed: boolean;
  readonly by?: Metric;
  readonly equal?: Comparison;
  readonly lessDurable?: Comparison;
  /** Shares, where 1 is the limit. */
  readonly ofDisk?: number;
  readonly ofLoopback?: number;
  readonly ofGenerator?: number;
}

/** A closing parenthesis names one of BraidMQ's ways to do the job that the peers do under the plain name. */
const jobOf = (workload: string): string => workload.replace(/ \([^()]*\)$/, "");

function againstFastest(
  own: Result,
  peers: readonly Result[],
  by: Metric | undefined,
): Comparison | undefined {
  if (!by) return undefined;
  return peers
    .map((peer) => {
      const quotient = (own[by] ?? Number.NaN) / (peer[by] ?? Number.NaN);
      return { peer: peer.subject, ratio: RATES.includes(by) ? quotient : 1 / quotient };
    })
    .filter(({ ratio }) => Number.isFinite(ratio))
    .sort((a, b) => a.ratio - b.ratio)[0];
}

function rankOf(own: Result, all: readonly Result[], rules: readonly RankingRule[]): Rank {
  const { scenario, workload, megabytesPerSecond, generatorCpuPercent } = own;
  const rule: Partial<RankingRule> = Object.assign(
    {},
    ...rules.filter((each) => each.workload.test(workload)),
  );
  const by = rule.by ?? USUAL_METRICS.find((metric) => own[metric] !== undefined);
  const peers = all.filter(
    (other) =>
      other.scenario === scenario &&
      other.subject !== own.subject &&
      [workload, jobOf(workload)].includes(other.workload),
  );
  const weaker = peers.filter(({ subject }) => rule.lessDurable?.includes(subject));
  function shareOf(id: CellId, copies = 0): number | undefined {
    const limit = all.find((other) => isCell(other, id))?.megabytesPerSecond;
    return limit && megabytesPerSecond && copies ? (copies * megabytesPerSecond) / limit : undefined;
  }
  return {
    scenario,
    workload,
    hasFailed: own.error !== undefined,
    by,
    equal: againstFastest(
      own,
      peers.filter((peer) => !weaker.includes(peer)),
      by,
    ),
    lessDurable: againstFastest(own, weaker, by),
    ofDisk: shareOf(DISK_RATE, rule.diskCopies),
    ofLoopback: shareOf(LOOPBACK_RATE, 1),
    ofGenerator: generatorCpuPercent === undefined ? undefined : generatorCpuPercent / 100,
  };
}

/** Failures come first. Cells with no equal peer come last, those with a less durable one before the others. */
export function rank(
  results: readonly Result[],
  scenarios: readonly Pick<Scenario, "name" | "ranking">[],
): Rank[] {
  const order = (comparison?: Comparison): number => comparison?.ratio ?? Number.MAX_VALUE;
  return results
    .filter(({ subject }) => subject === "braidmq")
    .map((own) =>
      rankOf(own, results, [WRITES, ...(scenarios.find(({ name }) => name === own.scenario)?.ranking ?? [])]),
    )
    .sort(
      (a, b) =>
        +b.hasFailed - +a.hasFailed ||
        order(a.equal) - order(b.equal) ||
        order(a.lessDurable) - order(b.lessDurable),
    );
}

export function rankingTable(ranks: readonly Rank[]): string {
  const times = (comparison?: Comparison): string =>
    comparison ? `${formatNumber(comparison.ratio)}× ${comparison.peer}` : "";
  const percent = (share?: number): string => (share === undefined ? "" : `${Math.round(100 * share)}%`);
  return [
    row([
      "Scenario",
      "Workload",
      "By",
      "Equal durability",
      "Less durable",
      "Of disk",
      "Of loopback",
      "Of generator",
    ]),
    row(["---", "---", "---", ...Array<string>(5).fill("--:")]),
    ...ranks.map(
      ({ scenario, workload, hasFailed, by, equal, lessDurable, ofDisk, ofLoopback, ofGenerator }) =>
        row([
          scenario,
          workload,
          by ? METRIC_LABELS[by] : "",
          hasFailed ? "FAILED" : times(equal),
          times(lessDurable),
          ...[ofDisk, ofLoopback, ofGenerator].map(percent),
        ]),
    ),
  ].join("\n");
}
