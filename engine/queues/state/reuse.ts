/**
 * A power cut can take the end of a `flush: interval` topic, and spare the state of a queue that had passed it.
 * Other messages then get those offsets, always in a later leader epoch. So a queue keeps the epoch with its
 * offsets, and when that has passed it goes back to where the epoch now ends.
 */
import type { Hold, Partition } from "../../topics/types";
import { offsetsIn, type StoredPartition, toRuns } from "./stored-state";

export interface Reuse {
  readonly index: number;
  /** Where the messages begin that were written after the epoch that the queue knew. */
  readonly offset: number;
  readonly epoch: number;
}

export const mayReuseOffsets = ({ topic }: Partition): boolean => topic.settings.flush === "interval";

export function rewound({ lanes, doubtfulBelow }: StoredPartition, reuse: Reuse): StoredPartition {
  const keptOf = (runs: readonly number[]): { offset: number; returns: number }[] =>
    [...offsetsIn(runs)].flatMap(([offset, returns]) => (offset < reuse.offset ? { offset, returns } : []));
  return {
    lanes: lanes.map(({ next, runs }) => ({
      next: Math.min(next, reuse.offset),
      runs: toRuns(keptOf(runs)),
    })),
    doubtfulBelow: Math.min(doubtfulBelow, reuse.offset),
    epoch: reuse.epoch,
  };
}

export function holdingFrom(
  reusedOffset: number,
  { offset, spare }: Omit<Hold, "holder">,
): Omit<Hold, "holder"> {
  return {
    offset: Math.min(offset, reusedOffset),
    spare: spare
      ?.filter(([from]) => from < reusedOffset)
      .map(([from, to]) => [from, Math.min(to, reusedOffset)]),
  };
}
