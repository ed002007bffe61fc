import { firstIndexWhere } from "../../../common/search";
import type { EngineName } from "../../../storage/types";

export interface StoredBatch {
  readonly baseOffset: number;
  readonly endOffset: number;
  readonly epoch: number;
  /** No two batches that producers make have the same. It travels as the batch's timestamp. */
  readonly value: number;
  readonly engine: EngineName;
  readonly appendedAt: number;
  readonly bytes: Buffer;
  isDamaged: boolean;
}

/** What one log holds: as a process sees it, or as a restart would find it. */
export class LogImage {
  endOffset: number;

  constructor(
    readonly engine: EngineName,
    public startOffset: number,
    public batches: StoredBatch[] = [],
  ) {
    this.endOffset = startOffset;
  }

  copy(): LogImage {
    return Object.assign(new LogImage(this.engine, this.startOffset, [...this.batches]), {
      endOffset: this.endOffset,
    });
  }

  /** Of the first batch that ends after `offset`. */
  indexAfter(offset: number): number {
    return firstIndexWhere(this.batches.length, (at) => (this.batches[at] as StoredBatch).endOffset > offset);
  }

  append(batch: StoredBatch): void {
    this.batches.push(batch);
    this.endOffset = batch.endOffset;
  }

  truncate(offset: number): void {
    this.batches.length = this.indexAfter(offset);
    this.endOffset = offset;
  }

  dropHead(offset: number): void {
    this.batches.splice(0, this.indexAfter(offset));
    this.startOffset = Math.max(this.startOffset, offset);
    this.endOffset = Math.max(this.endOffset, offset);
  }

  release(gone: StoredBatch): void {
    this.batches = this.batches.filter((batch) => batch !== gone);
  }
}
