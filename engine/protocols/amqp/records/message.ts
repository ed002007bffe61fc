/** The slow way between a record and a message that can be edited, for dead letters and the console. */
import type { NewRecord, RecordHeader } from "../../../records/record";
import { MAX_SHORT_STRING_BYTES } from "../wire/bytes";
import { decodeTable, encodeTable, type FieldValue } from "../wire/field-table";
import { PROPERTIES, PROPERTY, type PropertyName } from "../wire/properties";
import {
  BCC,
  BCC_NAME,
  EXCHANGE,
  HEADER_NAMES,
  hasOurPrefix,
  isByAmqp,
  isText,
  isValidValue,
  ROUTING_KEY,
  USER_ID,
} from "./layout";

/** Holds a record's key, where that does not serve as the routing key. */
export const KEY_HEADER = "x-record-key";

export interface Message {
  exchange: string;
  routingKey: string;
  /** As they are stored: a string's bytes, or a number in decimal. */
  properties: Partial<Record<Exclude<PropertyName, "headers">, Buffer>>;
  /** With `BCC`, which `recordOf` hides from consumers again. */
  headers: Map<string, FieldValue> | undefined;
  body: Buffer;
}

const OUR_HEADERS = new Map(HEADER_NAMES.map((name, header) => [name, header]));
const NOTHING = Buffer.alloc(0);

function fieldOf(value: Buffer | null): FieldValue {
  if (!value) return { type: "void", value };
  return { type: isText(value, 0, value.length) ? "longstr" : "binary", value };
}

export const servesAsRoutingKey = (bytes: Buffer, start: number, length: number): boolean =>
  length >= 0 && length <= MAX_SHORT_STRING_BYTES && isText(bytes, start, start + length);

/** For a record that is to be passed on as AMQP's own, which would vouch for its `user-id`. */
export function withoutUnvouched<Record extends NewRecord>(record: Record, attributes: number): Record {
  if (isByAmqp(attributes)) return record;
  return { ...record, headers: record.headers.filter(({ key }) => key !== HEADER_NAMES[USER_ID]) };
}

/** What a consumer of `queueName` would get, whichever protocol wrote the record. Its buffers are the record's. */
export function messageOf(record: NewRecord, queueName: string): Message {
  const ours: (Buffer | undefined)[] = [];
  const plain: RecordHeader[] = [];
  for (const { key, value } of record.headers) {
    const header = OUR_HEADERS.get(key);
    if (header !== undefined && !ours[header] && value && isValidValue(header, value, 0, value.length)) {
      ours[header] = value;
    } else if (Buffer.byteLength(key) <= MAX_SHORT_STRING_BYTES) plain.push({ key, value });
  }

  const { key } = record;
  let routingKey = ours[ROUTING_KEY];
  if (key && !routingKey && servesAsRoutingKey(key, 0, key.length)) routingKey = key;
  else if (key) plain.push({ key: KEY_HEADER, value: key });

  const typed = ours[PROPERTY.headers];
  const hidden = decodeTable(ours[BCC] ?? NOTHING).get(BCC_NAME);
  const headers = typed ? decodeTable(typed) : new Map<string, FieldValue>();
  for (const { key, value } of plain) if (!headers.has(key)) headers.set(key, fieldOf(value));
  if (hidden) headers.set(BCC_NAME, hidden);

  const properties: Message["properties"] = {};
  PROPERTIES.forEach(({ name }, property) => {
    const value = ours[property];
    if (value && name !== "headers") properties[name] = value;
  });
  return {
    exchange: ours[EXCHANGE]?.toString() ?? "",
    routingKey: routingKey?.toString() ?? queueName,
    properties,
    headers: typed || headers.size > 0 ? headers : undefined,
    body: record.value ?? NOTHING,
  };
}

export function recordOf(message: Message, timestamp: number): NewRecord {
  const headers: RecordHeader[] = [];
  const add = (header: number, value: Buffer): number =>
    headers.push({ key: HEADER_NAMES[header] as string, value });

  if (message.exchange !== "") add(EXCHANGE, Buffer.from(message.exchange));
  add(ROUTING_KEY, Buffer.from(message.routingKey));
  PROPERTIES.forEach(({ name }, property) => {
    const value = name !== "headers" && message.properties[name];
    if (value) add(property, value);
  });

  const typed = new Map<string, FieldValue>();
  let plainCount = 0;
  for (const [key, field] of message.headers ?? []) {
    const name = Buffer.from(key);
    if (key === BCC_NAME) add(BCC, encodeTable(new Map([[key, field]])));
    else if (
      field.type === "longstr" &&
      isText(field.value, 0, field.value.length) &&
      !hasOurPrefix(name, 0, name.length)
    ) {
      headers.push({ key, value: field.value });
      plainCount++;
    } else typed.set(key, field);
  }
  if (message.headers && (typed.size > 0 || plainCount === 0)) add(PROPERTY.headers, encodeTable(typed));
  return { key: null, value: message.body, headers, timestamp };
}
