/**
 * A cursor is the offsets that are left in each partition, so it outlives a restart. It is a deflated JSON
 * array in base64url: the kind, the topic's id, then three lists: the steps between partition numbers, the
 * first offsets and the counts. Deflate keeps it short over many partitions, and its checksum shows a cut.
 */
import { deflateSync, inflateSync } from "node:zlib";
import { BrokerError } from "../../common/errors";
import type { OffsetRange } from "../../storage/key-index/offset-range";
import type { Topic } from "../../topics/types";

const MAX_JSON_BYTES = 4 * 1024 * 1024;

export type CursorKind = "oldest" | "newest" | "tail";
/** By partition number, rising. */
export type PartitionRanges = Map<number, OffsetRange>;

export function encodeCursor(kind: CursorKind, topic: Topic, ranges: PartitionRanges): string {
  const steps = [...ranges.keys()].map((index, at, all) => index - (all[at - 1] ?? -1));
  const starts = [...ranges.values()].map(({ start }) => start);
  const counts = [...ranges.values()].map(({ start, end }) => end - start);
  return deflateSync(JSON.stringify([kind, topic.id, steps, starts, counts])).toString("base64url");
}

export function decodeCursor(kind: CursorKind, topic: Topic, cursor: string): PartitionRanges {
  const [cursorKind, topicId, steps, starts, counts] = parse(cursor);
  if (!isCounts(steps) || !isCounts(starts) || !isCounts(counts)) throw invalidCursor();
  if (topicId !== topic.id) throw invalidCursor("belongs to another topic, or to a deleted one of this name");
  if (cursorKind !== kind) throw invalidCursor("belongs to a read in another order");
  const ranges: PartitionRanges = new Map();
  let index = -1;
  steps.forEach((step, at) => {
    const start = starts[at];
    const count = counts[at];
    index += step;
    if (step === 0 || index >= topic.partitionCount || start === undefined || count === undefined) {
      throw invalidCursor();
    }
    ranges.set(index, { start, end: start + count });
  });
  return ranges;
}

/** For lists whose cursor is one number, which is 0 on the first page. */
export function decodeNumberCursor(cursor = "0"): number {
  if (!/^\d{1,16}$/.test(cursor)) throw invalidCursor();
  return Number(cursor);
}

function parse(cursor: string): unknown[] {
  try {
    const json = inflateSync(Buffer.from(cursor, "base64url"), { maxOutputLength: MAX_JSON_BYTES });
    return [...JSON.parse(json.toString())];
  } catch {
    throw invalidCursor();
  }
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((item) => Number.isSafeInteger(item) && item >= 0);
}

function invalidCursor(problem = "is not one that this call gave out"): BrokerError {
  return new BrokerError("INVALID_ARGUMENT", `The cursor ${problem}`);
}
