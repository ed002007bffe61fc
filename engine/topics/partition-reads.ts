import { BrokerError, hasCode } from "../common/errors";
import { firstWhere } from "../common/search";
import { baseOffsetOf, endOffsetOf, gapBatch, maxTimestampOf } from "../records/batch-header";
import { readableCursorOver } from "../records/read-records";
import { batchesOf } from "../storage/log-walk";
import type { Partition, Topic } from "./types";

const EMPTY = Buffer.alloc(0);

type Found = { offset: number; timestamp: number } | undefined;

export const labelOf = ({ index, topic }: Partition): string =>
  `Partition ${index} of ${JSON.stringify(topic.name)}`;

export const topicDeleted = (topic: Pick<Topic, "name">): BrokerError =>
  new BrokerError("TOPIC_NOT_FOUND", `The topic ${JSON.stringify(topic.name)} has been deleted`);

export async function readCommitted(
  partition: Partition,
  offset: number,
  maxBytes: number,
  upTo = Number.POSITIVE_INFINITY,
): Promise<Buffer> {
  const { spans } = partition;
  const highWatermark = Math.min(upTo, partition.highWatermark);
  checkRange(partition, offset);
  if (offset >= highWatermark) return EMPTY;
  for (const { endOffset, log } of spans) {
    if (endOffset <= offset) continue;
    const batches = await log.read(offset, maxBytes, highWatermark).catch((error) => {
      checkRange(partition, offset);
      throw error;
    });
    // Retention may have passed the offset meanwhile, which must not look like a gap.
    if (batches.length === 0 || baseOffsetOf(batches) > offset) checkRange(partition, offset);
    if (batches.length > 0) return batches;
  }
  // Only a repair cuts off what is committed, and its absence is no gap.
  if (partition.highWatermark < highWatermark)
    throw new BrokerError("NOT_LEADER", "The replica is being repaired");
  return gapBatch(offset, highWatermark, partition.replicaState.leaderEpoch);
}

function checkRange(partition: Partition, offset: number): void {
  if (partition.topic.deleted) throw topicDeleted(partition.topic);
  const { startOffset, endOffset } = partition;
  if (offset >= startOffset && offset <= endOffset) return;
  throw new BrokerError(
    "OFFSET_OUT_OF_RANGE",
    `Offset ${offset} is outside partition ${partition.index}, which holds ${startOffset} to ${endOffset}`,
  );
}

export async function findByTime(partition: Partition, timestamp: number): Promise<Found> {
  const { highWatermark, spans } = partition;
  for (const { log, startOffset, endOffset } of spans) {
    for await (const batch of batchesOf(
      log,
      await log.seekTime(timestamp),
      Math.min(endOffset, highWatermark),
    )) {
      if (maxTimestampOf(batch) < timestamp) continue;
      const cursor = await readableCursorOver(batch);
      if (!cursor) return unopened(batch, startOffset);
      while (cursor.next()) {
        if (cursor.offset >= startOffset && cursor.timestamp >= timestamp) {
          return { offset: cursor.offset, timestamp: cursor.timestamp };
        }
      }
    }
  }
  return undefined;
}

/** A client may read a batch that is too large to open here, so a search by time passes none of it. */
const unopened = (batch: Buffer, startOffset: number): Found => ({
  offset: Math.max(startOffset, baseOffsetOf(batch)),
  timestamp: maxTimestampOf(batch),
});

export async function findNewest(partition: Partition): Promise<Found> {
  const { highWatermark, spans } = partition;
  let ceiling = Number.NEGATIVE_INFINITY;
  for (const { log, endOffset } of spans) {
    const [last] = await log.entries(Math.min(endOffset, highWatermark) - 1, 1);
    ceiling = Math.max(ceiling, last?.timeCeiling ?? Number.POSITIVE_INFINITY);
  }
  return (await findByTime(partition, ceiling)) ?? scanForNewest(partition);
}

/** For when the record that set the indexes' time ceiling has since been removed. */
async function scanForNewest({ spans, highWatermark }: Partition): Promise<Found> {
  let newest: Found;
  for (const { log, startOffset, endOffset } of spans) {
    for await (const batch of batchesOf(log, startOffset, Math.min(endOffset, highWatermark))) {
      if (newest && maxTimestampOf(batch) <= newest.timestamp) continue;
      const cursor = await readableCursorOver(batch);
      if (!cursor) newest = unopened(batch, startOffset);
      while (cursor?.next()) {
        if (cursor.offset < startOffset || (newest && cursor.timestamp <= newest.timestamp)) continue;
        newest = { offset: cursor.offset, timestamp: cursor.timestamp };
      }
    }
  }
  return newest;
}

/** The offset from which the partition's batches were appended at `time` or later. */
export async function offsetAppendedAt(partition: Partition, time: number): Promise<number> {
  const { spans, endOffset: end } = partition;
  for (const { log, startOffset, endOffset } of spans) {
    const offset = await firstWhere(startOffset, endOffset, async (each) => {
      const [entry] = await log.entries(each, 1);
      return !entry || entry.appendedAt >= time;
    });
    // Compaction may have left the span a hole at its end.
    if (offset < endOffset && (await log.entries(offset, 1)).length > 0) return offset;
  }
  return end;
}

/** Every batch from `offset` on that can be read, committed or not, for rebuilding state from the log. */
export async function* readableBatchesOf(
  partition: Partition,
  offset: number,
  upTo = partition.endOffset,
): AsyncGenerator<Buffer> {
  for (const { log, endOffset: spanEnd } of partition.spans) {
    const endOffset = Math.min(spanEnd, upTo);
    for (let from = offset; from < endOffset; ) {
      try {
        for await (const batch of batchesOf(log, from, endOffset)) {
          from = endOffsetOf(batch);
          yield batch;
        }
        break;
      } catch (error) {
        if (!hasCode(error, "DATA_DAMAGED")) throw error;
        const [damaged] = await log.entries(from, 1);
        from = damaged?.endOffset ?? endOffset;
      }
    }
  }
}
