import { isUtf8 } from "node:buffer";
import { readInt64 } from "../../../records/batch-header";
import { ProtocolError } from "../../socket/types";

/** Of all a request's arrays and tagged fields together. An item of one byte decodes to a whole object. */
export const MAX_REQUEST_ITEMS = 200_000;
const MAX_STRING_BYTES = 0x7fff;
const MAX_REMEMBERED_STRING_BYTES = 256;
const NOTHING: Buffer = Buffer.alloc(0);

/** Reads Kafka's primitives from one frame after another. Throws a ProtocolError at anything malformed. */
export class WireReader {
  private bytes = NOTHING;
  private at = 0;
  private end = 0;
  private itemsLeft = 0;
  /** A client names the same topic again and again, and comparing is cheaper than decoding and hashing. */
  private lastAscii = "";

  open(bytes: Buffer, start: number, end: number): void {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
    this.itemsLeft = MAX_REQUEST_ITEMS;
  }

  /** Lets go of the frame, so that an idle connection does not pin its last request. */
  close(): void {
    this.open(NOTHING, 0, 0);
  }

  boolean(): boolean {
    return this.int8() !== 0;
  }

  int8(): number {
    return this.bytes.readInt8(this.skip(1));
  }

  int16(): number {
    return this.bytes.readInt16BE(this.skip(2));
  }

  int32(): number {
    return this.bytes.readInt32BE(this.skip(4));
  }

  int64(): number {
    return readInt64(this.bytes, this.skip(8));
  }

  uuid(): string {
    return this.bytes.toString("hex", this.skip(16), this.at);
  }

  /** The length of a string, array or records field in a flexible version. -1 is null. */
  compactLength(): number {
    return this.unsignedVarint() - 1;
  }

  string(length: number): string {
    if (length > MAX_STRING_BYTES)
      throw new ProtocolError(`A string is longer than ${MAX_STRING_BYTES} bytes`);
    const start = this.skip(length);
    if (this.repeatsLastAscii(start, length)) return this.lastAscii;
    const text = this.bytes.toString("utf8", start, this.at);
    // Bytes that are not UTF-8 decode to the replacement character, so most strings need no second look.
    if (text.includes("\ufffd") && !isUtf8(this.bytes.subarray(start, this.at))) {
      throw new ProtocolError("A string is not UTF-8");
    }
    if (text.length === length && length <= MAX_REMEMBERED_STRING_BYTES) this.lastAscii = text;
    return text;
  }

  nullableString(length: number): string | null {
    return length === -1 ? null : this.string(length);
  }

  records(length: number): Buffer | null {
    return length === -1 ? null : this.bytes.subarray(this.skip(length), this.at);
  }

  array<Item>(length: number, readItem: (reader: WireReader) => Item): Item[] {
    this.countItems(length);
    const items = new Array<Item>(length);
    for (let i = 0; i < length; i++) items[i] = readItem(this);
    return items;
  }

  nullableArray<Item>(length: number, readItem: (reader: WireReader) => Item): Item[] | null {
    return length === -1 ? null : this.array(length, readItem);
  }

  skipTaggedFields(): void {
    const count = this.unsignedVarint();
    this.countItems(count);
    for (let i = 0; i < count; i++) {
      this.unsignedVarint();
      this.skip(this.unsignedVarint());
    }
  }

  /** Returns where the skipped bytes start. */
  skip(length: number): number {
    const start = this.at;
    if (length < 0 || length > this.end - start) throw new ProtocolError("A field does not fit its request");
    this.at = start + length;
    return start;
  }

  private unsignedVarint(): number {
    let value = 0;
    for (let scale = 1; scale <= 2 ** 28; scale *= 0x80) {
      const byte = this.int8();
      value += (byte & 0x7f) * scale;
      if (byte >= 0) return value;
    }
    throw new ProtocolError("A varint is too long");
  }

  private countItems(count: number): void {
    if (count < 0 || count > this.end - this.at) throw new ProtocolError("A list does not fit its request");
    this.itemsLeft -= count;
    if (this.itemsLeft < 0) throw new ProtocolError(`A request lists more than ${MAX_REQUEST_ITEMS} items`);
  }

  private repeatsLastAscii(start: number, length: number): boolean {
    if (length !== this.lastAscii.length) return false;
    for (let i = 0; i < length; i++) if (this.bytes[start + i] !== this.lastAscii.charCodeAt(i)) return false;
    return true;
  }
}
