import { isUtf8 } from "node:buffer";
import type { RecordHeader, StoredRecord } from "../../records/record";
import type { Header, MessageView } from "../types";

const isText = (bytes: Buffer | null): boolean => bytes === null || isUtf8(bytes);
const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

function headerViewOf({ key, binaryKey, value }: RecordHeader): Header {
  if (!binaryKey && isText(value)) return { key, value: value?.toString() ?? null };
  const header: Header = { key, value: value?.toString("base64") ?? null, encoding: "base64" };
  return binaryKey ? { ...header, key: binaryKey.toString("base64"), keyEncoding: "base64" } : header;
}

export function viewOf(partition: number, record: StoredRecord, maxValueBytes = Infinity): MessageView {
  const { key, value } = record;
  const encoding = isText(key) && isText(value) ? "utf8" : "base64";
  const valueBytes = value?.length ?? 0;
  let shownBytes = Math.min(valueBytes, maxValueBytes);
  if (encoding === "utf8") while (isContinuationByte(value?.[shownBytes])) shownBytes--;
  return {
    partition,
    offset: record.offset,
    timestamp: record.timestamp,
    key: key?.toString(encoding) ?? null,
    value: value?.toString(encoding, 0, shownBytes) ?? null,
    encoding,
    headers: record.headers.map(headerViewOf),
    valueBytes,
    truncated: shownBytes < valueBytes,
  };
}
