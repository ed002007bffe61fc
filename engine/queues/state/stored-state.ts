/** A queue's delivery state, as JSON under its id in the table of homes. Each write replaces the whole. */
import type { Hold } from "../../topics/types";
import type { Definition } from "../definitions";
import type { QueueTotals } from "../types";

const MAX_SPARE_RANGES = 1_024;

export interface StoredLane {
  /** The first offset that was never taken. */
  readonly next: number;
  /**
   * The unsettled offsets below `next`, as triples: the distance from the end of the run before, the run's
   * length, and how often its messages were returned.
   */
  readonly runs: readonly number[];
}

export interface StoredPartition {
  /** By priority. */
  readonly lanes: readonly StoredLane[];
  readonly doubtfulBelow: number;
  /** The partition's leader epoch when these offsets were last known to mean the same messages. */
  readonly epoch?: number | undefined;
}

export interface StoredPurge {
  readonly ticket: string;
  readonly count: number;
  readonly time: number;
}

export interface StoredState {
  readonly version: 1;
  readonly partitions: readonly StoredPartition[];
  /** Deliveries are not stored one by one. While this is set, any message may have been delivered since. */
  readonly isConsumed: boolean;
  readonly hadConsumer: boolean;
  readonly totals: QueueTotals;
  /** The recent ones, so that a purge that is asked for again through a failover is not done again. */
  readonly purges?: readonly StoredPurge[] | undefined;
}

export const NEW_STATE: StoredState = {
  version: 1,
  partitions: [],
  isConsumed: false,
  hadConsumer: false,
  totals: {
    delivered: 0,
    acked: 0,
    redelivered: 0,
    dropped: { rejected: 0, expired: 0, maxlen: 0, delivery_limit: 0 },
  },
};

export const encodeState = (state: StoredState): Buffer => Buffer.from(JSON.stringify(state));
export const decodeState = (bytes: Buffer | undefined): StoredState =>
  bytes ? JSON.parse(String(bytes)) : NEW_STATE;

export function toRuns(messages: readonly { offset: number; returns: number }[]): number[] {
  const runs: number[] = [];
  let end = 0;
  for (const { offset, returns } of messages) {
    if (offset === end && runs[runs.length - 1] === returns) (runs[runs.length - 2] as number)++;
    else runs.push(offset - end, 1, returns);
    end = offset + 1;
  }
  return runs;
}

function* rangesIn(runs: readonly number[]): Generator<[from: number, to: number, returns: number]> {
  for (let at = 0, end = 0; at < runs.length; at += 3) {
    const from = end + (runs[at] as number);
    end = from + (runs[at + 1] as number);
    yield [from, end, runs[at + 2] as number];
  }
}

export function* offsetsIn(runs: readonly number[]): Generator<[offset: number, returns: number]> {
  for (const [from, to, returns] of rangesIn(runs)) {
    for (let offset = from; offset < to; offset++) yield [offset, returns];
  }
}

/** Where the queue began, if it has stored nothing of the partition. */
export function storedPartitionOf(state: StoredState, queue: Definition, index: number): StoredPartition {
  const lane = { next: queue.starts[index] ?? 0, runs: [] };
  const lanes = new Array((queue.rules.maxPriority ?? 0) + 1).fill(lane);
  return state.partitions[index] ?? { lanes, doubtfulBelow: 0, epoch: queue.startEpochs[index] };
}

/** What the queue would still need of a partition after a crash. */
export function holdIn(state: StoredState, queue: Definition, index: number): Omit<Hold, "holder"> {
  const lanes = state.partitions[index]?.lanes;
  if (!lanes) return { offset: queue.starts[index] ?? 0 };
  const next = Math.min(...lanes.map((lane) => lane.next));
  const held = lanes.flatMap(({ runs }) => [...rangesIn(runs)]).filter(([from]) => from < next);
  held.sort((a, b) => a[0] - b[0]);
  const spare = held
    .map(([, to], at) => [to, held[at + 1]?.[0] ?? next] as const)
    .filter(([from, to]) => from < to)
    .sort((a, b) => b[1] - b[0] - (a[1] - a[0]))
    .slice(0, MAX_SPARE_RANGES)
    .sort((a, b) => a[0] - b[0]);
  return { offset: held[0]?.[0] ?? next, spare };
}
