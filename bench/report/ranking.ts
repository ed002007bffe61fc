/** BraidMQ's cells by their ratio to the fastest peer at equal durability, worst first. */
import type { CellId, Metric, RankingRule, Result, Scenario } from "../harness/types";
import { CACHED_DISK_RATE, DISK_RATE } from "../scenarios/disk";
import { LOOPBACK_RATE } from "../scenarios/loopback";
import { isCell } from "./verdicts";

const RATES: readonly Metric[] = ["messagesPerSecond", "megabytesPerSecond", "messagesPerCpuSecond"];
const USUAL_METRICS: readonly Metric[] = [...RATES, "durationMs", "p50Ms", "memoryMb"];
const WRITES: RankingRule = { workload: /^(synced|interval)/, diskCopies: 1 };
const STAYS_CACHED = /^(interval|tail)/;

export interface Comparison {
  readonly peer: Result;
  /** Above 1, BraidMQ is ahead. */
  readonly ratio: number;
}

export interface Limit {
  readonly name: "disk" | "cached disk" | "loopback" | "generator";
  readonly share: number;
}

export interface Rank<Own extends Result = Result> {
  readonly own: Own;
  readonly by?: Metric;
  readonly equal?: Comparison;
  readonly lessDurable?: Comparison;
  readonly nearestLimit?: Limit;
}

/** A closing parenthesis names one of BraidMQ's ways to do the job that the peers do under the plain name. */
const jobOf = (workload: string): string => workload.replace(/ \([^()]*\)$/, "");

/** The names that a synced job has when a peer does it without syncing. */
const unsyncedTwinsOf = (job: string): string[] =>
  job.startsWith("synced") ? ["interval", "unsynced"].map((word) => job.replace("synced", word)) : [];

export function ratioOf(own: Result, peer: Result, by: Metric): number {
  const quotient = (own[by] ?? Number.NaN) / (peer[by] ?? Number.NaN);
  return RATES.includes(by) ? quotient : 1 / quotient;
}

const againstFastest = (own: Result, peers: readonly Result[], by: Metric): Comparison | undefined =>
  peers
    .map((peer) => ({ peer, ratio: ratioOf(own, peer, by) }))
    .filter(({ ratio }) => Number.isFinite(ratio))
    .sort((a, b) => a.ratio - b.ratio)[0];

function nearestLimitOf(own: Result, all: readonly Result[], diskCopies = 0): Limit | undefined {
  const shareOf = (id: CellId): number =>
    (own.megabytesPerSecond ?? 0) /
    (all.find((other) => isCell(other, id))?.megabytesPerSecond ?? Number.NaN);
  const limits: Limit[] = [
    STAYS_CACHED.test(own.workload)
      ? { name: "cached disk", share: diskCopies * shareOf(CACHED_DISK_RATE) }
      : { name: "disk", share: diskCopies * shareOf(DISK_RATE) },
    { name: "loopback", share: shareOf(LOOPBACK_RATE) },
    { name: "generator", share: (own.generatorCpuPercent ?? 0) / 100 },
  ];
  return limits.filter(({ share }) => share > 0).sort((a, b) => b.share - a.share)[0];
}

function rankOf<Own extends Result>(own: Own, all: readonly Own[], rules: readonly RankingRule[]): Rank<Own> {
  const { scenario, workload } = own;
  const rule: Partial<RankingRule> = Object.assign(
    {},
    ...rules.filter((each) => each.workload.test(workload)),
  );
  const by = rule.by ?? USUAL_METRICS.find((metric) => own[metric] !== undefined);
  if (!by) return { own };
  const peersAt = (workloads: readonly string[]): Result[] =>
    all.filter(
      (other) =>
        other.scenario === scenario && other.subject !== own.subject && workloads.includes(other.workload),
    );
  const job = jobOf(workload);
  const peers = peersAt([workload, job]);
  const weaker = peers.filter(({ subject }) => rule.lessDurable?.includes(subject));
  const equals = peers.filter((peer) => !weaker.includes(peer));
  return {
    own,
    by,
    equal: againstFastest(own, equals, by),
    lessDurable: againstFastest(own, [...weaker, ...peersAt(unsyncedTwinsOf(job))], by),
    nearestLimit: RATES.includes(by) ? nearestLimitOf(own, all, rule.diskCopies) : undefined,
  };
}

/** Failures come first. Cells with no equal peer come last, those with a less durable one before the others. */
export function rank<Own extends Result>(
  results: readonly Own[],
  scenarios: readonly Pick<Scenario, "name" | "ranking">[],
): Rank<Own>[] {
  const order = (comparison?: Comparison): number => comparison?.ratio ?? Number.MAX_VALUE;
  const hasFailed = ({ own }: Rank): number => Number(own.error !== undefined);
  return results
    .filter(({ subject }) => subject === "braidmq")
    .map((own) =>
      rankOf(own, results, [WRITES, ...(scenarios.find(({ name }) => name === own.scenario)?.ranking ?? [])]),
    )
    .sort(
      (a, b) =>
        hasFailed(b) - hasFailed(a) ||
        order(a.equal) - order(b.equal) ||
        order(a.lessDurable) - order(b.lessDurable),
    );
}
