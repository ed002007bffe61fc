import { firstIndexWhere } from "../../common/search";
import {
  baseOffsetOf,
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
import { returnMemory, takeMemory } from "./chunk-memory";

/** What a chunk's objects take on the heap. */
const CHUNK_OVERHEAD_BYTES = 448;
/** Each batch has a row, and they run backward from the chunk's end: int32 position, int64 appendedAt, int64 timeCeiling. */
export const ROW_BYTES = 20;
const ROW = { appendedAt: 4, timeCeiling: 12 } as const;

/** Batches of one log, back to back. Bytes once written never change, so readers share them. */
export class Chunk {
  /** Batches before this one have been dropped. */
  first = 0;
  length = 0;
  count = 0;
  endOffset = 0;
  /** Known without a look at `bytes`, which among many logs is a cache miss. */
  readonly capacityBytes: number;
  private readonly bytes: Buffer;
  private isShared = false;

  constructor(
    readonly id: number,
    capacityBytes: number,
    memory = takeMemory(capacityBytes),
  ) {
    this.bytes = memory;
    this.capacityBytes = this.bytes.length;
  }

  get costBytes(): number {
    return CHUNK_OVERHEAD_BYTES + this.capacityBytes;
  }
  get liveBytes(): number {
    return this.length - this.positionOf(this.first);
  }

  hasRoomFor(batch: Buffer): boolean {
    return this.length + batch.length <= this.rowAt(this.count);
  }

  push(batch: Buffer, baseOffset: number, epoch: number, appendedAt: number, timeCeiling: number): void {
    const { bytes, length: position } = this;
    const row = this.rowAt(this.count++);
    bytes.set(batch, position);
    placeBatch(bytes, position, baseOffset, epoch);
    writeInt32(bytes, row, position);
    writeInt64(bytes, row + ROW.appendedAt, appendedAt);
    writeInt64(bytes, row + ROW.timeCeiling, timeCeiling);
    this.length += batch.length;
    this.endOffset = baseOffset + offsetCountOf(batch);
  }

  /** The chunk has left its log. Its memory serves another, unless a reader may still have a view of it. */
  release(): void {
    if (!this.isShared) returnMemory(this.bytes, this.capacityBytes);
  }

  /** For `count`, where the batches end. */
  positionOf(index: number): number {
    if (index >= this.count) return this.length;
    return index === 0 ? 0 : readInt32(this.bytes, this.rowAt(index));
  }

  baseOffsetAt(index: number): number {
    return baseOffsetOf(this.bytes, this.positionOf(index));
  }

  /** The first live batch that ends after `offset`, or `count`. */
  indexAfter(offset: number): number {
    const ends = (index: number): boolean => endOffsetOf(this.bytes, this.positionOf(index)) > offset;
    return Math.max(this.first, firstIndexWhere(this.count, ends));
  }

  /** A view of the batches from `first` to before `end`. */
  batches(first: number, end: number): Buffer {
    this.isShared = true;
    return this.bytes.subarray(this.positionOf(first), this.positionOf(end));
  }

  entry(index: number): IndexEntry {
    const position = this.positionOf(index);
    return {
      baseOffset: baseOffsetOf(this.bytes, position),
      endOffset: endOffsetOf(this.bytes, position),
      segmentId: this.id,
      position,
      sizeBytes: batchSize(this.bytes, position),
      appendedAt: readInt64(this.bytes, this.rowAt(index) + ROW.appendedAt),
      timeCeiling: readInt64(this.bytes, this.rowAt(index) + ROW.timeCeiling),
    };
  }

  /** A chunk of the same age whose live batches are `batches`; one that is `undefined` is left out. */
  withBatches(batches: readonly (Buffer | undefined)[]): Chunk | undefined {
    const sizeBytes = batches.reduce((sum, batch) => sum + (batch ? batch.length + ROW_BYTES : 0), 0);
    if (sizeBytes === 0) return undefined;
    const chunk = new Chunk(this.id, sizeBytes);
    batches.forEach((batch, index) => {
      const { appendedAt, timeCeiling } = this.entry(this.first + index);
      if (batch) chunk.push(batch, baseOffsetOf(batch), leaderEpochOf(batch), appendedAt, timeCeiling);
    });
    return chunk;
  }

  liveBatches(end = this.count): Buffer[] {
    return Array.from({ length: end - this.first }, (_, index) =>
      this.batches(this.first + index, this.first + index + 1),
    );
  }

  private rowAt(index: number): number {
    return this.capacityBytes - (index + 1) * ROW_BYTES;
  }
}
