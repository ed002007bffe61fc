import { borrowBuffer } from "../../common/buffer-pool";
import { Pacer } from "../../common/pacer";
import { baseOffsetOf, endOffsetOf, maxTimestampOf, offsetCountOf } from "../../records/batch-header";
import { Frame, frameOverhead } from "../files/frame";
import { FILE_HEADER_BYTES, type FrameFile } from "../files/frame-file";
import { FrameScan } from "../files/frame-scan";
import type { SegmentEntry } from "./index-block";
import { type BlockCache, SegmentIndex } from "./segment-index";

/** Every frame of a segment holds one batch and one stamp. */
export const FRAME_OVERHEAD = frameOverhead(1, 0);

/** One log file, named by its base offset, and its index. */
export class Segment {
  index: SegmentIndex;
  private firstAppendedAt: number | undefined = undefined;

  constructor(
    readonly file: FrameFile,
    private readonly cache: BlockCache,
  ) {
    this.index = new SegmentIndex(file, cache);
  }

  get baseOffset(): number {
    return this.file.number;
  }

  /** Where its last batch ends. */
  get endOffset(): number {
    return this.index.last?.endOffset ?? this.baseOffset;
  }

  get timeCeiling(): number {
    return this.index.last?.timeCeiling ?? Number.NEGATIVE_INFINITY;
  }

  /** Where the frames that the index knows end. */
  get indexedBytes(): number {
    const { last } = this.index;
    return last ? last.position + last.frameSize : FILE_HEADER_BYTES;
  }

  /** The size of its batches, without their frames. */
  get batchBytes(): number {
    return this.indexedBytes - FILE_HEADER_BYTES - this.index.count * FRAME_OVERHEAD;
  }

  /** For a file from before the start, the age counts from the last batch that it had then. */
  hasReachedAge(ageMs: number, now: number): boolean {
    return ageMs >= 0 && now - (this.firstAppendedAt ?? this.index.last?.appendedAt ?? now) >= ageMs;
  }

  indexBatch(batch: Buffer, baseOffset: number, position: number, appendedAt: number): void {
    this.firstAppendedAt ??= this.index.last?.appendedAt ?? appendedAt;
    this.index.add({
      baseOffset,
      endOffset: baseOffset + offsetCountOf(batch),
      position,
      frameSize: FRAME_OVERHEAD + batch.length,
      timeCeiling: Math.max(this.timeCeiling, maxTimestampOf(batch)),
      appendedAt,
    });
  }

  /**
   * Indexes the frames that the index lacks. A damaged stretch gets an entry for the offsets that it may have
   * held, so that a reader meets an error there and not a gap. `endOffset` is where the file's offsets end.
   */
  async catchUpIndex(endOffset: number): Promise<void> {
    const scan = new FrameScan(this.file, { from: this.indexedBytes });
    const pacer = new Pacer();
    while (scan.next() || (await scan.refill())) {
      const { payload, appendedAt } = scan.frame;
      this.indexDamage(scan.position, baseOffsetOf(payload), appendedAt);
      this.indexBatch(payload, baseOffsetOf(payload), scan.position, appendedAt);
      if (!pacer.due) continue;
      this.index.store();
      await pacer.rest();
    }
    this.indexDamage(this.file.written, endOffset, this.file.context.now());
    this.index.store();
  }

  /** The same file with an index read afresh from what `retireAt` left of this one. */
  async reindexed(endOffset: number): Promise<Segment> {
    const segment = new Segment(this.file, this.cache);
    segment.index.load();
    await segment.catchUpIndex(endOffset);
    return segment;
  }

  /** Reads from the batch at `first` on, and packs the batches together in place, without their frames. */
  async read(first: SegmentEntry, maxBytes: number, endOffset: number): Promise<Buffer> {
    const { file } = this;
    const wanted = Math.min(file.written - first.position, maxBytes + FRAME_OVERHEAD);
    const bytes = borrowBuffer(Math.max(first.frameSize, wanted));
    const length = await file.readWritten(bytes, first.position);

    const frame = new Frame(bytes);
    let packed = 0;
    while (frame.hasValidHeader(file.salt, length) && frame.hasValidBody()) {
      const { payloadAt } = frame;
      const next = frame.at + frame.size;
      // The file was cut and written again since the index was asked.
      if (packed === 0 && endOffsetOf(bytes, payloadAt) !== first.endOffset) break;
      if (baseOffsetOf(bytes, payloadAt) >= endOffset) break;
      bytes.copyWithin(packed, payloadAt, next);
      packed += next - payloadAt;
      frame.at = next;
    }
    return bytes.subarray(0, packed);
  }

  /** The index goes first, and durably: one that outlives its log tells recovery that a file was lost. */
  async remove(): Promise<void> {
    const { context, directory } = this.file;
    await this.index.remove();
    await context.disk.syncDirectory(directory);
    await this.file.remove();
    await context.disk.syncDirectory(directory);
  }

  private indexDamage(endPosition: number, endOffset: number, appendedAt: number): void {
    const position = this.indexedBytes;
    if (position >= endPosition) return;
    this.index.add({
      baseOffset: this.endOffset,
      endOffset: Math.max(this.endOffset, endOffset),
      position,
      frameSize: endPosition - position,
      timeCeiling: this.timeCeiling,
      appendedAt,
    });
  }
}
