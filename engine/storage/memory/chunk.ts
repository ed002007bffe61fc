import { firstIndexWhere } from "../../common/search";
import { baseOffsetOf, batchSize, endOffsetOf } from "../../records/batch-header";
import type { IndexEntry } from "../types";

/** What a chunk's objects, and each batch's numbers, take on the heap. */
const CHUNK_OVERHEAD_BYTES = 640;
export const BATCH_OVERHEAD_BYTES = 32;
const FIELDS = 3;

/** Batches of one log, back to back. Bytes once written never change, so readers share them. */
export class Chunk {
  /** Batches before this one have been dropped. */
  first = 0;
  length = 0;
  readonly bytes: Buffer;
  /** For each batch: position, appendedAt, timeCeiling. */
  private readonly fields: number[] = [];

  constructor(
    readonly id: number,
    capacityBytes: number,
  ) {
    // Outside the shared pool, where a small chunk would keep its neighbours' memory alive.
    this.bytes = Buffer.allocUnsafeSlow(capacityBytes);
  }

  get count(): number {
    return this.fields.length / FIELDS;
  }
  get costBytes(): number {
    return CHUNK_OVERHEAD_BYTES + this.bytes.length + this.count * BATCH_OVERHEAD_BYTES;
  }
  get liveBytes(): number {
    return this.length - this.positionOf(this.first);
  }
  get endOffset(): number {
    return endOffsetOf(this.bytes, this.positionOf(this.count - 1));
  }

  /** Returns where the copy lies. */
  push(batch: Buffer, appendedAt: number, timeCeiling: number): number {
    const position = this.length;
    this.bytes.set(batch, position);
    this.fields.push(position, appendedAt, timeCeiling);
    this.length += batch.length;
    return position;
  }

  /** For `count`, where the batches end. */
  positionOf(index: number): number {
    return this.fields[index * FIELDS] ?? this.length;
  }

  /** The first live batch that ends after `offset`, or `count`. */
  indexAfter(offset: number): number {
    const ends = (index: number): boolean => endOffsetOf(this.bytes, this.positionOf(index)) > offset;
    return Math.max(this.first, firstIndexWhere(this.count, ends));
  }

  batch(index: number): Buffer {
    return this.bytes.subarray(this.positionOf(index), this.positionOf(index + 1));
  }

  entry(index: number): IndexEntry {
    const position = this.positionOf(index);
    return {
      baseOffset: baseOffsetOf(this.bytes, position),
      endOffset: endOffsetOf(this.bytes, position),
      segmentId: this.id,
      position,
      sizeBytes: batchSize(this.bytes, position),
      appendedAt: this.fields[index * FIELDS + 1] as number,
      timeCeiling: this.fields[index * FIELDS + 2] as number,
    };
  }

  /** A chunk of the same age whose live batches are `batches`; one that is `undefined` is left out. */
  withBatches(batches: readonly (Buffer | undefined)[]): Chunk | undefined {
    const sizeBytes = batches.reduce((sum, batch) => sum + (batch?.length ?? 0), 0);
    if (sizeBytes === 0) return undefined;
    const chunk = new Chunk(this.id, sizeBytes);
    batches.forEach((batch, index) => {
      const { appendedAt, timeCeiling } = this.entry(this.first + index);
      if (batch) chunk.push(batch, appendedAt, timeCeiling);
    });
    return chunk;
  }

  liveBatches(end = this.count): Buffer[] {
    return Array.from({ length: end - this.first }, (_, index) => this.batch(this.first + index));
  }
}
