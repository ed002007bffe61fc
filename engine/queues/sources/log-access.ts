/** What a queue asks of a partition's leader, which is mostly its own node. Only committed transactions show. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { BrokerError } from "../../common/errors";
import { Semaphore } from "../../common/serial";
import { baseOffsetOf, batchesIn, endOffsetOf } from "../../records/batch-header";
import { BeyondReach } from "../../records/compression";
import { checkedRecordBytesOf, isCompressed } from "../../records/read-records";
import { moveBy, type Range } from "../../topics/gaps";
import type { Routing } from "../../topics/routing/leader-method";
import { LeaderRead } from "../../topics/routing/leader-read";
import type { Partition } from "../../topics/types";
import type { QueueRequest } from "../types";

const READS_AT_ONCE = 64;
const LONG_POLL_MS = 10_000;
/** Of the bytes asked for. The rest of a read that expands further is read again. */
const MAX_EXPANSION = 4;

export interface Bounds {
  readonly startOffset: number;
  /** The last stable offset. */
  readonly endOffset: number;
  readonly gaps: readonly Range[];
  /** The leader's. A node of an earlier release does not say. */
  readonly epoch?: number;
  readonly hasTransactions?: boolean;
}

/** A batch that is ready to be walked. Its own header may have another base offset. */
export interface OpenBatch {
  readonly batch: Buffer;
  /** Of a compressed one. */
  readonly recordBytes: Buffer | undefined;
  readonly baseOffset: number;
  readonly endOffset: number;
}

/** Every message from the offset asked for up to `endOffset` is in `batches`. */
export interface Stretch<Batch = OpenBatch> {
  readonly batches: Batch[];
  readonly endOffset: number;
}

export class LogAccess {
  /** With a number, it waits a while for the end to pass that. */
  readonly bounds: LeaderRead<number | undefined, Bounds>;
  readonly locate: LeaderRead<QueueRequest["start"], number>;
  /** Where the messages begin that were written after a leader epoch. */
  readonly epochEnd: LeaderRead<number, number>;
  private readonly reads: LeaderRead<{ offset: number; maxBytes: number }, Stretch<Buffer>>;
  private readonly turns = new Semaphore(READS_AT_ONCE);

  constructor(routing: Routing) {
    this.bounds = new LeaderRead(routing, "queue.bounds", boundsOf);
    this.locate = new LeaderRead(routing, "queue.locate", locate);
    this.epochEnd = new LeaderRead(
      routing,
      "queue.epochEnd",
      async (partition, epoch: number) => (await partition.findEpochEnd(epoch)).endOffset,
    );
    this.reads = new LeaderRead(routing, "queue.read", (partition, { offset, maxBytes }) =>
      this.turns.run(() => readShown(partition, offset, maxBytes)),
    );
  }

  /**
   * A malformed batch is left out, since nobody could ever read it. One that may be sound fails the read: a queue
   * would count its messages as settled, and let retention take them.
   */
  async read(
    partition: Partition,
    offset: number,
    maxBytes: number,
    onUnreadable: (baseOffset: number, endOffset: number, reason: string) => void,
  ): Promise<Stretch> {
    const read = await this.reads.call(partition, { offset, maxBytes });
    // A `memory` log answers without a turn of the loop, so a long walk would starve everything else.
    if (partition.topic.storage.engine === "memory") await nextTurn();
    const batches: OpenBatch[] = [];
    let openedBytes = 0;
    for (const batch of read.batches) {
      const baseOffset = baseOffsetOf(batch);
      if (openedBytes > MAX_EXPANSION * maxBytes) return { batches, endOffset: baseOffset };
      const recordBytes = isCompressed(batch) ? await checkedRecordBytesOf(batch) : undefined;
      if (recordBytes instanceof BeyondReach) {
        if (baseOffset > offset) return { batches, endOffset: baseOffset };
        const place = `offset ${baseOffset} of partition ${partition.index}`;
        throw new BrokerError(
          "CORRUPT_BATCH",
          `The batch at ${place} cannot be opened: ${recordBytes.message}`,
        );
      }
      if (recordBytes instanceof Error) {
        onUnreadable(baseOffset, endOffsetOf(batch), recordBytes.message);
        // It may have expanded far before it failed.
        return { batches, endOffset: endOffsetOf(batch) };
      }
      openedBytes += (recordBytes ?? batch).length;
      batches.push({ batch, recordBytes, baseOffset, endOffset: endOffsetOf(batch) });
    }
    return { batches, endOffset: read.endOffset };
  }
}

async function readShown(partition: Partition, offset: number, maxBytes: number): Promise<Stretch<Buffer>> {
  const view = await partition.stableView();
  const from = Math.max(offset, partition.startOffset);
  if (from >= view.endOffset) return { batches: [], endOffset: from };
  const all = [...batchesIn(await partition.read(from, maxBytes, view.endOffset))];
  return { batches: all.filter((batch) => view.shows(batch)), endOffset: endOffsetOf(all.at(-1) as Buffer) };
}

async function boundsOf(partition: Partition, known: number | undefined): Promise<Bounds> {
  if (known !== undefined) await whenPast(partition, known);
  const { endOffset } = await partition.stableView();
  return {
    startOffset: partition.startOffset,
    endOffset,
    gaps: partition.gaps,
    epoch: partition.replicaState.leaderEpoch,
    hasTransactions: partition.hasTransactions,
  };
}

function whenPast(partition: Partition, offset: number): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      partition.unwatch(watcher);
      resolve();
    };
    const timer = setTimeout(done, LONG_POLL_MS).unref();
    const watcher = {
      onPartitionChanged(): void {
        const { topic, role } = partition;
        if (topic.deleted || role !== "leader" || (partition.lastStableOffset ?? 0) > offset) done();
      },
    };
    partition.watch(watcher);
    watcher.onPartitionChanged();
  });
}

async function locate(partition: Partition, start: QueueRequest["start"]): Promise<number> {
  const { startOffset, endOffset, gaps } = await boundsOf(partition, undefined);
  const within = (offset: number): number => Math.max(startOffset, Math.min(endOffset, offset));
  if (start === undefined) return endOffset;
  if (start === "first") return startOffset;
  if (start === "last") return within(moveBy(gaps, endOffset, -1));
  if ("offset" in start) return within(start.offset);
  return within((await partition.findByTime(start.timestamp))?.offset ?? endOffset);
}
