import { firstWhere } from "../../common/search";
import { batchesIn } from "../../records/batch-header";
import { FileRetired } from "../files/disk-file";
import { assertAppendable } from "../log-walk";
import type { AppendOptions, BatchRewriter, Log, SegmentInfo, Stamp, WriteProgress } from "../types";
import type { Cut, KvEntry } from "./changes";
import { LOG } from "./index-store";
import { type KvReader, kvFileName, MAX_PAGE } from "./kv-reader";
import type { SharedLog } from "./shared-log";

const REWRITE_BYTES = 1024 * 1024;
const EMPTY = Buffer.alloc(0);

/** A view of one log's row and tail. It has no state, so a million logs need no objects. */
export class KvLog implements Log {
  constructor(
    private readonly shared: SharedLog,
    private readonly reader: KvReader,
    readonly id: number,
    private readonly firstOffset: number,
  ) {}

  get progress(): WriteProgress {
    return this.shared.frames;
  }

  get startOffset(): number {
    const tail = this.shared.indexer.findTail(this.id);
    return Math.max(this.firstOffset, tail ? tail.startOffset : this.stored(LOG.startOffset));
  }

  get endOffset(): number {
    const tail = this.shared.indexer.findTail(this.id);
    return Math.max(this.firstOffset, tail ? tail.endOffset : this.stored(LOG.endOffset));
  }

  get lastEpoch(): number | undefined {
    const { indexer, context } = this.shared;
    // With damage about, only a read shows whether the batch is still there.
    const stored = indexer.findTail(this.id) || !context.health.isSound ? 0 : this.stored(LOG.lastEpoch);
    return stored > 0 ? stored - 1 : undefined;
  }

  get sizeBytes(): number {
    return this.stored(LOG.sizeBytes) + (this.shared.indexer.findTail(this.id)?.uncountedBytes ?? 0);
  }

  get oldestAppendedAt(): number {
    if (this.stored(LOG.sizeBytes) > 0) return this.stored(LOG.oldestAppendedAt);
    return this.shared.indexer.findTail(this.id)?.entries[0]?.appendedAt ?? Number.POSITIVE_INFINITY;
  }

  append(
    batch: Buffer,
    stamp: Stamp,
    options: AppendOptions,
    baseOffset?: number,
    appendedAt?: number,
  ): number {
    const { endOffset } = this;
    if (baseOffset !== undefined) {
      assertAppendable(this, baseOffset);
      if (baseOffset > endOffset) this.shared.setBounds(this.id, { holesBelow: baseOffset });
    }
    const target = this.shared.targetFor(this.id, baseOffset ?? endOffset, batch);
    this.shared.append(batch, [target], [stamp], options.flush, appendedAt);
    return target.baseOffset;
  }

  async read(offset: number, maxBytes: number, endOffset = this.endOffset): Promise<Buffer> {
    return (await this.load(offset, maxBytes, endOffset)).batches;
  }

  entries(offset: number, limit: number): Promise<KvEntry[]> {
    return this.reader.entries(this, offset, limit);
  }

  async segments(offset: number, limit: number): Promise<SegmentInfo[]> {
    const segments: { -readonly [Key in keyof SegmentInfo]: SegmentInfo[Key] }[] = [];
    for (let from = offset; ; ) {
      const entries = await this.entries(from, MAX_PAGE);
      for (const { segmentId, baseOffset, endOffset, sizeBytes } of entries) {
        let segment = segments.at(-1);
        if (segment?.id !== segmentId) {
          if (segments.length === limit) return segments;
          const startOffset = Math.max(baseOffset, this.startOffset);
          segment = { id: segmentId, startOffset, endOffset, sizeBytes: 0, file: kvFileName(segmentId) };
          segments.push(segment);
        }
        segment.endOffset = endOffset;
        segment.sizeBytes += sizeBytes;
        from = endOffset;
      }
      if (entries.length < MAX_PAGE) return segments;
    }
  }

  seekTime(timestamp: number): Promise<number> {
    return firstWhere(this.startOffset, this.endOffset, async (offset) => {
      const [entry] = await this.entries(offset, 1);
      return !entry || entry.timeCeiling >= timestamp;
    });
  }

  async truncate(offset: number): Promise<void> {
    const endOffset = Math.max(offset, this.startOffset);
    if (endOffset >= this.endOffset) return;
    this.shared.setBounds(this.id, { endOffset, cut: this.shared.cutToEnd(this.id, endOffset) });
    await this.shared.indexer.catchUp();
  }

  async dropHead(offset: number): Promise<void> {
    if (offset <= this.startOffset) return;
    this.shared.setBounds(this.id, { startOffset: offset, endOffset: Math.max(offset, this.endOffset) });
    await this.shared.indexer.catchUp();
  }

  async rewrite(startOffset: number, endOffset: number, rewriter: BatchRewriter): Promise<void> {
    const { shared } = this;
    // Neighbouring releases become one frame.
    let released: Cut | undefined;
    const logRelease = (): void => {
      if (released) shared.setBounds(this.id, { holesBelow: released.to, cut: released });
      released = undefined;
    };
    for (let offset = startOffset; offset < endOffset; ) {
      const stamps: Stamp[] = [];
      const { entries, batches } = await this.load(offset, REWRITE_BYTES, endOffset, stamps);
      if (batches.length === 0) break;
      for (const [at, batch] of [...batchesIn(batches)].entries()) {
        const entry = entries[at] as KvEntry;
        offset = entry.endOffset;
        const inRange = entry.baseOffset >= startOffset && entry.endOffset <= endOffset;
        const result = inRange ? await rewriter(batch) : batch;
        if (result) {
          logRelease();
          if (result !== batch) shared.copy(result, [entry], [stamps[at] as Stamp], entry.appendedAt);
        } else {
          const oldestFile = Math.min(entry.oldestFile, released?.oldestFile ?? entry.oldestFile);
          released = { from: released?.from ?? entry.baseOffset, to: offset, oldestFile, sparesFromFile: 0 };
        }
      }
      await shared.indexer.catchUp();
    }
    logRelease();
    await shared.indexer.catchUp();
  }

  async remove(): Promise<void> {
    if (!this.shared.exists(this.id)) return;
    const cut = this.shared.cutToEnd(this.id, 0);
    this.shared.setBounds(this.id, { removed: true, startOffset: this.endOffset, cut });
    await this.shared.indexer.catchUp();
  }

  private stored(column: number): number {
    return this.shared.indexer.store.logs.get(this.id, column);
  }

  private async load(
    offset: number,
    maxBytes: number,
    endOffset: number,
    stamps?: Stamp[],
  ): Promise<{ entries: KvEntry[]; batches: Buffer }> {
    for (;;) {
      const entries = await this.reader.entriesWithin(this, offset, maxBytes, endOffset);
      try {
        return { entries, batches: entries.length > 0 ? await this.reader.batches(entries, stamps) : EMPTY };
      } catch (error) {
        // Collection moved a batch after its entry was read.
        if (!(error instanceof FileRetired) || this.shared.context.openFiles.closed) throw error;
      }
    }
  }
}
