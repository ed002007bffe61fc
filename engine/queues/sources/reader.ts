import { baseOffsetOf } from "../../records/batch-header";
import { RecordCursor } from "../../records/record-cursor";
import type { OpenBatch, Stretch } from "./log-access";
import type { Source } from "./source";

/** Reads grow while they are used up, so that thousands of slow readers hold little and a fast one asks seldom. */
const FIRST_READ_BYTES = 16 * 1024;
const MAX_READ_BYTES = 1024 * 1024;

/** Walks a source's records without waiting. When it must fetch, it wakes the source's owner afterwards. */
export class Reader {
  private cursor: RecordCursor | undefined;
  private shift = 0;
  private batchEnd = 0;
  private stretch: Stretch | undefined;
  private batchIndex = 0;
  private readBytes = FIRST_READ_BYTES;
  private isFetching = false;

  /** `offset` is where the next record is looked for. It may be raised from outside. */
  constructor(
    private readonly source: Source,
    public offset: number,
  ) {}

  /** A cursor on the next record below `limit`. With none, `offset` has reached `limit` unless a fetch is under way. */
  step(limit: number): RecordCursor | undefined {
    while (this.offset < limit) {
      const { cursor } = this;
      if (!cursor) {
        if (!this.openNext()) return undefined;
      } else if (this.offset >= this.batchEnd || !cursor.next()) {
        this.cursor = undefined;
        this.offset = Math.max(this.offset, Math.min(limit, this.batchEnd));
        if (this.offset < this.batchEnd) this.rewind(this.offset);
      } else {
        cursor.offset += this.shift;
        if (cursor.offset >= limit) this.rewind(limit);
        else if (cursor.offset >= this.offset) {
          this.offset = cursor.offset + 1;
          return cursor;
        }
      }
    }
    return undefined;
  }

  /** Goes to any offset, and lets go of all that it has read. */
  rewind(offset: number): void {
    this.offset = offset;
    this.cursor = this.stretch = undefined;
    this.readBytes = FIRST_READ_BYTES;
  }

  private openNext(): boolean {
    const { stretch } = this;
    if (stretch) {
      const batch = stretch.batches[this.batchIndex++];
      if (batch) return this.open(batch);
      this.stretch = undefined;
      this.offset = Math.max(this.offset, Math.min(stretch.endOffset, this.source.endOffset));
      return true;
    }
    const hot = this.source.hot.holding(this.offset);
    if (hot) return this.open(hot);
    const gap = this.source.gaps.find(([from, to]) => from <= this.offset && this.offset < to);
    if (gap) {
      this.offset = Math.min(gap[1], this.source.endOffset);
      return true;
    }
    if (!this.isFetching) void this.fetch();
    return false;
  }

  private open({ batch, recordBytes, baseOffset, endOffset }: OpenBatch): true {
    this.cursor = new RecordCursor(batch, recordBytes);
    this.shift = baseOffset - baseOffsetOf(batch);
    this.batchEnd = endOffset;
    return true;
  }

  private async fetch(): Promise<void> {
    const { offset, source } = this;
    this.isFetching = true;
    const stretch = await source.tryRead(offset, this.readBytes);
    this.isFetching = false;
    if (stretch && this.offset >= offset && !this.cursor) {
      this.stretch = stretch;
      this.batchIndex = 0;
      this.readBytes = Math.min(MAX_READ_BYTES, 2 * this.readBytes);
    }
    source.wake();
  }
}

/** The records of a stretch, for work off the hot path. */
export function* recordsIn({ batches }: Stretch): Generator<RecordCursor> {
  for (const { batch, recordBytes } of batches) {
    for (const cursor = new RecordCursor(batch, recordBytes); cursor.next(); ) yield cursor;
  }
}
