/** What a queue asks of each record. They leave the cursor as it is, so they can be called in any order. */

import { decimalAt, isExactly } from "../../../common/byte-ranges";
import { RecordCursor } from "../../../records/record-cursor";
import { ByteReader } from "../wire/bytes";
import { integerOf, readValue, skipValue, textOf } from "../wire/field-table";
import { PROPERTY } from "../wire/properties";
import { HEADER_NAME_BYTES, isValidValue } from "./layout";

const X_DELAY = Buffer.from("x-delay");

const cursor = RecordCursor.loose();

function rewind({ bytes, recordStart, offset, timestamp }: RecordCursor): void {
  cursor.standOn(bytes, recordStart, offset, timestamp);
}

function find(record: RecordCursor, header: number): boolean {
  const name = HEADER_NAME_BYTES[header] as Buffer;
  for (rewind(record); cursor.nextHeader(); ) {
    if (!cursor.headerKeyIs(name)) continue;
    if (isValidValue(header, cursor.bytes, cursor.headerValueStart, cursor.headerValueLength)) return true;
  }
  return false;
}

const valueEnd = (): number => cursor.headerValueStart + cursor.headerValueLength;
const decimalValue = (): number => decimalAt(cursor.bytes, cursor.headerValueStart, valueEnd());
const textValue = (): string => cursor.bytes.toString("utf8", cursor.headerValueStart, valueEnd());

/** 0 if it has none. */
export const priorityOf = (record: RecordCursor): number =>
  find(record, PROPERTY.priority) ? decimalValue() : 0;

/** Infinity if it has none. */
export function expirationMsOf(record: RecordCursor): number {
  if (!find(record, PROPERTY.expiration)) return Number.POSITIVE_INFINITY;
  const digitsOnly = decimalValue();
  const ms = digitsOnly >= 0 ? digitsOnly : wholeNumberOf(textValue());
  return ms >= 0 ? ms : Number.POSITIVE_INFINITY;
}

/** The `x-delay` header, as an integer of any width or as text. 0 unless it is positive. */
export function delayMsOf(record: RecordCursor): number {
  const delayMs = typedDelayMsOf(record) ?? plainDelayMsOf(record);
  return Math.max(0, delayMs || 0);
}

function typedDelayMsOf(record: RecordCursor): number | undefined {
  if (!find(record, PROPERTY.headers)) return undefined;
  const reader = new ByteReader(cursor.bytes, cursor.headerValueStart, valueEnd());
  for (; reader.at < reader.end; skipValue(reader)) {
    if (!isExactly(reader.bytes, reader.skip(reader.uint8()), reader.at, X_DELAY)) continue;
    const field = readValue(reader);
    if (field.type === "double" || field.type === "float") return Math.trunc(field.value);
    return integerOf(field) ?? wholeNumberOf(textOf(field) ?? "");
  }
  return undefined;
}

function plainDelayMsOf(record: RecordCursor): number {
  for (rewind(record); cursor.nextHeader(); ) {
    if (cursor.headerKeyIs(X_DELAY)) return wholeNumberOf(textValue());
  }
  return 0;
}

const wholeNumberOf = (text: string): number => (/^[+-]?\d+$/.test(text) ? Number(text) : Number.NaN);
