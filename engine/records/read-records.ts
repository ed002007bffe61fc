import { isUtf8 } from "node:buffer";
import { BrokerError, hasCode } from "../common/errors";
import { BATCH_HEADER_BYTES, baseOffsetOf, endOffsetOf } from "./batch-header";
import { compressionOf, decompress } from "./compression";
import type { RecordHeader, StoredRecord } from "./record";
import { RecordCursor } from "./record-cursor";

export { RecordCursor };

export const isCompressed = (bytes: Buffer, at = 0): boolean => compressionOf(bytes, at) !== "none";

/** What follows the batch's header, decompressed. */
export async function recordBytesOf(batch: Buffer): Promise<Buffer> {
  return decompress(compressionOf(batch), batch.subarray(BATCH_HEADER_BYTES));
}

/** The same, or why they cannot be read. A producer's compressed records are stored unopened, so this checks them. */
export async function checkedRecordBytesOf(batch: Buffer): Promise<Buffer | BrokerError> {
  try {
    const recordBytes = await recordBytesOf(batch);
    const endOffset = endOffsetOf(batch);
    const cursor = new RecordCursor(batch, recordBytes);
    for (let lowest = baseOffsetOf(batch); cursor.next(); lowest = cursor.offset + 1) {
      if (cursor.offset < lowest || cursor.offset >= endOffset)
        return new BrokerError("CORRUPT_BATCH", "The offsets of the batch's records are out of order");
      while (cursor.nextHeader());
    }
    return recordBytes;
  } catch (error) {
    if (hasCode(error, "CORRUPT_BATCH")) return error as BrokerError;
    throw error;
  }
}

/** For any batch. `new RecordCursor(batch)` does the same at once for one that is not compressed. */
export async function cursorOver(batch: Buffer): Promise<RecordCursor> {
  return new RecordCursor(batch, await recordBytesOf(batch));
}

/** Undefined for a compressed batch that cannot be read to its end. */
export async function readableCursorOver(batch: Buffer): Promise<RecordCursor | undefined> {
  const recordBytes = isCompressed(batch) ? await checkedRecordBytesOf(batch) : undefined;
  return recordBytes instanceof Error ? undefined : new RecordCursor(batch, recordBytes);
}

/** The record that the cursor stands on, before any call of `nextHeader`. Its buffers are views. */
export function recordAt(cursor: RecordCursor): StoredRecord {
  const headers: RecordHeader[] = [];
  while (cursor.nextHeader()) headers.push(headerAt(cursor));
  return {
    offset: cursor.offset,
    timestamp: cursor.timestamp,
    key: cursor.key(),
    value: cursor.value(),
    headers,
  };
}

function headerAt(cursor: RecordCursor): RecordHeader {
  const key = cursor.headerKey();
  const value = cursor.headerValue();
  if (!key.includes("\uFFFD")) return { key, value };
  const { bytes, headerKeyStart, headerKeyLength } = cursor;
  const binaryKey = bytes.subarray(headerKeyStart, headerKeyStart + headerKeyLength);
  return isUtf8(binaryKey) ? { key, value } : { key, binaryKey, value };
}

export async function recordsOf(batch: Buffer): Promise<StoredRecord[]> {
  const cursor = await cursorOver(batch);
  const records: StoredRecord[] = [];
  while (cursor.next()) records.push(recordAt(cursor));
  return records;
}
