import { dirname } from "node:path";
import { hasCode } from "../../common/errors";
import { firstIndexWhere } from "../../common/search";
import { SerialByKey } from "../../common/serial";
import { offsetCountOf } from "../../records/batch-header";
import type { StorageContext } from "../files/context";
import { FileRetired } from "../files/disk-file";
import { FrameType, NONE } from "../files/frame";
import { FILE_HEADER_BYTES } from "../files/frame-file";
import { FrameLog } from "../files/frame-log";
import { IndexDamaged } from "../index-damaged";
import { assertAppendable } from "../log-walk";
import type { AppendOptions, BatchRewriter, IndexEntry, Log, SegmentInfo, Stamp } from "../types";
import type { SegmentEntry } from "./index-block";
import { FRAME_OVERHEAD, Segment } from "./segment";
import type { BlockCache } from "./segment-index";
import { rewriteSegments } from "./segment-rewrite";

/** A rewritten file smaller than this, and than half a segment, takes in the next one. */
const MERGE_BELOW_BYTES = 64 * 1024 * 1024;
/** The active file is closed once this much of it, and most of it, has been dropped, so that it can go. */
const MIN_DROPPED_BYTES = 1024 * 1024;
const EMPTY = Buffer.alloc(0);

export interface SegmentLogHost {
  readonly context: StorageContext;
  readonly blockCache: BlockCache;
  directoryOf(logId: number): string;
  onRemoved(logId: number): void;
}

/** A folder of segments. The last is active; the others are sealed, and only ever replaced whole. */
export class SegmentLog implements Log {
  readonly progress: FrameLog;
  sizeBytes = 0;
  oldestAppendedAt = Number.POSITIVE_INFINITY;
  startOffset: number;
  endOffset: number;
  private readonly directory: string;
  private mergeBelowBytes = MERGE_BELOW_BYTES;
  /** Changes to the list of segments, which an index rebuild also makes. */
  private readonly changes = new SerialByKey<0>();
  private truncations = 0;

  constructor(
    private readonly host: SegmentLogHost,
    readonly id: number,
    startOffset: number,
    private readonly parts: Segment[] = [],
  ) {
    const active = parts.at(-1);
    this.directory = host.directoryOf(id);
    this.startOffset = Math.max(parts[0]?.baseOffset ?? startOffset, active?.file.startMark ?? 0);
    this.endOffset = Math.max(this.startOffset, active?.endOffset ?? 0, active?.file.endMark ?? 0);
    this.progress = new FrameLog(host.context, {
      directory: this.directory,
      files: parts.map((segment) => segment.file),
      logId: id,
      onSyncRecorded: (file) => {
        this.parts.findLast((segment) => segment.file === file)?.index.store();
        host.context.fileEvents.emit("grown", file);
      },
    });
    this.progress.endMark = this.endOffset;
    if (active) active.file.endMark = this.endOffset;
  }

  append(batch: Buffer, stamp: Stamp, options: AppendOptions, baseOffset = this.endOffset): number {
    assertAppendable(this, baseOffset);
    if (this.progress.failure) throw this.progress.failure;
    let active = this.parts[this.parts.length - 1];
    if (!active || active.file.size + FRAME_OVERHEAD + batch.length > options.segmentBytes)
      active = this.roll();
    this.mergeBelowBytes = Math.min(MERGE_BELOW_BYTES, options.segmentBytes / 2);

    const appendedAt = this.host.context.now();
    this.endOffset = baseOffset + offsetCountOf(batch);
    this.progress.endMark = this.endOffset;
    const content = { type: FrameType.batch, appendedAt, stamps: [stamp], targets: NONE, payload: batch };
    active.indexBatch(
      batch,
      baseOffset,
      this.progress.append(content, options.flush, baseOffset),
      appendedAt,
    );
    this.oldestAppendedAt = Math.min(this.oldestAppendedAt, appendedAt);
    this.sizeBytes += batch.length;
    return baseOffset;
  }

  read(offset: number, maxBytes: number, endOffset = this.endOffset): Promise<Buffer> {
    return this.reading(async () => {
      const found = await this.locate(offset);
      if (!found || found.entry.baseOffset >= endOffset) return EMPTY;
      const { segment, entry } = found;
      if (entry.position >= segment.file.written) await this.progress.write();
      const batches = await segment.read(entry, maxBytes, endOffset).catch((error) => {
        if (hasCode(error, "ENOENT") || hasCode(error, "EIO")) return EMPTY;
        throw error;
      });
      if (batches.length > 0) return batches;
      if (found.truncations !== this.truncations) throw new FileRetired();
      throw segment.file.damagedAt(entry.position);
    });
  }

  entries(offset: number, limit: number): Promise<IndexEntry[]> {
    return this.reading(async () => {
      const entries: IndexEntry[] = [];
      const from = Math.max(offset, this.startOffset);
      let earlierCeiling = Number.NEGATIVE_INFINITY;
      for (const { index, baseOffset: segmentId, timeCeiling } of [...this.parts]) {
        if (entries.length >= limit) break;
        const first = await index.find((entry) => entry.endOffset > from);
        for (const { frameSize, ...entry } of await index.slice(first, limit - entries.length)) {
          entries.push({
            ...entry,
            segmentId,
            sizeBytes: frameSize - FRAME_OVERHEAD,
            timeCeiling: Math.max(earlierCeiling, entry.timeCeiling),
          });
        }
        earlierCeiling = Math.max(earlierCeiling, timeCeiling);
      }
      return entries;
    });
  }

  async segments(offset: number, limit: number): Promise<SegmentInfo[]> {
    return this.parts
      .filter((segment) => segment.index.count > 0 && segment.endOffset > Math.max(offset, this.startOffset))
      .slice(0, limit)
      .map((segment) => ({
        id: segment.baseOffset,
        startOffset: Math.max(this.startOffset, segment.baseOffset),
        endOffset: segment.endOffset,
        sizeBytes: segment.file.size,
        file: segment.file.name,
      }));
  }

  seekTime(timestamp: number): Promise<number> {
    return this.reading(async () => {
      const index = this.parts.find((segment) => segment.timeCeiling >= timestamp)?.index;
      const [entry] = index
        ? await index.slice(await index.find((each) => each.timeCeiling >= timestamp), 1)
        : [];
      return Math.max(this.startOffset, entry?.baseOffset ?? this.endOffset);
    });
  }

  async truncate(offset: number): Promise<void> {
    const endOffset = Math.max(offset, this.startOffset);
    if (endOffset >= this.endOffset) return;
    await this.progress.sync();
    await this.reading(() => this.changes.run(0, () => this.cutAt(endOffset)));
    await this.measure();
  }

  async dropHead(offset: number): Promise<void> {
    if (offset <= this.startOffset) return;
    const firstKept = await this.reading(() => this.locate(offset));
    if (offset >= this.endOffset) {
      this.endOffset = offset;
      this.progress.endMark = offset;
      this.roll();
    } else if (firstKept && firstKept.segment === this.parts.at(-1)) {
      const { position } = firstKept.entry;
      if (position > Math.max(MIN_DROPPED_BYTES, firstKept.segment.file.size / 2)) this.roll();
    }
    this.startOffset = offset;
    // Each file that could be the last after a crash carries the mark.
    for (const segment of this.parts) segment.file.startMark = offset;
    await this.progress.syncHeader();
    await this.changes.run(0, async () => {
      while ((this.parts[1]?.baseOffset ?? Number.POSITIVE_INFINITY) <= offset) await this.removeSegment(0);
    });
    await this.measure();
  }

  async rewrite(startOffset: number, endOffset: number, rewriter: BatchRewriter): Promise<void> {
    const job = {
      startOffset,
      endOffset: Math.min(endOffset, this.endOffset),
      rewriter,
      mergeBelowBytes: this.mergeBelowBytes,
    };
    if ((this.parts.at(-1)?.baseOffset ?? job.endOffset) < job.endOffset) this.roll();
    await this.progress.sync();
    for (let offset = startOffset; offset < job.endOffset; ) {
      const sealed = this.parts
        .slice(this.segmentIndexOf(offset))
        .filter((each) => each.baseOffset < job.endOffset);
      const [first] = sealed;
      if (!first) break;
      const { merged, sourceCount } = await rewriteSegments(sealed, job, this.host.blockCache);
      offset = (this.parts[this.segmentIndexOf(first.baseOffset) + sourceCount] as Segment).baseOffset;
      if (merged) await this.changes.run(0, () => this.install(merged, sourceCount));
    }
    await this.measure();
  }

  async remove(): Promise<void> {
    await this.progress.close();
    await this.changes.run(0, async () => {
      while (this.parts.length > 0) await this.removeSegment(0);
    });
    const { disk } = this.host.context;
    this.startOffset = this.endOffset;
    await disk.remove(this.directory);
    await disk.syncDirectory(dirname(this.directory));
    this.host.onRemoved(this.id);
  }

  /** Sets `sizeBytes` and `oldestAppendedAt` from the indexes. */
  async measure(): Promise<void> {
    let first: Awaited<ReturnType<SegmentLog["locate"]>>;
    for (let endOffset = -1; !first && endOffset !== this.endOffset; ) {
      endOffset = this.endOffset;
      first = await this.reading(() => this.locate(this.startOffset));
    }
    this.oldestAppendedAt = first?.entry.appendedAt ?? Number.POSITIVE_INFINITY;
    this.sizeBytes = 0;
    if (!first) return;
    for (const segment of this.parts.slice(this.segmentIndexOf(first.segment.baseOffset))) {
      this.sizeBytes += segment.batchBytes;
    }
    this.sizeBytes -= first.entry.position - FILE_HEADER_BYTES - first.number * FRAME_OVERHEAD;
  }

  /** The active segment, which is a new one unless its name would be the same. */
  private roll(): Segment {
    const active = this.parts.at(-1);
    if (active?.baseOffset === this.endOffset) return active;
    const segment = new Segment(this.progress.roll(this.endOffset), this.host.blockCache);
    this.parts.push(segment);
    return segment;
  }

  private segmentIndexOf(offset: number): number {
    const { parts } = this;
    return Math.max(0, firstIndexWhere(parts.length, (at) => (parts[at] as Segment).baseOffset > offset) - 1);
  }

  /** The first batch that ends after `offset`. */
  private async locate(
    offset: number,
  ): Promise<{ segment: Segment; entry: SegmentEntry; number: number; truncations: number } | undefined> {
    const { truncations } = this;
    const from = Math.max(offset, this.startOffset);
    const segment = this.parts.find(({ index }) => (index.last?.endOffset ?? 0) > from);
    if (!segment) return undefined;
    const number = await segment.index.find((entry) => entry.endOffset > from);
    const [entry] = await segment.index.slice(number, 1);
    return { segment, entry: entry as SegmentEntry, number, truncations };
  }

  /** Tries again after a file was replaced under `action`, or after rebuilding an index that it found damaged. */
  private async reading<Result>(action: () => Promise<Result>): Promise<Result> {
    for (let rebuilds = 0; ; ) {
      try {
        return await action();
      } catch (error) {
        if (error instanceof IndexDamaged && rebuilds++ <= this.parts.length)
          await this.rebuildIndex(error.message);
        else if (error instanceof FileRetired && !this.host.context.openFiles.closed)
          await this.changes.idle();
        else throw error;
      }
    }
  }

  private rebuildIndex(fileName: string): Promise<void> {
    const segment = this.parts.find(({ file }) => file.name === fileName);
    return this.changes.run(0, async () => {
      if (!segment || !this.parts.includes(segment)) return;
      this.host.context.logger.warn({ file: fileName }, "Rebuilding a damaged index from its log");
      if (segment === this.parts.at(-1)) this.roll();
      await this.progress.sync();
      await segment.index.remove();
      const at = this.parts.indexOf(segment);
      this.parts[at] = await segment.reindexed((this.parts[at + 1] as Segment).baseOffset);
    });
  }

  /** Removes from the newest on, so that a crash leaves a prefix. */
  private async cutAt(endOffset: number): Promise<void> {
    const at = this.segmentIndexOf(endOffset);
    const segment = this.parts[at];
    this.truncations++;
    if (!segment) return;
    const count = await segment.index.find((entry) => entry.endOffset > endOffset);
    const [firstCut] = await segment.index.slice(count, 1);
    segment.file.startMark = this.startOffset;
    segment.file.writeHeader();
    await segment.file.handle.sync();
    while (this.parts.length > at + 1) await this.removeSegment(this.parts.length - 1);

    await segment.index.retireAt(count);
    await this.host.context.disk.syncDirectory(this.directory);
    this.endOffset = endOffset;
    this.progress.endMark = endOffset;
    await this.progress.cutActive(firstCut?.position ?? segment.file.size);
    // After the cut, or the key index could be built again from the bytes that it removes.
    await segment.file.dropKeyIndex();
    this.parts[at] = await segment.reindexed(endOffset);
    this.truncations++;
  }

  /** The rename is the commit: recovery removes the merged files that a crash leaves behind. */
  private async install(merged: Segment, replacedCount: number): Promise<void> {
    const at = this.segmentIndexOf(merged.baseOffset);
    const [first, ...others] = this.parts.slice(at, at + replacedCount) as [Segment, ...Segment[]];
    const { context } = this.host;
    merged.file.handle.replace(first.file.handle);
    first.index.retire();
    this.parts.splice(at, replacedCount, merged);
    this.progress.files.splice(at, replacedCount, merged.file);
    merged.index.store();
    await first.file.dropKeyIndex();
    await context.disk.syncDirectory(this.directory);
    for (const segment of others) await segment.remove();
    if (others.length > 0) await context.disk.syncDirectory(this.directory);
    context.fileEvents.emit("grown", merged.file);
  }

  private async removeSegment(at: number): Promise<void> {
    const [segment] = this.parts.splice(at, 1);
    this.progress.files.splice(at, 1);
    await segment?.remove();
    await this.host.context.disk.syncDirectory(this.directory);
  }
}
