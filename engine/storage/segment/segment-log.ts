import { dirname } from "node:path";
import { offsetCountOf } from "../../records/batch-header";
import type { StorageContext } from "../files/context";
import { FileRetired } from "../files/disk-file";
import { FrameType, NONE } from "../files/frame";
import { FILE_HEADER_BYTES, startMarkOf } from "../files/frame-file";
import type { FrameLog } from "../files/frame-log";
import { assertAppendable } from "../log-walk";
import type { AppendOptions, BatchRewriter, IndexEntry, Log, SegmentInfo, Stamp } from "../types";
import type { SegmentEntry } from "./index-block";
import { FRAME_OVERHEAD, type Segment } from "./segment";
import type { BlockCache } from "./segment-index";
import { SegmentList } from "./segment-list";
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

interface Located {
  readonly segment: Segment;
  readonly entry: SegmentEntry;
  /** The entry's place in its index. */
  readonly number: number;
}

/** A log in a folder of its own. */
export class SegmentLog implements Log {
  readonly progress: FrameLog;
  sizeBytes = 0;
  oldestAppendedAt = Number.POSITIVE_INFINITY;
  readonly list: SegmentList;
  /** As the engine was last told. */
  owner: object | undefined = undefined;
  private mergeBelowBytes = MERGE_BELOW_BYTES;

  constructor(
    private readonly host: SegmentLogHost,
    readonly id: number,
    startOffset: number,
    segments: Segment[] = [],
  ) {
    this.list = new SegmentList(host.context, host.blockCache, host.directoryOf(id), id, segments);
    this.progress = this.list.frames;
    const { active } = this.list;
    this.progress.startMark = Math.max(
      segments[0]?.baseOffset ?? startOffset,
      startMarkOf(this.progress.files),
    );
    this.progress.endMark = Math.max(this.startOffset, active?.endOffset ?? 0, active?.file.endMark ?? 0);
    if (active) Object.assign(active.file, { startMark: this.startOffset, endMark: this.endOffset });
  }

  get startOffset(): number {
    return this.progress.startMark;
  }

  get endOffset(): number {
    return this.progress.endMark;
  }

  append(
    batch: Buffer,
    stamp: Stamp,
    options: AppendOptions,
    baseOffset = this.endOffset,
    appendedAt = this.host.context.now(),
  ): number {
    assertAppendable(this, baseOffset);
    if (this.progress.failure) throw this.progress.failure;
    let { active } = this.list;
    if (
      !active ||
      active.file.size + FRAME_OVERHEAD + batch.length > options.segmentBytes ||
      active.hasReachedAge(options.segmentMs ?? -1, appendedAt)
    )
      active = this.list.roll();
    this.mergeBelowBytes = Math.min(MERGE_BELOW_BYTES, options.segmentBytes / 2);

    this.progress.endMark = baseOffset + offsetCountOf(batch);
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

  get diskBytes(): number {
    return this.progress.usedBytes;
  }

  get localFrom(): number | undefined {
    return this.list.all.findLast(({ file }) => file.remoteBytes > 0)?.endOffset;
  }

  read(offset: number, maxBytes: number, endOffset = this.endOffset): Promise<Buffer> {
    return this.list.reading(async () => {
      const { truncations } = this.list;
      const found = await this.locate(offset);
      if (!found || found.entry.baseOffset >= endOffset) return EMPTY;
      const { segment, entry } = found;
      if (entry.position >= segment.file.written) await this.progress.write();
      const batches = await segment.read(entry, maxBytes, endOffset);
      if (batches.length > 0) return batches;
      throw truncations === this.list.truncations
        ? segment.file.damagedAt(entry.position)
        : new FileRetired();
    });
  }

  entries(offset: number, limit: number): Promise<IndexEntry[]> {
    return this.list.reading(async () => {
      const entries: IndexEntry[] = [];
      const from = Math.max(offset, this.startOffset);
      let earlierCeiling = Number.NEGATIVE_INFINITY;
      for (const { index, baseOffset: segmentId, timeCeiling, endOffset } of [...this.list.all]) {
        if (entries.length >= limit) break;
        const found =
          endOffset > from
            ? await index.slice(await index.find((entry) => entry.endOffset > from), limit - entries.length)
            : [];
        for (const entry of found) {
          entries.push({
            baseOffset: entry.baseOffset,
            endOffset: entry.endOffset,
            segmentId,
            position: entry.position,
            sizeBytes: entry.frameSize - FRAME_OVERHEAD,
            timeCeiling: Math.max(earlierCeiling, entry.timeCeiling),
            appendedAt: entry.appendedAt,
          });
        }
        earlierCeiling = Math.max(earlierCeiling, timeCeiling);
      }
      return entries;
    });
  }

  async segments(offset: number, limit: number): Promise<SegmentInfo[]> {
    return this.list.all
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
    return this.list.reading(async () => {
      const index = this.list.all.find((segment) => segment.timeCeiling >= timestamp)?.index;
      if (!index) return this.endOffset;
      const [entry] = await index.slice(await index.find((each) => each.timeCeiling >= timestamp), 1);
      return Math.max(this.startOffset, entry?.baseOffset ?? this.endOffset);
    });
  }

  async truncate(offset: number): Promise<void> {
    const endOffset = Math.max(offset, this.startOffset);
    if (endOffset >= this.endOffset) return;
    await this.progress.sync();
    await this.list.reading(() => this.list.cutAt(endOffset));
    await this.measure();
  }

  /** Frees what it can before it waits for any write, which on a full disk needs that space. */
  async dropHead(offset: number): Promise<void> {
    if (offset <= this.startOffset) return;
    const { list, progress } = this;
    const firstKept = await list.reading(() => this.locate(offset));
    const isMostlyDropped =
      firstKept?.segment === list.active &&
      firstKept !== undefined &&
      firstKept.entry.position > Math.max(MIN_DROPPED_BYTES, firstKept.segment.file.size / 2);
    progress.startMark = offset;
    progress.endMark = Math.max(offset, this.endOffset);
    if (isMostlyDropped || offset === this.endOffset) list.roll();
    await progress.syncHeader();
    await list.removeBefore(offset);
    await progress.sync();
    await list.removeBefore(offset);
    await this.measure();
  }

  async rewrite(startOffset: number, upTo: number, rewriter: BatchRewriter): Promise<void> {
    const { list, mergeBelowBytes } = this;
    const endOffset = Math.min(upTo, this.endOffset);
    if (list.active && list.active.baseOffset < endOffset) list.roll();
    await this.progress.sync();
    const job = { startOffset, endOffset, rewriter, mergeBelowBytes };
    for (let offset = startOffset; offset < endOffset; ) {
      const following = list.all.slice(list.indexOf(offset));
      if ((following[0]?.baseOffset ?? endOffset) >= endOffset) break;
      const { merged, sourceCount } = await rewriteSegments(following, job, this.host.blockCache);
      offset = (following[sourceCount] as Segment).baseOffset;
      if (merged) await list.install(merged, sourceCount);
    }
    await this.measure();
  }

  abandon(): void {
    this.progress.abandoned = true;
  }

  async remove(): Promise<void> {
    const { disk } = this.host.context;
    this.abandon();
    await this.progress.close();
    await this.list.removeAll();
    this.progress.startMark = this.endOffset;
    await disk.remove(this.list.directory);
    await disk.syncDirectory(dirname(this.list.directory));
    this.host.onRemoved(this.id);
  }

  /** Sets `sizeBytes` and `oldestAppendedAt` from the indexes. */
  async measure(): Promise<void> {
    let first: Located | undefined;
    for (let endOffset = -1; !first && endOffset !== this.endOffset; ) {
      endOffset = this.endOffset;
      first = await this.list.reading(() => this.locate(this.startOffset));
    }
    this.oldestAppendedAt = first?.entry.appendedAt ?? Number.POSITIVE_INFINITY;
    this.sizeBytes = 0;
    if (!first) return;
    for (const segment of this.list.all.slice(this.list.indexOf(first.segment.baseOffset))) {
      this.sizeBytes += segment.batchBytes;
    }
    this.sizeBytes -= first.entry.position - FILE_HEADER_BYTES - first.number * FRAME_OVERHEAD;
  }

  /** The first batch that ends after `offset`. */
  private async locate(offset: number): Promise<Located | undefined> {
    const from = Math.max(offset, this.startOffset);
    for (let at = this.list.indexOf(from); at < this.list.all.length; at++) {
      const segment = this.list.all[at] as Segment;
      if (segment.index.count === 0 || segment.endOffset <= from) continue;
      const number = await segment.index.find((entry) => entry.endOffset > from);
      const [entry] = await segment.index.slice(number, 1);
      return { segment, entry: entry as SegmentEntry, number };
    }
    return undefined;
  }
}
