import { copyBytes } from "../common/copy-bytes";
import { BrokerError } from "../common/errors";
import { BATCH_HEADER_BYTES, sealBatch, writeNewHeader } from "./batch-header";
import type { NewRecord, RecordHeader } from "./record";
import { varintSize, writeVarint } from "./varint";

const FIRST_DRAFT_BYTES = 1024;
/** Holds the largest batch that a protocol packs of several messages. */
const MAX_SPARE_DRAFT_BYTES = 257 * 1024;
const MAX_SPARE_BYTES = 4 * 1024 * 1024;
/** Room for the varints around a field, or at the start of a record. */
const SLACK_BYTES = 24;
const LARGE_VALUE_BYTES = 8 * 1024;
const MAX_LENGTH_BYTES = 5;
const NO_DRAFT: Buffer = Buffer.alloc(0);

const spareDrafts: Buffer[] = [];
let spareBytes = 0;

/**
 * Writes a batch in place, with no object for a record. A record is `begin`, its fields and `end`. The fields are
 * the key, the value, and then a name and a value for each header.
 *
 * The batch grows in a draft. All builders of a thread share the drafts, so an empty one holds no memory. `seal`
 * copies the batch out, to one of Node's shared slabs if it is small, or gives a large draft away as it is.
 */
export class BatchBuilder {
  /** Of the records that have ended. */
  count = 0;
  /** The draft. Any call may replace it, or move the open record within it. */
  bytes = NO_DRAFT;

  private at = BATCH_HEADER_BYTES;
  private recordStart = BATCH_HEADER_BYTES;
  /** What is left free for the open record's length: as much as the last one's took. */
  private prefixBytes = 1;
  private fieldCount = 0;
  private headerCountAt = 0;
  private timestamp = 0;
  private baseTimestamp = 0;
  private maxTimestamp = 0;

  /** Of the batch, if it were sealed now. */
  get sizeBytes(): number {
    return this.recordStart;
  }

  /** A record that was begun and not ended is dropped, here and by `seal`. For `attributes`, see writer.ts. */
  begin(timestamp: number, attributes = 0): void {
    this.at = this.recordStart;
    this.makeRoom(0);
    if (this.count === 0) this.baseTimestamp = this.maxTimestamp = timestamp;
    this.timestamp = timestamp;
    this.fieldCount = 0;
    const { bytes } = this;
    const attributesAt = this.at + this.prefixBytes;
    bytes[attributesAt] = attributes;
    const offsetAt = writeVarint(bytes, attributesAt + 1, timestamp - this.baseTimestamp);
    this.at = writeVarint(bytes, offsetAt, this.count);
  }

  field(source: Buffer | null, start = 0, end = source?.length ?? 0): void {
    const at = this.reserveField(source ? end - start : -1);
    if (source) copyBytes(source, start, end, this.bytes, at);
  }

  /** As UTF-8. A name that is used often is cheaper as a Buffer. */
  textField(text: string): void {
    const at = this.reserveField(Buffer.byteLength(text));
    this.bytes.write(text, at);
  }

  /** Returns where in `bytes` the caller must write the field, before its next call. A length of -1 is null. */
  reserveField(length: number): number {
    this.makeRoom(length);
    if (length >= LARGE_VALUE_BYTES && this.fieldCount === 1) this.fitPrefixTo(length);
    const start = writeVarint(this.bytes, this.at, length);
    this.at = length > 0 ? start + length : start;
    if (++this.fieldCount === 2) this.headerCountAt = this.at++;
    return start;
  }

  /** Headers that are in a record's encoding already, in the first `length` bytes of `source`. */
  encodedHeaders(source: Buffer, length: number, count: number): void {
    this.makeRoom(length);
    copyBytes(source, 0, length, this.bytes, this.at);
    this.at += length;
    this.fieldCount += 2 * count;
  }

  end(): void {
    const headerCount = this.fieldCount / 2 - 1;
    if (headerCount < 0 || this.fieldCount % 2 !== 0) throw new Error("A record's fields come in pairs");
    this.fillGap(this.headerCountAt, 1, headerCount);
    const length = this.at - this.recordStart - this.prefixBytes;
    this.prefixBytes = this.fillGap(this.recordStart, this.prefixBytes, length);
    this.recordStart = this.at;
    this.fieldCount = 0;
    this.count++;
    if (this.timestamp > this.maxTimestamp) this.maxTimestamp = this.timestamp;
  }

  /** A whole record, for one that is an object already. */
  add({ timestamp, key, value, headers }: NewRecord, attributes = 0, more?: EncodedHeaders): void {
    this.begin(timestamp, attributes);
    this.field(key);
    this.field(value);
    for (const header of headers) {
      if (header.binaryKey) this.field(header.binaryKey);
      else this.textField(header.key);
      this.field(header.value);
    }
    if (more) this.encodedHeaders(more.bytes, more.bytes.length, more.count);
    this.end();
  }

  /** The batch, at base offset 0 and with no producer. It is the caller's, and the builder is empty again. */
  seal(): Buffer {
    if (this.count === 0) throw new BrokerError("INVALID_RECORD", "A batch needs at least one record");
    const { bytes, recordStart: size } = this;
    writeNewHeader(bytes, this.count, this.baseTimestamp, this.maxTimestamp);
    const batch = bytes.length > MAX_SPARE_DRAFT_BYTES ? bytes.subarray(0, size) : copyOf(bytes, size);
    this.clear();
    return sealBatch(batch);
  }

  /** Drops all records. */
  clear(): void {
    release(this.bytes);
    this.bytes = NO_DRAFT;
    this.at = this.recordStart = BATCH_HEADER_BYTES;
    this.count = this.fieldCount = 0;
  }

  /** Before a large value, which `end` would otherwise have to move. */
  private fitPrefixTo(valueBytes: number): void {
    this.prefixBytes = this.fillGap(this.recordStart, this.prefixBytes, valueBytes);
  }

  /** Writes a varint where `gapBytes` were left for it, and returns its size. */
  private fillGap(gapAt: number, gapBytes: number, value: number): number {
    const size = varintSize(value);
    if (size !== gapBytes) {
      this.bytes.copyWithin(gapAt + size, gapAt + gapBytes, this.at);
      this.at += size - gapBytes;
    }
    writeVarint(this.bytes, gapAt, value);
    return size;
  }

  private makeRoom(length: number): void {
    const neededBytes = this.at + length + SLACK_BYTES;
    if (neededBytes > this.bytes.length) this.grow(neededBytes);
  }

  private grow(neededBytes: number): void {
    const old = this.bytes;
    const wantedBytes = Math.max(2 * old.length, neededBytes + FIRST_DRAFT_BYTES);
    const isLarge = neededBytes > MAX_SPARE_DRAFT_BYTES;
    this.bytes = isLarge ? Buffer.allocUnsafeSlow(wantedBytes) : takeDraft(neededBytes, wantedBytes);
    if (old !== NO_DRAFT) old.copy(this.bytes, 0, 0, this.at);
    // An outgrown draft is otherwise dropped, so that the spares come to fit the batches.
    if (isLarge) release(old);
  }
}

export interface EncodedHeaders {
  readonly bytes: Buffer;
  readonly count: number;
}

export function encodeHeaders(headers: readonly RecordHeader[]): EncodedHeaders {
  const fields = headers.flatMap(({ key, binaryKey, value }) => [binaryKey ?? Buffer.from(key), value]);
  const bytes = Buffer.allocUnsafe(
    fields.reduce((sum, field) => sum + (field?.length ?? 0) + MAX_LENGTH_BYTES, 0),
  );
  let at = 0;
  for (const field of fields) {
    at = writeVarint(bytes, at, field?.length ?? -1);
    at += field?.copy(bytes, at) ?? 0;
  }
  return { bytes: bytes.subarray(0, at), count: headers.length };
}

function copyOf(draft: Buffer, size: number): Buffer {
  const copy = Buffer.allocUnsafe(size);
  draft.copy(copy, 0, 0, size);
  return copy;
}

function takeDraft(neededBytes: number, wantedBytes: number): Buffer {
  const spare = spareDrafts.pop() ?? NO_DRAFT;
  spareBytes -= spare.length;
  if (spare.length >= neededBytes) return spare;
  return Buffer.allocUnsafeSlow(Math.min(MAX_SPARE_DRAFT_BYTES, wantedBytes));
}

function release(draft: Buffer): void {
  if (draft === NO_DRAFT || draft.length > MAX_SPARE_DRAFT_BYTES) return;
  if (spareBytes + draft.length > MAX_SPARE_BYTES) return;
  spareDrafts.push(draft);
  spareBytes += draft.length;
}
