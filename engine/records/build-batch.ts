import { BatchBuilder } from "./batch-builder";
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

export interface BatchOptions {
  readonly compression?: Compression;
  readonly producerId?: number;
  readonly producerEpoch?: number;
  readonly baseSequence?: number;
}

/** A batch at base offset 0 whose records say who wrote them: see writer.ts. */
export function buildBatchAs(attributes: number, records: readonly NewRecord[]): Buffer {
  const builder = new BatchBuilder();
  for (const record of records) builder.add(record, attributes);
  return builder.seal();
}

/** A batch at base offset 0, as a producer would send it. */
export function buildBatch(records: readonly NewRecord[], options?: BatchOptions): Buffer {
  const batch = buildBatchAs(0, records);
  if (!options) return batch;

  const { compression = "none", producerId = -1, producerEpoch = -1, baseSequence = -1 } = options;
  batch.writeInt16BE(COMPRESSIONS.indexOf(compression), BATCH.attributes);
  writeInt64(batch, BATCH.producerId, producerId);
  batch.writeInt16BE(producerEpoch, BATCH.producerEpoch);
  batch.writeInt32BE(baseSequence, BATCH.baseSequence);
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
