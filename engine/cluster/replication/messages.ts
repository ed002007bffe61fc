/**
 * What a follower and a leader say over one link. A session is one follower's run after one group in one
 * epoch, and its number is the follower's choice. All but `Append` and `SharedAppend` is plain JSON.
 */
import type { EngineName } from "../../storage/types";

/** A point in a group's stream. Sequence 0 is all that came before the epoch. */
export type Position = readonly [epoch: number, sequence: number];

export interface PartitionKey {
  readonly topicId: number;
  readonly index: number;
}

/** How a follower's copy of a partition ends. */
export interface Tip extends PartitionKey {
  readonly startOffset: number;
  readonly endOffset: number;
  readonly engine: EngineName;
  /** Of its last batch; -1 and 0 if it has none. */
  readonly lastEpoch: number;
  readonly lastEnd: number;
  /** Stretches between its spans, and before the first, that hold nothing. */
  readonly holes: readonly (readonly [from: number, to: number])[];
}

/** The leader's answer to a tip that is no prefix of its own log. */
export interface Divergence extends PartitionKey {
  /** Its last batch of the tip's epoch or an earlier one has this epoch, and ends here. */
  readonly epoch: number;
  readonly endOffset: number;
  /** Where its next batch starts, or its log ends. */
  readonly nextOffset: number;
}

/** `version` is that of the group's state, as far as the follower has seen it. */
export type Ack = readonly [
  session: number,
  received: number,
  held: number,
  heldBytes: number,
  version: number,
];

export type FollowerMessage =
  | {
      readonly type: "follow";
      readonly session: number;
      readonly group: number;
      readonly epoch: number;
      readonly settled: Position | undefined;
      readonly reached: Position | undefined;
    }
  | {
      readonly type: "compare";
      readonly session: number;
      readonly catalogOffset: number;
      readonly tips: Tip[];
    }
  /** Asks whether the leader can read a partition from `offset` to its end. */
  | ({ readonly type: "verify"; readonly session: number; readonly offset: number } & PartitionKey)
  | { readonly type: "start"; readonly session: number }
  | { readonly type: "acks"; readonly acks: Ack[] }
  /** `epoch` is the newest that the follower knows of the group. */
  | { readonly type: "leave"; readonly session: number; readonly group: number; readonly epoch: number };

interface PartitionChange extends PartitionKey {
  readonly session: number;
  /** How far the leader had applied the catalog, so that a topic not yet known is told from a deleted one. */
  readonly catalogOffset: number;
}

export interface Append extends PartitionChange {
  readonly type: "append";
  readonly engine: EngineName;
  readonly flush: "always" | "interval";
  /** 0 for a batch that was read back from the log. */
  readonly sequence: number;
  readonly baseOffset: number;
  readonly epoch: number;
  readonly appendedAt: number;
  /** It belongs in a hole of the follower's log, not at its end. */
  readonly refill: boolean;
  /** Its own offset and epoch fields mean nothing. The bytes are valid only during the call that passes them. */
  readonly batch: Buffer;
}

/** One `kv` batch at the end of many partitions, of any sessions. They agree in `batch`, and none is a refill. */
export interface SharedAppend {
  readonly type: "shared";
  readonly appends: readonly Append[];
}

export type Change =
  | Append
  /** With `isAwaited`, a client is told that the records are gone, so it is confirmed only when that is durable. */
  | ({ readonly type: "dropHead"; readonly offset: number; readonly isAwaited?: true } & PartitionChange)
  /** The next batch has this offset or a higher one, and goes to this engine. */
  | ({ readonly type: "advance"; readonly offset: number; readonly engine: EngineName } & PartitionChange)
  | ({ readonly type: "producers"; readonly snapshot: unknown } & PartitionChange)
  | { readonly type: "ceiling"; readonly session: number; readonly offset: number };

/** With all before it, the follower has the stream up to `sequence`; -1 while it is still being caught up. */
export type Mark = readonly [session: number, sequence: number, committed: number, sentBytes: number];

export type LeaderMessage =
  | Change
  | SharedAppend
  /** The partitions that may differ, besides those that the follower has changed. Absent if any may. */
  | {
      readonly type: "suspects";
      readonly session: number;
      readonly catalogOffset: number;
      readonly partitions: PartitionKey[] | undefined;
    }
  | { readonly type: "compared"; readonly session: number; readonly diverged: Divergence[] }
  | { readonly type: "verified"; readonly session: number; readonly readable: boolean }
  | { readonly type: "marks"; readonly marks: Mark[] }
  | { readonly type: "refused"; readonly session: number; readonly reason: string };
