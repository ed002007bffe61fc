import { borrowBuffer } from "../../common/buffer-pool";
import { firstIndexWhere } from "../../common/search";
import { baseOffsetOf, endOffsetOf, maxTimestampOf } from "../../records/batch-header";
import { assertAppendable } from "../log-walk";
import type {
  AppendOptions,
  BatchRewriter,
  IndexEntry,
  Log,
  SegmentInfo,
  Stamp,
  WriteProgress,
} from "../types";
import { Chunk, ROW_BYTES } from "./chunk";
import { type ChunkMemory, MAX_CUT_BYTES } from "./chunk-memory";
import type { Evictable, MemoryBudget } from "./memory-budget";
import { SLAB_BYTES } from "./slab-stock";

/** In a smaller chunk, the objects would weigh nearly as much as the batches. Only a log's first is smaller. */
const MIN_CHUNK_BYTES = 1024;
/** A chunk is the unit of eviction, so it stays a small part of the budget. */
const MIN_CHUNKS_PER_BUDGET = 32;

/** Nothing is ever waited for. */
const IMMEDIATE: WriteProgress = {
  appended: 0,
  written: 0,
  synced: 0,
  failure: undefined,
  notifyOnce() {},
  sync: () => Promise.resolve(),
};

export interface MemoryLogHost {
  readonly budget: MemoryBudget;
  readonly memory: ChunkMemory;
  now(): number;
  onRemoved(logId: number): void;
}

function copyOf(parts: readonly Buffer[]): Buffer {
  const copy = borrowBuffer(parts.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const part of parts) at += part.copy(copy, at);
  return copy;
}

export class MemoryLog implements Log, Evictable {
  readonly progress = IMMEDIATE;
  endOffset: number;
  sizeBytes = 0;
  /** What it takes of the budget. */
  costBytes = 0;
  private timeCeiling = Number.NEGATIVE_INFINITY;
  /** None is empty. */
  private readonly chunks: Chunk[] = [];
  /** The last of them, two cache misses nearer. */
  private last: Chunk | undefined;

  constructor(
    private readonly host: MemoryLogHost,
    readonly id: number,
    public startOffset: number,
    readonly owner: object | undefined,
  ) {
    this.endOffset = startOffset;
  }

  get oldestAppendedAt(): number {
    const chunk = this.chunks[0];
    return chunk ? chunk.entry(chunk.first).appendedAt : Number.POSITIVE_INFINITY;
  }

  append(
    batch: Buffer,
    stamp: Stamp,
    _options: AppendOptions,
    baseOffset = this.endOffset,
    appendedAt = this.host.now(),
  ): number {
    assertAppendable(this, baseOffset);
    const { budget } = this.host;
    const chunk = this.last?.hasRoomFor(batch) ? this.last : this.addChunk(batch.length + ROW_BYTES);
    this.timeCeiling = Math.max(this.timeCeiling, maxTimestampOf(batch));
    chunk.push(batch, baseOffset, stamp.epoch, appendedAt, this.timeCeiling);
    this.endOffset = chunk.endOffset;
    this.sizeBytes += batch.length;
    if (budget.usedBytes > budget.limitBytes) budget.enforce(chunk.id);
    return baseOffset;
  }

  async read(offset: number, maxBytes: number, endOffset = this.endOffset): Promise<Buffer> {
    const parts: Buffer[] = [];
    let roomBytes = maxBytes;
    let mustCopy = false;
    for (let at = this.chunkIndexAfter(offset); at < this.chunks.length; at++) {
      const chunk = this.chunks[at] as Chunk;
      const first = chunk.indexAfter(offset);
      const start = chunk.positionOf(first);
      const isLeftOut = (index: number): boolean =>
        chunk.baseOffsetAt(index) >= endOffset ||
        (chunk.positionOf(index + 1) - start > roomBytes && (index > first || parts.length > 0));
      const end = first + firstIndexWhere(chunk.count - first, (step) => isLeftOut(first + step));
      if (end > first) parts.push(chunk.batches(first, end));
      roomBytes -= chunk.positionOf(end) - start;
      mustCopy ||= chunk.isReused;
      // Only a short answer is worth joining chunks for.
      if (end < chunk.count || roomBytes < maxBytes / 2) break;
    }
    return parts.length === 1 && !mustCopy ? (parts[0] as Buffer) : copyOf(parts);
  }

  async entries(offset: number, limit: number): Promise<IndexEntry[]> {
    const entries: IndexEntry[] = [];
    for (let at = this.chunkIndexAfter(offset); at < this.chunks.length && entries.length < limit; at++) {
      const chunk = this.chunks[at] as Chunk;
      for (let index = chunk.indexAfter(offset); index < chunk.count && entries.length < limit; index++) {
        entries.push(chunk.entry(index));
      }
    }
    return entries;
  }

  async segments(offset: number, limit: number): Promise<SegmentInfo[]> {
    const first = this.chunkIndexAfter(offset);
    return this.chunks.slice(first, first + limit).map((chunk) => ({
      id: chunk.id,
      startOffset: Math.max(this.startOffset, chunk.entry(chunk.first).baseOffset),
      endOffset: chunk.endOffset,
      sizeBytes: chunk.liveBytes,
    }));
  }

  async seekTime(timestamp: number): Promise<number> {
    const reaches = (chunk: Chunk, index: number): boolean => chunk.entry(index).timeCeiling >= timestamp;
    const chunk = this.chunks[this.firstChunkWhere((each) => reaches(each, each.count - 1))];
    if (!chunk) return this.endOffset;
    const index = firstIndexWhere(chunk.count, (each) => reaches(chunk, each));
    return Math.max(this.startOffset, chunk.entry(index).baseOffset);
  }

  async truncate(offset: number): Promise<void> {
    const end = Math.max(offset, this.startOffset);
    if (end >= this.endOffset) return;
    const first = this.chunkIndexAfter(end);
    for (let at = this.chunks.length - 1; at >= first; at--) {
      const chunk = this.chunks[at] as Chunk;
      this.replace(at, chunk.withBatches(chunk.liveBatches(chunk.indexAfter(end)), this.host.memory));
    }
    this.endOffset = end;
  }

  async dropHead(offset: number): Promise<void> {
    this.dropBefore(offset);
  }

  async rewrite(startOffset: number, endOffset: number, rewriter: BatchRewriter): Promise<void> {
    for (let offset = startOffset; offset < endOffset; ) {
      const chunk = this.chunks[this.chunkIndexAfter(offset)];
      if (!chunk) return;
      offset = chunk.endOffset;
      const results: (Buffer | undefined)[] = [];
      let changed = false;
      for (const batch of chunk.liveBatches()) {
        const inRange = baseOffsetOf(batch) >= startOffset && endOffsetOf(batch) <= endOffset;
        const result = inRange ? await rewriter(batch) : batch;
        changed ||= result !== batch;
        results.push(result);
      }
      // Meanwhile the chunk may have grown, or been evicted.
      const at = this.chunks.indexOf(chunk);
      if (!changed || at < 0) continue;
      const batches = results.concat(chunk.liveBatches().slice(results.length));
      this.replace(at, chunk.withBatches(batches, this.host.memory));
    }
  }

  async remove(): Promise<void> {
    this.dropBefore(this.endOffset);
    this.host.onRemoved(this.id);
  }

  costOf(chunkId: number): number {
    const chunk = this.chunks[this.firstChunkWhere(({ id }) => id >= chunkId)];
    return chunk?.id === chunkId ? chunk.costBytes : 0;
  }

  evict(chunkId: number, heldFrom: number): boolean {
    const endOffset = this.chunks[this.firstChunkWhere(({ id }) => id > chunkId) - 1]?.endOffset ?? 0;
    this.dropBefore(Math.min(endOffset, heldFrom));
    return endOffset <= heldFrom;
  }

  private dropBefore(offset: number): void {
    if (offset <= this.startOffset) return;
    this.startOffset = offset;
    this.endOffset = Math.max(this.endOffset, offset);
    const { chunks } = this;
    let goneCount = 0;
    let goneEnd = 0;
    for (let gone = chunks[0]; gone && gone.endOffset <= offset; gone = chunks[++goneCount]) {
      this.account(gone, -1);
      this.host.budget.chunkGone();
      goneEnd = gone.endOffset;
      this.host.memory.release(gone);
    }
    if (goneCount === 1) chunks.shift();
    else chunks.splice(0, goneCount);
    const chunk = chunks[0];
    if (!chunk) this.last = undefined;
    if (!chunk || goneEnd === offset) return;
    this.sizeBytes -= chunk.liveBytes;
    chunk.first = chunk.indexAfter(offset);
    this.sizeBytes += chunk.liveBytes;
  }

  /** Chunks grow with the log, so that a small topic wastes little and a busy one allocates seldom. */
  private addChunk(minBytes: number): Chunk {
    const { budget, memory } = this.host;
    const maxBytes = budget.limitBytes / MIN_CHUNKS_PER_BUDGET;
    const roomyBytes = this.last ? Math.min(maxBytes, Math.max(MIN_CHUNK_BYTES, this.sizeBytes)) : 0;
    const capacityBytes =
      roomyBytes >= SLAB_BYTES && minBytes <= SLAB_BYTES / 4
        ? SLAB_BYTES
        : minBytes * Math.max(1, Math.floor(Math.min(roomyBytes, MAX_CUT_BYTES) / minBytes));
    const chunk = new Chunk(budget.newChunkId(this), capacityBytes, memory);
    this.chunks.push(chunk);
    this.last = chunk;
    this.account(chunk, 1);
    return chunk;
  }

  private replace(at: number, next: Chunk | undefined): void {
    const [previous] = next ? this.chunks.splice(at, 1, next) : this.chunks.splice(at, 1);
    this.last = this.chunks.at(-1);
    this.account(previous as Chunk, -1);
    this.host.memory.release(previous as Chunk);
    if (next) this.account(next, 1);
    else this.host.budget.chunkGone();
  }

  private account(chunk: Chunk, sign: 1 | -1): void {
    this.sizeBytes += sign * chunk.liveBytes;
    this.costBytes += sign * chunk.costBytes;
    this.host.budget.usedBytes += sign * chunk.costBytes;
  }

  private chunkIndexAfter(offset: number): number {
    return this.firstChunkWhere((chunk) => chunk.endOffset > offset);
  }

  private firstChunkWhere(test: (chunk: Chunk) => boolean): number {
    return firstIndexWhere(this.chunks.length, (index) => test(this.chunks[index] as Chunk));
  }
}
