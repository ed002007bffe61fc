/** Whether a topic takes a row, and where. Whatever the engine would refuse must be refused here first. */

import { bytesOf, wellFormed } from "../../../engine/admin/messages/text";
import type { Encoding, NewMessage, TopicView } from "../../../engine/admin/types";
import { BrokerError } from "../../../engine/common/errors";
import { partitionForKey } from "../../../engine/records/partitioner";
import { BATCH_HEADER_BYTES } from "../../../engine/records/record";
import { varintSize } from "../../../engine/records/varint";
import { atLine, type Row } from "./row";

/** The attributes, and the timestamp and offset deltas of a batch's first record. */
const FIXED_RECORD_BYTES = 3;
/** How much longer a later record's deltas and length can be. */
const MAX_DELTA_GROWTH_BYTES = 12;

function fieldBytes(name: string, text: string | null | undefined, encoding?: Encoding): number {
  if (text === null || text === undefined) return 1;
  const length =
    encoding === "base64" ? bytesOf(text, name, encoding).length : Buffer.byteLength(wellFormed(text, name));
  return varintSize(length) + length;
}

function firstRecordBytes({ key, value, encoding, headers = [] }: NewMessage): number {
  let size = FIXED_RECORD_BYTES + varintSize(headers.length);
  size += fieldBytes("the key", key, encoding) + fieldBytes("the value", value, encoding);
  for (const header of headers) {
    size += fieldBytes("a header's name", header.key, header.keyEncoding);
    size += fieldBytes("a header's value", header.value, header.encoding);
  }
  return varintSize(size) + size;
}

/** Returns the most that the row can add to a batch. */
export function checkRow({ line, message }: Row, { cleanupPolicy, maxMessageBytes }: TopicView): number {
  try {
    if (cleanupPolicy !== "delete" && message.key === null) {
      throw new BrokerError("INVALID_RECORD", "it has no key, which a compacted topic needs.");
    }
    const recordBytes = firstRecordBytes(message);
    const batchBytes = BATCH_HEADER_BYTES + recordBytes;
    if (batchBytes <= maxMessageBytes) return recordBytes + MAX_DELTA_GROWTH_BYTES;
    const problem = `the message takes ${batchBytes} bytes, over the topic's maxMessageBytes of ${maxMessageBytes}.`;
    throw new BrokerError("MESSAGE_TOO_LARGE", problem);
  } catch (error) {
    throw atLine(line, error);
  }
}

/** Rows with nothing to place them by are not spread, so that they keep their order. */
export function partitionOf({ partition, message }: Row, topic: TopicView): number {
  const partitionCount = topic.partitions.length;
  if (partition !== undefined && partition < partitionCount) return partition;
  if (partitionCount === 1 || typeof message.key !== "string") return (partition ?? 0) % partitionCount;
  return partitionForKey(Buffer.from(message.key, message.encoding), partitionCount);
}
