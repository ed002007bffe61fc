/** The quick way in: from a publish's bytes to its record's headers, as `layout.ts` has them. */

import { isExactly } from "../../../common/byte-ranges";
import type { BatchBuilder } from "../../../records/batch-builder";
import { varintSize, writeVarint } from "../../../records/varint";
import { type ByteReader, ByteWriter } from "../wire/bytes";
import { skipValue, tagOf } from "../wire/field-table";
import { PROPERTY, PROPERTY_TYPES, type PropertyRanges } from "../wire/properties";
import { BCC, BCC_NAME, EXCHANGE, HEADER_NAME_BYTES, hasOurPrefix, isText, ROUTING_KEY } from "./layout";

const CC_NAME_BYTES = Buffer.from("CC");
const BCC_NAME_BYTES = Buffer.from(BCC_NAME);
const TEXT_TAG = tagOf("longstr");
/** A text value's tag and length. */
const TEXT_HEAD_BYTES = 5;
const OCTETS = Array.from({ length: 256 }, (_, value) => Buffer.from(String(value)));

const typedEntries = new ByteWriter();

/** Headers in the encoding of a record. */
class EncodedHeaders extends ByteWriter {
  count = 0;

  clear(): void {
    this.length = this.count = 0;
  }

  addOurs(header: number, value: Buffer, start = 0, end = value.length): void {
    const name = HEADER_NAME_BYTES[header] as Buffer;
    this.field(name, 0, name.length);
    this.field(value, start, end);
    this.count++;
  }

  field(source: Buffer, start: number, end: number): void {
    const at = this.claim(varintSize(end - start));
    writeVarint(this.bytes, at, end - start);
    this.copy(source, start, end);
  }
}

/** The route and the properties are kept apart, since one often changes while the other stays. */
export class HeaderBlock {
  /** The message has a CC or BCC header. */
  namesRecipients = false;

  private readonly route = new EncodedHeaders();
  private readonly properties = new EncodedHeaders();
  /** Both, or empty after a change. */
  private readonly whole = new ByteWriter();

  get sizeBytes(): number {
    return this.route.length + this.properties.length;
  }

  /** Reads two short strings: the exchange and the routing key. */
  setRoute(reader: ByteReader): void {
    const { route } = this;
    route.clear();
    this.whole.length = 0;
    const exchangeStart = reader.skip(reader.uint8());
    if (reader.at > exchangeStart) route.addOurs(EXCHANGE, reader.bytes, exchangeStart, reader.at);
    route.addOurs(ROUTING_KEY, reader.bytes, reader.skip(reader.uint8()), reader.at);
  }

  /** Throws for a malformed header table. `replyTo` takes the place of the message's own. */
  setProperties(ranges: PropertyRanges, replyTo?: Buffer): void {
    const { properties } = this;
    const { bytes } = ranges;
    properties.clear();
    this.whole.length = 0;
    this.namesRecipients = false;
    for (let property = 0; property < PROPERTY_TYPES.length; property++) {
      if (!ranges.has(property)) continue;
      const start = ranges.startOf(property);
      const type = PROPERTY_TYPES[property];
      if (replyTo && property === PROPERTY["reply-to"]) properties.addOurs(property, replyTo);
      else if (type === "shortstr") properties.addOurs(property, bytes, start, ranges.endOf(property));
      else if (type === "octet") properties.addOurs(property, OCTETS[bytes[start] as number] as Buffer);
      else if (type === "timestamp") properties.addOurs(property, decimalOf(bytes.readBigUInt64BE(start)));
    }
    if (ranges.has(PROPERTY.headers)) this.addApplicationHeaders(ranges.readerOf(PROPERTY.headers));
  }

  /** `setProperties` must come before the next use. */
  releaseProperties(): void {
    this.properties.release();
    this.whole.release();
  }

  appendTo(builder: BatchBuilder): void {
    const { route, properties, whole } = this;
    if (whole.length === 0) {
      whole.append(route);
      whole.append(properties);
    }
    builder.encodedHeaders(whole.bytes, whole.length, route.count + properties.count);
  }

  private addApplicationHeaders(reader: ByteReader): void {
    const { properties } = this;
    const { bytes } = reader;
    let hasPlain = false;
    let hasBcc = false;
    typedEntries.length = 0;
    while (reader.at < reader.end) {
      const entryStart = reader.at;
      const nameStart = reader.skip(reader.uint8());
      const nameEnd = reader.at;
      skipValue(reader);
      const entryEnd = reader.at;
      if (isExactly(bytes, nameStart, nameEnd, CC_NAME_BYTES)) this.namesRecipients = true;
      if (isExactly(bytes, nameStart, nameEnd, BCC_NAME_BYTES)) {
        if (!hasBcc) properties.addOurs(BCC, bytes, entryStart, entryEnd);
        this.namesRecipients = hasBcc = true;
      } else if (
        bytes[nameEnd] === TEXT_TAG &&
        !hasOurPrefix(bytes, nameStart, nameEnd) &&
        isText(bytes, nameStart, nameEnd) &&
        isText(bytes, nameEnd + TEXT_HEAD_BYTES, entryEnd)
      ) {
        properties.field(bytes, nameStart, nameEnd);
        properties.field(bytes, nameEnd + TEXT_HEAD_BYTES, entryEnd);
        properties.count++;
        hasPlain = true;
      } else typedEntries.copy(bytes, entryStart, entryEnd);
    }
    if (typedEntries.length > 0 || !hasPlain) {
      properties.addOurs(PROPERTY.headers, typedEntries.bytes, 0, typedEntries.length);
    }
  }
}

const decimalOf = (value: bigint): Buffer => Buffer.from(value.toString(), "latin1");
