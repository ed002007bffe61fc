import { BrokerError } from "../common/errors";
import {
  BATCH,
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  hasAppendTime,
  maxTimestampOf,
  readInt64,
  recordCountOf,
} from "./batch-header";
import { COMPRESSION_MASK } from "./compression";

const MAX_VARINT_SCALE = 2 ** 62;
const NO_RECORDS = Buffer.alloc(BATCH_HEADER_BYTES);

/**
 * Walks a batch's records with no allocation: `while (cursor.next())`, and within that
 * `while (cursor.nextHeader())`. Positions point into `bytes`, and a length of -1 is null.
 * Malformed records throw CORRUPT_BATCH.
 */
export class RecordCursor {
  bytes: Buffer;
  offset = 0;
  timestamp = 0;
  /** See writer.ts. */
  attributes = 0;
  /** The whole record, with its length prefix. */
  recordStart = 0;
  recordEnd = 0;
  keyStart = 0;
  keyLength = -1;
  valueStart = 0;
  valueLength = -1;
  headerCount = 0;
  headerKeyStart = 0;
  headerKeyLength = 0;
  headerValueStart = 0;
  headerValueLength = -1;

  private readonly baseOffset: number;
  private readonly baseTimestamp: number;
  private readonly hasAppendTime: boolean;
  /** Only a Kafka producer compresses, and its records are stored unopened, with whatever attributes it chose. */
  private readonly isCompressed: boolean;
  private recordsLeft: number;
  private headersLeft = 0;
  private at = 0;

  /** For `standOn`. */
  static loose(): RecordCursor {
    return new RecordCursor(NO_RECORDS);
  }

  /** `recordBytes` is `await recordBytesOf(batch)`. An uncompressed batch needs none, and is read in place. */
  constructor(batch: Buffer, recordBytes?: Buffer) {
    this.bytes = recordBytes ?? batch;
    this.recordEnd = recordBytes ? 0 : BATCH_HEADER_BYTES;
    this.baseOffset = baseOffsetOf(batch);
    this.hasAppendTime = hasAppendTime(batch);
    this.isCompressed = ((batch[BATCH.attributes + 1] as number) & COMPRESSION_MASK) !== 0;
    this.baseTimestamp = this.hasAppendTime ? maxTimestampOf(batch) : readInt64(batch, BATCH.baseTimestamp);
    this.recordsLeft = recordCountOf(batch);
  }

  next(): boolean {
    const end = this.bytes.length;
    if (this.recordsLeft <= 0) {
      if (this.recordEnd !== end) throw malformed("bytes follow the last record");
      return false;
    }
    this.recordsLeft--;
    this.recordStart = this.at = this.recordEnd;
    const length = this.varint();
    this.recordEnd = this.at + length;
    if (length < 0 || this.recordEnd > end) throw malformed("a record runs past the end of the batch");
    this.attributes = this.bytes[this.at++] as number;
    if (this.attributes !== 0 && this.isCompressed) this.clearAttributes();
    const timestampDelta = this.varint();
    this.timestamp = this.hasAppendTime ? this.baseTimestamp : this.baseTimestamp + timestampDelta;
    this.offset = this.baseOffset + this.varint();
    this.keyLength = this.varint();
    this.keyStart = this.skip(this.keyLength);
    this.valueLength = this.varint();
    this.valueStart = this.skip(this.valueLength);
    this.headerCount = this.headersLeft = this.varint();
    if (this.headerCount < 0) throw malformed("a header count is negative");
    if (this.headerCount === 0) this.expectRecordEnd();
    return true;
  }

  /** In `bytes` too, for whoever stands on the record later. */
  clearAttributes(): void {
    let lengthEnd = this.recordStart;
    while ((this.bytes[lengthEnd++] as number) >= 0x80);
    this.bytes[lengthEnd] = this.attributes = 0;
  }

  /** Stands on one record that an earlier walk found, before its first header. */
  standOn(bytes: Buffer, recordStart: number, offset: number, timestamp: number): this {
    this.bytes = bytes;
    this.recordEnd = recordStart;
    this.recordsLeft = 1;
    this.next();
    this.offset = offset;
    this.timestamp = timestamp;
    return this;
  }

  nextHeader(): boolean {
    if (this.headersLeft === 0) return false;
    this.headerKeyLength = this.varint();
    if (this.headerKeyLength < 0) throw malformed("a header has no key");
    this.headerKeyStart = this.skip(this.headerKeyLength);
    this.headerValueLength = this.varint();
    this.headerValueStart = this.skip(this.headerValueLength);
    if (--this.headersLeft === 0) this.expectRecordEnd();
    return true;
  }

  headerKeyIs(name: Uint8Array): boolean {
    if (name.length !== this.headerKeyLength) return false;
    for (let i = 0; i < name.length; i++) if (name[i] !== this.bytes[this.headerKeyStart + i]) return false;
    return true;
  }

  /** This and the three below allocate: a view of `bytes`, or a string. */
  key(): Buffer | null {
    return this.view(this.keyStart, this.keyLength);
  }

  value(): Buffer | null {
    return this.view(this.valueStart, this.valueLength);
  }

  headerKey(): string {
    return this.bytes.toString("utf8", this.headerKeyStart, this.headerKeyStart + this.headerKeyLength);
  }

  headerValue(): Buffer | null {
    return this.view(this.headerValueStart, this.headerValueLength);
  }

  private view(start: number, length: number): Buffer | null {
    return length < 0 ? null : this.bytes.subarray(start, start + length);
  }

  /** Steps over a field and returns where it starts. */
  private skip(length: number): number {
    const start = this.at;
    if (length === -1) return start;
    if (length < 0 || start + length > this.recordEnd) throw malformed("a field runs past its record");
    this.at = start + length;
    return start;
  }

  private expectRecordEnd(): void {
    if (this.at !== this.recordEnd) throw malformed("a record's length disagrees with its fields");
  }

  /** One and two bytes cover nearly every field, and keep this small enough to be inlined. */
  private varint(): number {
    const first = this.bytes[this.at++] ?? 0x80;
    if (first < 0x80) return (first >> 1) ^ -(first & 1);
    const second = this.bytes[this.at] ?? 0x80;
    if (second >= 0x80) return this.longVarint(first);
    this.at++;
    return (((first & 0x7f) >> 1) | (second << 6)) ^ -(first & 1);
  }

  private longVarint(first: number): number {
    let magnitude = (first & 0x7f) >> 1;
    for (let scale = 0x40; scale <= MAX_VARINT_SCALE; scale *= 0x80) {
      const byte = this.bytes[this.at++];
      if (byte === undefined) throw malformed("the records are cut short");
      magnitude += (byte & 0x7f) * scale;
      if (byte < 0x80) return first & 1 ? -magnitude - 1 : magnitude;
    }
    throw malformed("a varint is too long");
  }
}

function malformed(reason: string): BrokerError {
  return new BrokerError("CORRUPT_BATCH", `The batch's records are malformed: ${reason}`);
}
