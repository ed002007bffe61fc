import { firstIndexWhere } from "../../common/search";
import {
  baseOffsetOf,
  batchesIn,
  batchSize,
  endOffsetOf,
  leaderEpochOf,
  offsetCountOf,
  placeBatch,
  readInt32,
  readInt64,
  writeInt32,
  writeInt64,
} from "../../records/batch-header";
import type { IndexEntry } from "../types";
import { type ChunkMemory, Plot } from "./chunk-memory";

/** What a chunk's objects take on the heap. */
const CHUNK_OVERHEAD_BYTES = 192;
/** Each batch has a row, and they run backward from the chunk's end: int32 position, int64 appendedAt, int64 timeCeiling. */
export const ROW_BYTES = 20;
const ROW = { appendedAt: 4, timeCeiling: 12 } as const;

/** Batches of one log, back to back. Positions count from the chunk's start. */
export class Chunk extends Plot {
  /** Batches before this one have been dropped. */
  first = 0;
  length = 0;
  count = 0;
  endOffset = 0;

  constructor(
    readonly id: number,
    capacityBytes: number,
    memory: ChunkMemory,
  ) {
    super(capacityBytes);
    memory.assign(this);
  }

  get costBytes(): number {
    return CHUNK_OVERHEAD_BYTES + this.capacityBytes;
  }
  get liveBytes(): number {
    return this.length - this.positionOf(this.first);
  }

  hasRoomFor(batch: Buffer): boolean {
    return this.start + this.length + batch.length <= this.rowAt(this.count);
  }

  push(batch: Buffer, baseOffset: number, epoch: number, appendedAt: number, timeCeiling: number): void {
    const { bytes, start, length: position } = this;
    const row = this.rowAt(this.count++);
    bytes.set(batch, start + position);
    placeBatch(bytes, start + position, baseOffset, epoch);
    writeInt32(bytes, row, position);
    writeInt64(bytes, row + ROW.appendedAt, appendedAt);
    writeInt64(bytes, row + ROW.timeCeiling, timeCeiling);
    this.length += batch.length;
    this.endOffset = baseOffset + offsetCountOf(batch);
  }

  /** For `count`, where the batches end. */
  positionOf(index: number): number {
    if (index >= this.count) return this.length;
    return index === 0 ? 0 : readInt32(this.bytes, this.rowAt(index));
  }

  baseOffsetAt(index: number): number {
    return baseOffsetOf(this.bytes, this.batchAt(index));
  }

  /** The first live batch that ends after `offset`, or `count`. */
  indexAfter(offset: number): number {
    const ends = (index: number): boolean => endOffsetOf(this.bytes, this.batchAt(index)) > offset;
    return Math.max(this.first, firstIndexWhere(this.count, ends));
  }

  /** A view of the batches from `first` to before `end`. If the chunk `isReused`, it must be copied at once. */
  batches(first: number, end: number): Buffer {
    return this.bytes.subarray(this.batchAt(first), this.batchAt(end));
  }

  entry(index: number): IndexEntry {
    const at = this.batchAt(index);
    return {
      baseOffset: baseOffsetOf(this.bytes, at),
      endOffset: endOffsetOf(this.bytes, at),
      segmentId: this.id,
      position: at - this.start,
      sizeBytes: batchSize(this.bytes, at),
      appendedAt: readInt64(this.bytes, this.rowAt(index) + ROW.appendedAt),
      timeCeiling: readInt64(this.bytes, this.rowAt(index) + ROW.timeCeiling),
    };
  }

  /** A chunk of the same age whose live batches are `batches`; one that is `undefined` is left out. */
  withBatches(batches: readonly (Buffer | undefined)[], memory: ChunkMemory): Chunk | undefined {
    const sizeBytes = batches.reduce((sum, batch) => sum + (batch ? batch.length + ROW_BYTES : 0), 0);
    if (sizeBytes === 0) return undefined;
    const chunk = new Chunk(this.id, sizeBytes, memory);
    batches.forEach((batch, index) => {
      const { appendedAt, timeCeiling } = this.entry(this.first + index);
      if (batch) chunk.push(batch, baseOffsetOf(batch), leaderEpochOf(batch), appendedAt, timeCeiling);
    });
    return chunk;
  }

  liveBatches(end = this.count): Buffer[] {
    return [...batchesIn(Buffer.from(this.batches(this.first, end)))];
  }

  /** These two are in `bytes`. */
  private batchAt(index: number): number {
    return this.start + this.positionOf(index);
  }

  private rowAt(index: number): number {
    return this.start + this.capacityBytes - (index + 1) * ROW_BYTES;
  }
}
