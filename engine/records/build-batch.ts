import { BrokerError } from "../common/errors";
import { BATCH, BATCH_HEADER_BYTES, sealBatch, writeInt64 } from "./batch-header";
import {
  COMPRESSION_MASK,
  COMPRESSIONS,
  type Compression,
  compress,
  compressionOf,
  compressSync,
} from "./compression";
import { cursorOver } from "./read-records";
import type { NewRecord, StoredRecord } from "./record";
import { varintSize, writeVarint } from "./varint";

export interface BatchOptions {
  readonly compression?: Compression;
  readonly producerId?: number;
  readonly producerEpoch?: number;
  readonly baseSequence?: number;
}

/** A batch at base offset 0, as a producer would send it. */
export function buildBatch(records: readonly NewRecord[], options: BatchOptions = {}): Buffer {
  const { compression = "none", producerId = -1, producerEpoch = -1, baseSequence = -1 } = options;
  const baseTimestamp = records[0]?.timestamp;
  if (baseTimestamp === undefined)
    throw new BrokerError("INVALID_RECORD", "A batch needs at least one record");

  let size = BATCH_HEADER_BYTES;
  let maxTimestamp = baseTimestamp;
  records.forEach((record, index) => {
    size += prefixedSize(recordSize(record, index, baseTimestamp));
    maxTimestamp = Math.max(maxTimestamp, record.timestamp);
  });

  const batch = Buffer.allocUnsafe(size);
  writeInt64(batch, BATCH.baseOffset, 0);
  batch.writeInt32BE(-1, BATCH.leaderEpoch);
  batch[BATCH.magic] = 2;
  batch.writeInt16BE(COMPRESSIONS.indexOf(compression), BATCH.attributes);
  batch.writeInt32BE(records.length - 1, BATCH.lastOffsetDelta);
  writeInt64(batch, BATCH.baseTimestamp, baseTimestamp);
  writeInt64(batch, BATCH.maxTimestamp, maxTimestamp);
  writeInt64(batch, BATCH.producerId, producerId);
  batch.writeInt16BE(producerEpoch, BATCH.producerEpoch);
  batch.writeInt32BE(baseSequence, BATCH.baseSequence);
  batch.writeInt32BE(records.length, BATCH.recordCount);
  records.reduce(
    (at, record, index) => writeRecord(batch, at, record, index, baseTimestamp),
    BATCH_HEADER_BYTES,
  );

  if (compression === "none") return sealBatch(batch);
  return sealBatch(withRecordBytes(batch, compressSync(compression, batch.subarray(BATCH_HEADER_BYTES))));
}

/**
 * `original` with only the records at the offsets of `kept`, each copied byte for byte. The header keeps its
 * offsets, timestamps, producer and codec, so consumers and idempotence see the same batch.
 */
export async function rebuildBatch(
  original: Buffer,
  kept: readonly Pick<StoredRecord, "offset">[],
): Promise<Buffer> {
  const keptOffsets = new Set(kept.map((record) => record.offset));
  const cursor = await cursorOver(original);
  const parts: Buffer[] = [];
  while (cursor.next()) {
    if (keptOffsets.has(cursor.offset))
      parts.push(cursor.bytes.subarray(cursor.recordStart, cursor.recordEnd));
  }
  // Clients expect a batch with no records to be a bare header.
  const compression = parts.length === 0 ? "none" : compressionOf(original);
  const batch = withRecordBytes(original, await compress(compression, Buffer.concat(parts)));
  const otherAttributes = original.readInt16BE(BATCH.attributes) & ~COMPRESSION_MASK;
  batch.writeInt16BE(otherAttributes | COMPRESSIONS.indexOf(compression), BATCH.attributes);
  batch.writeInt32BE(parts.length, BATCH.recordCount);
  return sealBatch(batch);
}

function withRecordBytes(batch: Buffer, recordBytes: Buffer): Buffer {
  return Buffer.concat([batch.subarray(0, BATCH_HEADER_BYTES), recordBytes]);
}

const prefixedSize = (length: number): number => varintSize(length) + length;
const fieldSize = (field: Buffer | null): number => (field ? prefixedSize(field.length) : 1);

function recordSize(record: NewRecord, offsetDelta: number, baseTimestamp: number): number {
  let size = 1 + varintSize(record.timestamp - baseTimestamp) + varintSize(offsetDelta);
  size += fieldSize(record.key) + fieldSize(record.value) + varintSize(record.headers.length);
  for (const header of record.headers)
    size += prefixedSize(Buffer.byteLength(header.key)) + fieldSize(header.value);
  return size;
}

function writeField(batch: Buffer, start: number, field: Buffer | null): number {
  const at = writeVarint(batch, start, field ? field.length : -1);
  if (!field) return at;
  batch.set(field, at);
  return at + field.length;
}

function writeRecord(
  batch: Buffer,
  start: number,
  record: NewRecord,
  offsetDelta: number,
  baseTimestamp: number,
): number {
  let at = writeVarint(batch, start, recordSize(record, offsetDelta, baseTimestamp));
  batch[at++] = 0;
  at = writeVarint(batch, at, record.timestamp - baseTimestamp);
  at = writeVarint(batch, at, offsetDelta);
  at = writeField(batch, at, record.key);
  at = writeField(batch, at, record.value);
  at = writeVarint(batch, at, record.headers.length);
  for (const header of record.headers) {
    at = writeVarint(batch, at, Buffer.byteLength(header.key));
    at = writeField(batch, at + batch.write(header.key, at), header.value);
  }
  return at;
}
