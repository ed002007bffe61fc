/** Turns stored batches into a Parquet file with the columns of an export. */
import { compressSync } from "snappy";
import { viewOf } from "../../engine/admin/messages/message-view";
import { hasCode } from "../../engine/common/errors";
import type { EncodedFile, EncodeRequest } from "../../engine/mirror/lake/types";
import { baseOffsetOf, batchesIn, endOffsetOf } from "../../engine/records/batch-header";
import { cursorOver, recordAt } from "../../engine/records/read-records";
import type { StoredRecord } from "../../engine/records/record";
import { encodeParquet, type Row } from "../transfer/export/parquet";

/** One batch can hold millions of tiny records. */
const PAGE_MESSAGES = 2_000;

function rowOf(partition: number, record: StoredRecord): Row {
  const row: Row = viewOf(partition, record, 0);
  row.value = row.encoding === "utf8" ? record.value : (record.value?.toString("base64") ?? null);
  return row;
}

export async function encodeLakeFile(request: EncodeRequest): Promise<EncodedFile> {
  const { partition, runs, startOffset, endOffset, enoughBytes } = request;
  const parts: Uint8Array[] = [];
  let sizeBytes = 0;
  let rows = 0;
  let unreadable = 0;
  let cutAt: number | undefined;

  async function* pagesOf(batch: Buffer): AsyncGenerator<Row[]> {
    let page: Row[] = [];
    let offset = Math.max(startOffset, baseOffsetOf(batch));
    try {
      for (const cursor = await cursorOver(batch); cursor.next() && cursor.offset < endOffset; ) {
        if (cursor.offset < offset) continue;
        page.push(rowOf(partition, recordAt(cursor)));
        offset = cursor.offset + 1;
        rows++;
        if (page.length < PAGE_MESSAGES) continue;
        yield page;
        page = [];
      }
    } catch (error) {
      // What a producer compressed was never looked into, and one bad batch must not stop the topic.
      if (!hasCode(error, "CORRUPT_BATCH")) throw error;
      unreadable += Math.max(0, Math.min(endOffset, endOffsetOf(batch)) - offset);
    }
    yield page;
  }

  async function* pages(): AsyncGenerator<Row[]> {
    for (const run of runs) {
      for (const batch of batchesIn(Buffer.from(run.buffer, run.byteOffset, run.length))) {
        if (sizeBytes >= enoughBytes) {
          cutAt = baseOffsetOf(batch);
          return;
        }
        yield* pagesOf(batch);
      }
    }
  }

  for await (const part of encodeParquet(pages(), { SNAPPY: compressSync })) {
    parts.push(part);
    sizeBytes += part.length;
  }
  return { parts, rows, cutAt, unreadable };
}
