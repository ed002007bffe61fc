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
  private frame = NOTHING;
  private at = 0;
  private end = 0;
  private itemsLeft = 0;
  /** A client names the same topic again and again, and comparing is cheaper than decoding and hashing. */
  private lastAscii = "";

  open(bytes: Buffer, start: number, end: number): void {
    this.frame = bytes;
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
    return this.frame.readInt8(this.skip(1));
  }

  int16(): number {
    return this.frame.readInt16BE(this.skip(2));
  }

  int32(): number {
    return this.frame.readInt32BE(this.skip(4));
  }

  int64(): number {
    return readInt64(this.frame, this.skip(8));
  }

  uuid(): string {
    return this.frame.toString("hex", this.skip(16), this.at);
  }

  /** The length of a string, array or records field in a flexible version. -1 is null. */
  compactLength(): number {
    return this.unsignedVarint() - 1;
  }

  string(length: number): string {
    if (length > MAX_STRING_BYTES)
      throw new ProtocolError(`A string is longer than ${MAX_STRING_BYTES} bytes`);
    const start = this.skip(length);
    if (this.spells(this.lastAscii, start, length)) return this.lastAscii;
    const text = this.frame.toString("utf8", start, this.at);
    // Bytes that are not UTF-8 decode to the replacement character, so most strings need no second look.
    if (text.includes("\ufffd") && !isUtf8(this.frame.subarray(start, this.at))) {
      throw new ProtocolError("A string is not UTF-8");
    }
    if (text.length === length && length <= MAX_REMEMBERED_STRING_BYTES) this.lastAscii = text;
    return text;
  }

  /** It keeps its int16 length in flexible versions. It only labels a client, so any bytes will do. */
  clientId(previous: string): string {
    const length = Math.max(0, this.int16());
    const start = this.skip(length);
    return this.spells(previous, start, length) ? previous : this.frame.toString("utf8", start, this.at);
  }

  nullableString(length: number): string | null {
    return length === -1 ? null : this.string(length);
  }

  /** Not from Node's pool, where a few bytes that are kept would pin a whole slab. */
  bytes(length: number): Buffer {
    const start = this.skip(length);
    const copy = Buffer.allocUnsafeSlow(length);
    this.frame.copy(copy, 0, start, this.at);
    return copy;
  }

  records(length: number): Buffer | null {
    return length === -1 ? null : this.frame.subarray(this.skip(length), this.at);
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

  /** `read` reads the field with that tag, or nothing if it does not know it. */
  taggedFields(read?: (tag: number) => void): void {
    const count = this.unsignedVarint();
    this.countItems(count);
    for (let i = 0; i < count; i++) {
      const tag = this.unsignedVarint();
      const start = this.skip(this.unsignedVarint());
      if (!read) continue;
      const { at, end } = this;
      this.at = start;
      this.end = at;
      read(tag);
      this.at = at;
      this.end = end;
    }
  }

  skipTaggedFields(): void {
    this.taggedFields();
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

  private spells(ascii: string, start: number, length: number): boolean {
    if (length !== ascii.length) return false;
    for (let i = 0; i < length; i++) if (this.frame[start + i] !== ascii.charCodeAt(i)) return false;
    return true;
  }
}
