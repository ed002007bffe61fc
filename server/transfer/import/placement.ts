/** Whether a topic takes a row, and where. Whatever the engine would refuse must be refused here first. */
import type { Encoding, NewMessage, TopicView } from "../../../engine/admin/types";
import { partitionForKey } from "../../../engine/records/partitioner";
import { varintSize } from "../../../engine/records/varint";
import { lineError, quote, type Row } from "./row";

/** Stated again, because the module that owns it loads a native library, which Next cannot bundle. */
export const BATCH_HEADER_BYTES = 61;
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const LONE_SURROGATE = /\p{Surrogate}/u;
/** The attributes, and the timestamp and offset deltas of a batch's first record. */
const FIXED_RECORD_BYTES = 3;
/** How much longer a later record's deltas and length can be. */
const MAX_DELTA_GROWTH_BYTES = 12;

function fieldBytes(
  line: number,
  name: string,
  text: string | null | undefined,
  encoding: Encoding = "utf8",
): number {
  if (text === null || text === undefined) return 1;
  if (encoding === "base64" && (text.length % 4 !== 0 || !BASE64.test(text))) {
    throw lineError(line, `the ${name} ${quote(text)} is not base64, though its encoding says so.`);
  }
  if (LONE_SURROGATE.test(text))
    throw lineError(line, `the ${name} ${quote(text)} holds half a surrogate pair.`);
  const length = Buffer.byteLength(text, encoding);
  return varintSize(length) + length;
}

function firstRecordBytes(line: number, { key, value, encoding, headers = [] }: NewMessage): number {
  let size = FIXED_RECORD_BYTES + varintSize(headers.length);
  size += fieldBytes(line, "key", key, encoding) + fieldBytes(line, "value", value, encoding);
  for (const header of headers) {
    size += fieldBytes(line, "header name", header.key);
    size += fieldBytes(line, "header value", header.value, header.encoding);
  }
  return varintSize(size) + size;
}

/** Returns the most that the row can add to a batch. */
export function checkRow({ line, message }: Row, topic: TopicView): number {
  if (topic.cleanupPolicy !== "delete" && message.key === null) {
    throw lineError(line, "it has no key, which a compacted topic needs.", "INVALID_RECORD");
  }
  const recordBytes = firstRecordBytes(line, message);
  const batchBytes = BATCH_HEADER_BYTES + recordBytes;
  if (batchBytes > topic.maxMessageBytes) {
    const problem = `the message takes ${batchBytes} bytes, over the topic's maxMessageBytes of ${topic.maxMessageBytes}.`;
    throw lineError(line, problem, "MESSAGE_TOO_LARGE");
  }
  return recordBytes + MAX_DELTA_GROWTH_BYTES;
}

/** Rows that shared a partition and have no key stay together, so that they keep their order. */
export function partitionOf({ partition, message: { key, encoding } }: Row, partitionCount: number): number {
  if (partition !== undefined && partition < partitionCount) return partition;
  if (typeof key !== "string" || partitionCount === 1) return (partition ?? 0) % partitionCount;
  return partitionForKey(Buffer.from(key, encoding), partitionCount);
}
