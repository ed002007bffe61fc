import { BrokerError, hasCode, messageOf } from "../../common/errors";
import type { Pacer } from "../../common/pacer";
import { baseOffsetOf, endOffsetOf } from "../../records/batch-header";
import { RecordCursor, recordAt, recordBytesOf } from "../../records/read-records";
import type { StoredRecord } from "../../records/record";
import type { OffsetRange } from "../../storage/key-index/offset-range";
import type { RecordFilter } from "./record-filter";

/** About what a message's view takes on the heap, beside its text. */
const VIEW_OVERHEAD_BYTES = 200;
const HEADER_OVERHEAD_BYTES = 64;
const RECORDS_PER_CLOCK_CHECK = 256;

export interface Match {
  readonly offset: number;
  readonly timestamp: number;
  /** Where the record lies in the batch's decompressed bytes. */
  readonly position: number;
  readonly sizeBytes: number;
  /** An estimate of what its view takes, in memory and in a response. */
  readonly weightBytes: number;
}

export interface MatchRequest {
  readonly filter: RecordFilter;
  readonly maxValueBytes: number;
  readonly pacer: Pacer;
}

/** The records of one batch that a filter wants, in offset order. */
export class BatchMatches {
  readonly matches: Match[] = [];
  /** The batch's offsets from its first undecodable record on. Compressed records are stored unchecked. */
  unreadable: (OffsetRange & { reason: string }) | undefined;
  private recordBytes: Buffer = Buffer.alloc(0);
  private decodedEnd: number;

  private constructor(private readonly batch: Buffer) {
    this.decodedEnd = baseOffsetOf(batch);
  }

  /** Looks at the offsets in `range`, and stops early once the matches outweigh `maxWeightBytes`. */
  static async find(
    batch: Buffer,
    range: OffsetRange,
    maxWeightBytes: number,
    request: MatchRequest,
  ): Promise<BatchMatches> {
    const found = new BatchMatches(batch);
    try {
      await found.collect(range, maxWeightBytes, request);
    } catch (error) {
      if (!hasCode(error, "CORRUPT_BATCH")) throw error;
      const start = Math.max(found.decodedEnd, range.start);
      const end = Math.min(endOffsetOf(batch), range.end);
      if (start < end) found.unreadable = { start, end, reason: messageOf(error) };
    }
    return found;
  }

  get expandedBytes(): number {
    return Math.max(0, this.recordBytes.length - this.batch.length);
  }

  record({ position, sizeBytes }: Match): StoredRecord {
    const cursor = new RecordCursor(this.batch, this.recordBytes.subarray(position, position + sizeBytes));
    cursor.next();
    return recordAt(cursor);
  }

  private async collect(range: OffsetRange, maxWeightBytes: number, request: MatchRequest): Promise<void> {
    const { filter, maxValueBytes, pacer } = request;
    this.recordBytes = await recordBytesOf(this.batch);
    if (!filter.mayMatchIn(this.recordBytes)) return;
    const cursor = new RecordCursor(this.batch, this.recordBytes);
    const batchEnd = endOffsetOf(this.batch);
    let totalBytes = 0;
    for (let count = 1; totalBytes <= maxWeightBytes && cursor.next(); count++) {
      const { offset, timestamp, recordStart: position } = cursor;
      if (offset < this.decodedEnd || offset >= batchEnd) {
        throw new BrokerError("CORRUPT_BATCH", "The offsets of the batch's records are out of order");
      }
      if (offset >= range.end) return;
      if (offset >= range.start && filter.matches(cursor)) {
        const sizeBytes = cursor.recordEnd - position;
        const cutBytes = Math.max(0, cursor.valueLength - maxValueBytes);
        const overheadBytes = VIEW_OVERHEAD_BYTES + cursor.headerCount * HEADER_OVERHEAD_BYTES;
        const weightBytes = sizeBytes - cutBytes + overheadBytes;
        this.matches.push({ offset, timestamp, position, sizeBytes, weightBytes });
        totalBytes += weightBytes;
      }
      this.decodedEnd = offset + 1;
      if (count % RECORDS_PER_CLOCK_CHECK === 0 && pacer.due) await pacer.rest();
    }
  }
}
