/**
 * One pass of compaction over a partition: find the latest offset of each key among the new records, then
 * drop every older record of those keys, and old tombstones. Spans are rewritten oldest first, and each in
 * offset order, so whenever a tombstone is gone from the disk, so are the values that it deleted.
 * Aborted batches go whole and supersede nothing. A marker goes as a tombstone does, once its batches have.
 */
import { BrokerError } from "../../common/errors";
import type { Pacer } from "../../common/pacer";
import {
  baseOffsetOf,
  endOffsetOf,
  isMarker,
  isTransactional,
  recordCountOf,
} from "../../records/batch-header";
import { rebuildBatch } from "../../records/build-batch";
import { type RecordCursor, readableCursorOver, recordsOf } from "../../records/read-records";
import { batchesOf } from "../../storage/log-walk";
import { countBetween } from "../gaps";
import type { StableView } from "../transactions/stable-view";
import type { Partition } from "../types";
import { KeyMap } from "./key-map";
import { MarkerTracker } from "./marker-tracker";

export interface CompactionRequest {
  /** Below it no key occurs twice. */
  readonly cleanOffset: number;
  /** Not above the end of `view`. */
  readonly endOffset: number;
  readonly view: StableView;
  /** Tombstones below it have been kept long enough. */
  readonly tombstoneOffset: number;
  readonly maxKeys?: number;
  readonly pacer: Pacer;
  /** Called once, before the first change. */
  readonly beforeRewrite: () => Promise<void>;
  readonly isCancelled: () => boolean;
}

export interface CompactionResult {
  /** Short of the request's end when its keys did not all fit in memory. */
  readonly cleanOffset: number;
  /** Or marker that will go. */
  readonly firstKeptTombstone: number | undefined;
  /** The pass met no aborted batch below it. */
  readonly abortedFrom: number;
}

export class CompactionPass {
  private firstKeptTombstone: number | undefined;
  private foundGarbage = false;
  private firstAborted = Number.POSITIVE_INFINITY;
  private markers = new MarkerTracker();

  constructor(
    private readonly partition: Partition,
    private readonly request: CompactionRequest,
  ) {}

  async run(): Promise<CompactionResult> {
    const { partition, request } = this;
    const from = Math.max(request.cleanOffset, partition.startOffset);
    const keys = new KeyMap(countBetween(partition.gaps, from, request.endOffset), request.maxKeys);
    const { cleanOffset, rewriteEnd } = await this.mapKeys(keys, from);
    if (this.foundGarbage || from > partition.startOffset) {
      this.firstKeptTombstone = undefined;
      this.markers = new MarkerTracker();
      await request.beforeRewrite();
      for (const { log, startOffset } of partition.spans) {
        if (startOffset < rewriteEnd)
          await log.rewrite(0, rewriteEnd, (batch) => this.clean(batch, keys, cleanOffset));
      }
    }
    const abortedFrom = Math.min(cleanOffset, this.firstAborted);
    return { cleanOffset, firstKeptTombstone: this.firstKeptTombstone, abortedFrom };
  }

  /** The map may fill up inside a batch, which is then clean only in part. */
  private async mapKeys(keys: KeyMap, from: number): Promise<{ cleanOffset: number; rewriteEnd: number }> {
    const { endOffset } = this.request;
    for (const span of this.partition.spans) {
      for await (const batch of batchesOf(span.log, from, Math.min(endOffset, span.endOffset))) {
        if (isTransactional(batch)) {
          const isGarbage = isMarker(batch) ? this.isSpentMarker(batch) : this.isAborted(batch);
          this.foundGarbage ||= isGarbage;
          if (isGarbage || isMarker(batch)) {
            if (this.request.pacer.due) await this.rest();
            continue;
          }
          this.markers.noteBatch(batch, true);
        }
        let unmapped: number | undefined;
        await this.eachRecord(batch, (record) => {
          if (unmapped !== undefined || record.offset < from || record.keyLength < 0) return;
          const known = keys.size;
          if (!keys.set(record.bytes, record.keyStart, record.keyLength, record.offset))
            unmapped = record.offset;
          else if (keys.size === known || this.isSpentTombstone(record)) this.foundGarbage = true;
        });
        if (unmapped !== undefined) return { cleanOffset: unmapped, rewriteEnd: endOffsetOf(batch) };
      }
    }
    return { cleanOffset: endOffset, rewriteEnd: endOffset };
  }

  private async clean(batch: Buffer, keys: KeyMap, cleanOffset: number): Promise<Buffer | undefined> {
    if (!isTransactional(batch)) return this.dropRecords(batch, keys, cleanOffset);
    if (this.request.pacer.due) await this.rest();
    if (isMarker(batch)) return this.isSpentMarker(batch) ? undefined : batch;
    const kept = this.isAborted(batch) ? undefined : await this.dropRecords(batch, keys, cleanOffset);
    this.markers.noteBatch(batch, kept !== undefined);
    return kept;
  }

  private async dropRecords(batch: Buffer, keys: KeyMap, cleanOffset: number): Promise<Buffer | undefined> {
    const dropped = new Set<number>();
    const isReadable = await this.eachRecord(batch, (record) => {
      if (record.keyLength < 0 || record.offset >= cleanOffset) return;
      const isSuperseded = keys.get(record.bytes, record.keyStart, record.keyLength) > record.offset;
      if (isSuperseded || this.isSpentTombstone(record)) dropped.add(record.offset);
    });
    if (!isReadable || dropped.size === 0) return batch;
    if (dropped.size === recordCountOf(batch)) return undefined;
    const kept = (await recordsOf(batch)).filter(({ offset }) => !dropped.has(offset));
    return rebuildBatch(batch, kept);
  }

  private isAborted(batch: Buffer): boolean {
    if (!this.request.view.abortOf(batch)) return false;
    this.firstAborted = Math.min(this.firstAborted, baseOffsetOf(batch));
    return true;
  }

  private isSpentMarker(marker: Buffer): boolean {
    const batches = this.markers.batchesBefore(marker);
    if (batches === "none" && baseOffsetOf(marker) < this.request.tombstoneOffset) return true;
    if (batches !== "kept") this.firstKeptTombstone ??= baseOffsetOf(marker);
    return false;
  }

  private isSpentTombstone({ valueLength, offset }: RecordCursor): boolean {
    if (valueLength >= 0) return false;
    if (offset < this.request.tombstoneOffset) return true;
    this.firstKeptTombstone ??= offset;
    return false;
  }

  /** Returns false, having visited none, for a batch whose compressed content no consumer could read either. */
  private async eachRecord(batch: Buffer, visit: (record: RecordCursor) => void): Promise<boolean> {
    const cursor = await readableCursorOver(batch);
    if (!cursor) return false;
    for (let seen = 0; cursor.next(); seen++) {
      visit(cursor);
      if (seen % 64 === 0 && this.request.pacer.due) await this.rest();
    }
    return true;
  }

  private async rest(): Promise<void> {
    await this.request.pacer.rest();
    if (this.request.isCancelled()) throw new BrokerError("SHUTTING_DOWN", "Compaction was cancelled");
  }
}
