/** From a record, whoever wrote it, to what a PUBLISH needs. */

import { decimalAt, startsWith } from "../../../common/byte-ranges";
import { RecordCursor } from "../../../records/record-cursor";
import { mqttQosOf } from "../../../records/writer";
import { isText, isTopicName, writeBytes, writeUint16 } from "../wire/bytes";
import { MAX_FIELD_BYTES, PROPERTY } from "../wire/constants";
import { HEADER, HEADER_PREFIX, USER_PREFIX } from "./headers";

const MAX_EXPIRY_SECONDS = 0xffff_ffff;
const MAX_KEPT_BYTES = 64 * 1024;
const OWN_HEADERS = Object.entries(HEADER) as [keyof typeof HEADER, Buffer][];

const isString = (bytes: Buffer, start: number, end: number): boolean =>
  end - start <= MAX_FIELD_BYTES && isText(bytes, start, end);

/**
 * Reused for one record after another. A header that MQTT cannot carry, such as a binary one, is left out, and of
 * several that stand for the same property the first counts.
 */
export class StoredMessage {
  bytes: Buffer = Buffer.alloc(0);
  payloadStart = 0;
  payloadEnd = 0;
  retain = false;
  /** Epoch milliseconds, or Infinity. */
  expiresAt = Number.POSITIVE_INFINITY;
  publisher: string | undefined;
  share: string | undefined;
  retainedFor: string | undefined;
  retainedMark: string | undefined;
  /** Its first `propertyBytes` are the properties as MQTT 5 encodes them, but for the expiry interval. */
  properties: Buffer = Buffer.allocUnsafeSlow(1024);
  propertyBytes = 0;

  private readonly headers = RecordCursor.loose();

  get payload(): Buffer {
    return this.bytes.subarray(this.payloadStart, this.payloadEnd);
  }

  /** Leaves `record` as it stands. */
  read(record: RecordCursor): this {
    this.bytes = record.bytes;
    this.payloadStart = record.valueStart;
    this.payloadEnd = record.valueStart + Math.max(0, record.valueLength);
    this.retain = false;
    this.expiresAt = Number.POSITIVE_INFINITY;
    this.publisher = this.share = this.retainedFor = this.retainedMark = undefined;
    this.propertyBytes = 0;
    if (record.headerCount > 0) this.readHeaders(record);
    return this;
  }

  private readHeaders({ bytes, recordStart, recordEnd, valueLength, offset, timestamp }: RecordCursor): void {
    // A property takes at most three bytes more than its header, which takes two or more.
    const neededBytes = 3 * (recordEnd - recordStart - valueLength);
    if (
      this.properties.length < neededBytes ||
      this.properties.length > Math.max(MAX_KEPT_BYTES, 4 * neededBytes)
    )
      this.properties = Buffer.allocUnsafeSlow(2 * neededBytes);
    const header = this.headers.standOn(bytes, recordStart, offset, timestamp);
    let seen = 0;
    while (header.nextHeader()) {
      const { headerKeyStart: nameStart, headerValueStart: start } = header;
      const nameEnd = nameStart + header.headerKeyLength;
      const end = start + Math.max(0, header.headerValueLength);
      if (!startsWith(bytes, nameStart, nameEnd, HEADER_PREFIX)) this.addUser(nameStart, nameEnd, start, end);
      else if (startsWith(bytes, nameStart, nameEnd, USER_PREFIX))
        this.addUser(nameStart + USER_PREFIX.length, nameEnd, start, end);
      else {
        const index = OWN_HEADERS.findIndex((each) => header.headerKeyIs(each[1]));
        const own = OWN_HEADERS[index];
        if (!own || seen & (1 << index)) continue;
        seen |= 1 << index;
        this.readOwn(own[0], start, end, timestamp);
      }
    }
  }

  private readOwn(name: keyof typeof HEADER, start: number, end: number, timestamp: number): void {
    const { bytes } = this;
    if (end - start > MAX_FIELD_BYTES || name === "publishId") return;
    if (name === "publisher" || name === "share" || name === "retainedFor" || name === "retainedMark") {
      this[name] = bytes.toString("utf8", start, end);
    } else if (name === "contentType" || name === "responseTopic" || name === "correlationData") {
      if (name === "contentType" && !isText(bytes, start, end)) return;
      if (name === "responseTopic" && !isTopicName(bytes, start, end)) return;
      this.addByte(PROPERTY[name]);
      this.addField(start, end);
    } else {
      const number = decimalAt(bytes, start, end);
      if (name === "retain") this.retain = number === 1;
      else if (name === "messageExpiry") {
        if (number <= MAX_EXPIRY_SECONDS && timestamp >= 0) this.expiresAt = timestamp + 1000 * number;
      } else if (number <= 1) {
        this.addByte(PROPERTY.payloadFormat);
        this.addByte(number);
      }
    }
  }

  private addUser(nameStart: number, nameEnd: number, start: number, end: number): void {
    if (!isString(this.bytes, nameStart, nameEnd) || !isString(this.bytes, start, end)) return;
    this.addByte(PROPERTY.user);
    this.addField(nameStart, nameEnd);
    this.addField(start, end);
  }

  private addByte(byte: number): void {
    this.properties[this.propertyBytes++] = byte;
  }

  private addField(start: number, end: number): void {
    const at = writeUint16(this.properties, this.propertyBytes, end - start);
    this.propertyBytes = writeBytes(this.properties, at, this.bytes, start, end);
  }
}

const scratch = new StoredMessage();

/** For a session's queue, which drops what has expired. One at QoS 2 may be half delivered, so its connection decides. */
export function ttlMsOf(record: RecordCursor): number {
  if (record.headerCount === 0 || mqttQosOf(record.attributes) === 2) return Number.POSITIVE_INFINITY;
  return scratch.read(record).expiresAt - record.timestamp;
}
