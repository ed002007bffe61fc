import { Fifo } from "../../common/fifo";
import { isMarker, offsetCountOf, producerEpochOf, producerIdOf } from "../../records/batch-header";
import { readMarker } from "../../records/marker";
import type { Partition } from "../types";
import type { AbortedRanges } from "./aborted-ranges";

export interface OpenTransaction {
  readonly producerId: number;
  readonly epoch: number;
  readonly firstOffset: number;
  /** Of its latest record. */
  lastOffset: number;
  /** Some of it outlasts a restart, so its marker must too. */
  isOnDisk: boolean;
}

/** The table as it stood when the partition ended at `offset`, and all of that was committed. */
export interface TransactionSnapshot {
  readonly offset: number;
  readonly open: readonly OpenTransaction[];
  readonly aborted: AbortedRanges;
}

type Log = Pick<Partition, "startOffset" | "endOffset" | "highWatermark" | "spans">;

/**
 * The transactions of one partition. It follows from the replica's own batches alone, so replaying any copy of
 * the log gives a table that is right for that copy, whatever retention or compaction have taken from it.
 */
export class TransactionTable {
  aborted: AbortedRanges;
  /** By producer id, oldest first. */
  private readonly open: Map<number, OpenTransaction>;
  /** Their markers are in the log, and may not be committed yet. */
  private readonly ending = new Fifo<{ readonly firstOffset: number; readonly endOffset: number }>();

  constructor(
    private readonly log: Log,
    snapshot: TransactionSnapshot,
  ) {
    this.open = new Map(snapshot.open.map((each) => [each.producerId, { ...each }]));
    this.aborted = snapshot.aborted.fork();
  }

  /** Every transaction that began below it has a committed marker. */
  get lastStableOffset(): number {
    const { startOffset, highWatermark } = this.log;
    let offset = highWatermark;
    for (const transaction of this.open.values()) {
      if (this.forgetIfGone(transaction)) continue;
      offset = Math.min(offset, transaction.firstOffset);
      break;
    }
    this.settle(highWatermark);
    for (let at = 0; at < this.ending.length; at++)
      offset = Math.min(offset, this.ending.at(at)?.firstOffset as number);
    return Math.min(highWatermark, Math.max(startOffset, offset));
  }

  openOf(producerId: number): OpenTransaction | undefined {
    const transaction = this.open.get(producerId);
    return transaction && !this.forgetIfGone(transaction) ? transaction : undefined;
  }

  allOpen(): OpenTransaction[] {
    return [...this.open.values()].filter((each) => !this.forgetIfGone(each));
  }

  /** Takes a transactional batch or a marker. */
  add(batch: Buffer, baseOffset: number, isOnDisk: boolean): void {
    const producerId = producerIdOf(batch);
    const epoch = producerEpochOf(batch);
    const lastOffset = baseOffset + offsetCountOf(batch) - 1;
    const transaction = this.openOf(producerId);
    if (isMarker(batch)) {
      if (transaction) this.end(transaction, baseOffset, readMarker(batch).commits);
    } else if (transaction?.epoch === epoch) {
      transaction.lastOffset = lastOffset;
      transaction.isOnDisk ||= isOnDisk;
    } else {
      // Its marker was lost to damage, and must not be replaced by that of another transaction.
      if (transaction) this.end(transaction, baseOffset, false);
      this.open.set(producerId, { producerId, epoch, firstOffset: baseOffset, lastOffset, isOnDisk });
    }
  }

  snapshot(offset: number): TransactionSnapshot {
    this.aborted = this.aborted.after(this.log.startOffset);
    return { offset, open: this.allOpen().map((each) => ({ ...each })), aborted: this.aborted.frozen() };
  }

  private end({ producerId, firstOffset }: OpenTransaction, endOffset: number, commits: boolean): void {
    this.open.delete(producerId);
    this.settle(this.log.highWatermark);
    this.ending.push({ firstOffset, endOffset });
    if (commits) return;
    const [oldest] = this.open.values();
    this.aborted.push({ producerId, firstOffset, endOffset }, oldest?.firstOffset ?? endOffset);
  }

  private settle(highWatermark: number): void {
    while ((this.ending.at(0)?.endOffset ?? highWatermark) < highWatermark) this.ending.shift();
  }

  /**
   * A transaction of which the log holds nothing any more hides nothing, and its marker may have gone the same
   * way: with a `memory` span, or in offsets that this replica stepped over.
   */
  private forgetIfGone({ producerId, lastOffset, isOnDisk }: OpenTransaction): boolean {
    const isHeld = isOnDisk ? lastOffset >= this.log.startOffset : this.holds(lastOffset);
    return !isHeld && this.open.delete(producerId);
  }

  private holds(offset: number): boolean {
    const { spans, endOffset: end } = this.log;
    return (
      offset >= end || spans.some(({ startOffset, endOffset }) => startOffset <= offset && offset < endOffset)
    );
  }
}
