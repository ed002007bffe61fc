import { BATCH_HEADER_BYTES } from "./batch-header";
import { compressionOf, decompress } from "./compression";
import type { RecordHeader, StoredRecord } from "./record";
import { RecordCursor } from "./record-cursor";

export { RecordCursor };

export const isCompressed = (bytes: Buffer, at = 0): boolean => compressionOf(bytes, at) !== "none";

/** What follows the batch's header, decompressed. */
export async function recordBytesOf(batch: Buffer): Promise<Buffer> {
  return decompress(compressionOf(batch), batch.subarray(BATCH_HEADER_BYTES));
}

/** For any batch. `new RecordCursor(batch)` does the same at once for one that is not compressed. */
export async function cursorOver(batch: Buffer): Promise<RecordCursor> {
  return new RecordCursor(batch, await recordBytesOf(batch));
}

/** The record that the cursor stands on, before any call of `nextHeader`. Its buffers are views. */
export function recordAt(cursor: RecordCursor): StoredRecord {
  const headers: RecordHeader[] = [];
  while (cursor.nextHeader()) headers.push({ key: cursor.headerKey(), value: cursor.headerValue() });
  return {
    offset: cursor.offset,
    timestamp: cursor.timestamp,
    key: cursor.key(),
    value: cursor.value(),
    headers,
  };
}

export async function recordsOf(batch: Buffer): Promise<StoredRecord[]> {
  const cursor = await cursorOver(batch);
  const records: StoredRecord[] = [];
  while (cursor.next()) records.push(recordAt(cursor));
  return records;
}
