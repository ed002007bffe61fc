/** The quick way out: from a record, whichever protocol wrote it, to the bytes of a delivery. */

import { decimalAt, isExactly } from "../../../common/byte-ranges";
import type { RecordCursor } from "../../../records/record-cursor";
import { ByteReader, ByteWriter, MAX_SHORT_STRING_BYTES } from "../wire/bytes";
import type { Content } from "../wire/delivery-head";
import { longField, skipValue, tagOf, writeEntries } from "../wire/field-table";
import { flagOf, PROPERTY, PROPERTY_TYPES } from "../wire/properties";
import {
  EXCHANGE,
  HEADER_NAMES,
  headerNamed,
  isByAmqp,
  isText,
  isValidValue,
  NOT_OURS,
  ROUTING_KEY,
  USER_ID,
} from "./layout";
import { KEY_HEADER, servesAsRoutingKey } from "./message";

/** Counts the headers that a delivery had no room for. */
const OMITTED_HEADER = "x-omitted-headers";
const DELIVERY_COUNT_HEADER = "x-delivery-count";

const KEY_HEADER_BYTES = Buffer.from(KEY_HEADER);
const DELIVERY_COUNT_BYTES = Buffer.from(DELIVERY_COUNT_HEADER);
const TEXT_TAG = tagOf("longstr");
const BINARY_TAG = tagOf("binary");
const VOID_TAG = tagOf("void");
/** The flags, the table's length, and the two headers above. */
const RESERVED_BYTES = 64;
/** An entry's name length, tag and value length. */
const ENTRY_OVERHEAD_BYTES = 6;
/** Below this, a record's properties fit the smallest frame, and comparing them is cheaper than reading them. */
const MAX_REMEMBERED_BYTES = 512;

/** All that a delivery's route and properties follow from, for the last record that was small. */
class Remembered {
  private readonly key = new ByteWriter();
  private readonly headers = new ByteWriter();
  private keyLength = -1;
  private attributes = 0;
  private isSet = false;
  /** Absent if the record has a routing key of its own, and so reads the same in every queue. */
  private queueName: string | undefined;

  matches(record: RecordCursor, queueName: string): boolean {
    const { bytes, keyStart, keyLength } = record;
    return (
      this.isSet &&
      (this.queueName === undefined || queueName === this.queueName) &&
      record.attributes === this.attributes &&
      keyLength === this.keyLength &&
      (keyLength <= 0 || this.key.holds(bytes, keyStart, keyStart + keyLength)) &&
      this.headers.holds(bytes, headersStartOf(record), record.recordEnd)
    );
  }

  take(record: RecordCursor, queueName: string | undefined): void {
    const { bytes, keyStart, keyLength, recordEnd } = record;
    const headersStart = headersStartOf(record);
    if (keyLength + recordEnd - headersStart > MAX_REMEMBERED_BYTES) return;
    this.isSet = true;
    this.queueName = queueName;
    this.attributes = record.attributes;
    this.keyLength = keyLength;
    if (keyLength > 0) this.key.replace(bytes, keyStart, keyStart + keyLength);
    this.headers.replace(bytes, headersStart, recordEnd);
  }

  forget(): void {
    this.isSet = false;
  }
}

const headersStartOf = ({ valueStart, valueLength }: RecordCursor): number =>
  valueStart + Math.max(0, valueLength);

/** One serves all consumers: what `read` leaves is valid until its next call. */
export class RecordContent implements Content {
  readonly route = new ByteWriter();
  readonly properties = new ByteWriter();
  serial = 0;

  private readonly last = new Remembered();
  private readonly starts = new Int32Array(HEADER_NAMES.length);
  private readonly ends = new Int32Array(HEADER_NAMES.length);
  /** A bit for each of our headers that the record has. */
  private found = 0;
  /** For each application header: name start, name end, value start and value length. */
  private readonly plain: number[] = [];
  private plainEnd = 0;
  private omitted = 0;

  /** `record` stands before its first header. A `deliveryCount` of 0 adds no header. */
  read(record: RecordCursor, queueName: string, deliveryCount: number, maxPropertyBytes: number): void {
    if (deliveryCount === 0 && this.last.matches(record, queueName)) return;

    this.last.forget();
    this.serial++;
    this.findHeaders(record);
    const keyIsRoutingKey = this.writeRoute(record, queueName);
    this.writeProperties(record, !keyIsRoutingKey && record.keyLength >= 0, deliveryCount, maxPropertyBytes);
    if (deliveryCount === 0) this.last.take(record, this.has(ROUTING_KEY) ? undefined : queueName);
  }

  private has(header: number): boolean {
    return (this.found & (1 << header)) !== 0;
  }

  private findHeaders(record: RecordCursor): void {
    const { bytes } = record;
    const { plain } = this;
    this.found = this.plainEnd = 0;
    while (record.nextHeader()) {
      const { headerKeyStart: nameStart, headerValueStart: start, headerValueLength: length } = record;
      const nameEnd = nameStart + record.headerKeyLength;
      const header = headerNamed(bytes, nameStart, nameEnd);
      if (header === USER_ID && !isByAmqp(record.attributes)) continue;
      if (header !== NOT_OURS && !this.has(header) && isValidValue(header, bytes, start, length)) {
        this.found |= 1 << header;
        this.starts[header] = start;
        this.ends[header] = start + length;
      } else {
        plain[this.plainEnd++] = nameStart;
        plain[this.plainEnd++] = nameEnd;
        plain[this.plainEnd++] = start;
        plain[this.plainEnd++] = length;
      }
    }
  }

  /** Returns whether the record's key became the routing key. */
  private writeRoute({ bytes, keyStart, keyLength }: RecordCursor, queueName: string): boolean {
    const { route } = this;
    route.length = 0;
    if (this.has(EXCHANGE)) this.writeShortString(route, bytes, EXCHANGE);
    else route.uint8(0);
    const usesKey = !this.has(ROUTING_KEY) && servesAsRoutingKey(bytes, keyStart, keyLength);
    if (usesKey) {
      route.uint8(keyLength);
      route.copy(bytes, keyStart, keyStart + keyLength);
    } else if (this.has(ROUTING_KEY)) this.writeShortString(route, bytes, ROUTING_KEY);
    else route.shortString(queueName);
    return usesKey;
  }

  private writeProperties(
    record: RecordCursor,
    addsKey: boolean,
    deliveryCount: number,
    maxBytes: number,
  ): void {
    const { properties } = this;
    const { bytes } = record;
    let flags = 0;
    let tableBytes = maxBytes - RESERVED_BYTES;
    for (let property = 0; property < PROPERTY_TYPES.length; property++) {
      if (!this.has(property)) continue;
      flags |= flagOf(property);
      const size = (this.ends[property] as number) - (this.starts[property] as number);
      if (property !== PROPERTY.headers) tableBytes -= Math.max(8, 1 + size);
    }
    if (addsKey || deliveryCount > 0 || this.plainEnd > 0) flags |= flagOf(PROPERTY.headers);

    properties.length = 0;
    properties.uint16(flags);
    for (let property = 0; property < PROPERTY_TYPES.length; property++) {
      if ((flags & flagOf(property)) === 0) continue;
      const type = PROPERTY_TYPES[property];
      const start = this.starts[property] as number;
      const end = this.ends[property] as number;
      if (type === "shortstr") this.writeShortString(properties, bytes, property);
      else if (type === "octet") properties.uint8(decimalAt(bytes, start, end));
      else if (type === "timestamp") writeTimestamp(properties, bytes, start, end);
      else this.writeTable(record, addsKey, deliveryCount, tableBytes);
    }
  }

  private writeTable(record: RecordCursor, addsKey: boolean, deliveryCount: number, maxBytes: number): void {
    const { properties, plain } = this;
    const { bytes } = record;
    const lengthAt = properties.beginSection();
    const limit = properties.length + maxBytes;
    this.omitted = 0;
    if (this.has(PROPERTY.headers)) {
      const start = this.starts[PROPERTY.headers] as number;
      const end = this.ends[PROPERTY.headers] as number;
      if (end - start > maxBytes) this.omitted++;
      else if (deliveryCount === 0) properties.copy(bytes, start, end);
      else copyAllButDeliveryCount(new ByteReader(bytes, start, end), properties);
    }
    for (let at = 0; at < this.plainEnd; at += 4) {
      const length = plain[at + 3] as number;
      const nameStart = plain[at] as number;
      const nameEnd = plain[at + 1] as number;
      if (deliveryCount > 0 && isExactly(bytes, nameStart, nameEnd, DELIVERY_COUNT_BYTES)) continue;
      if (this.writeName(bytes, nameStart, nameEnd, limit - Math.max(0, length))) {
        writeBytesValue(properties, bytes, plain[at + 2] as number, length);
      }
    }
    if (addsKey && this.writeName(KEY_HEADER_BYTES, 0, KEY_HEADER_BYTES.length, limit - record.keyLength)) {
      writeBytesValue(properties, bytes, record.keyStart, record.keyLength);
    }
    if (this.omitted > 0) writeCount(properties, OMITTED_HEADER, this.omitted);
    if (deliveryCount > 0) writeCount(properties, DELIVERY_COUNT_HEADER, deliveryCount);
    properties.endSection(lengthAt);
  }

  /** Returns false if the entry would pass `limit`, and is left out. */
  private writeName(bytes: Buffer, start: number, end: number, limit: number): boolean {
    const { properties } = this;
    if (
      end - start > MAX_SHORT_STRING_BYTES ||
      properties.length + end - start + ENTRY_OVERHEAD_BYTES > limit
    ) {
      this.omitted++;
      return false;
    }
    properties.uint8(end - start);
    properties.copy(bytes, start, end);
    return true;
  }

  private writeShortString(writer: ByteWriter, bytes: Buffer, header: number): void {
    const start = this.starts[header] as number;
    const end = this.ends[header] as number;
    writer.uint8(end - start);
    writer.copy(bytes, start, end);
  }
}

/** A consumer that publishes a message again sends its old count along. */
function copyAllButDeliveryCount(entries: ByteReader, writer: ByteWriter): void {
  const { bytes } = entries;
  while (entries.at < entries.end) {
    const start = entries.at;
    const isCount = isExactly(bytes, entries.skip(entries.uint8()), entries.at, DELIVERY_COUNT_BYTES);
    skipValue(entries);
    if (!isCount) writer.copy(bytes, start, entries.at);
  }
}

function writeBytesValue(writer: ByteWriter, bytes: Buffer, start: number, length: number): void {
  if (length < 0) {
    writer.uint8(VOID_TAG);
    return;
  }
  writer.uint8(isText(bytes, start, start + length) ? TEXT_TAG : BINARY_TAG);
  writer.longString(bytes, start, start + length);
}

function writeTimestamp(writer: ByteWriter, bytes: Buffer, start: number, end: number): void {
  const value = decimalAt(bytes, start, end);
  if (Number.isSafeInteger(value)) writer.uint64(value);
  else {
    const at = writer.claim(8);
    writer.bytes.writeBigUInt64BE(BigInt(bytes.toString("latin1", start, end)), at);
  }
}

function writeCount(writer: ByteWriter, name: string, count: number): void {
  writeEntries(writer, new Map([[name, longField(count)]]));
}
