import { isUtf8 } from "node:buffer";
import type { StoredRecord } from "../../records/record";
import type { Header, MessageView } from "../types";

const isText = (bytes: Buffer | null): boolean => bytes === null || isUtf8(bytes);
const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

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
    headers: record.headers.map(
      (header): Header =>
        header.value === null || isUtf8(header.value)
          ? { key: header.key, value: header.value?.toString() ?? null }
          : { key: header.key, value: header.value.toString("base64"), encoding: "base64" },
    ),
    valueBytes,
    truncated: shownBytes < valueBytes,
  };
}
