/** AMQP's integers and strings, all big-endian. */
import { AmqpError } from "./errors";

export const MAX_SHORT_STRING_BYTES = 255;
/** Up to here a loop is faster than a call out of JavaScript. */
const SHORT_COPY_BYTES = 48;
const NOTHING: Buffer = Buffer.alloc(0);

/** These check no bounds, which on the hot path cost more than the access. */
export const uint16At = (bytes: Buffer, at: number): number =>
  ((bytes[at] as number) << 8) | (bytes[at + 1] as number);
export const uint32At = (bytes: Buffer, at: number): number =>
  uint16At(bytes, at) * 0x10000 + uint16At(bytes, at + 2);
/** Inexact above 2^53, which no tag or size that we take reaches. */
export const uint64At = (bytes: Buffer, at: number): number =>
  uint32At(bytes, at) * 2 ** 32 + uint32At(bytes, at + 4);

export function putUint32(bytes: Buffer, at: number, value: number): void {
  bytes[at] = value >>> 24;
  bytes[at + 1] = value >>> 16;
  bytes[at + 2] = value >>> 8;
  bytes[at + 3] = value;
}

export function putUint64(bytes: Buffer, at: number, value: number): void {
  putUint32(bytes, at, Math.floor(value / 2 ** 32));
  putUint32(bytes, at + 4, value);
}

/** Returns the position after the copy. */
export function copyBytes(source: Buffer, start: number, end: number, target: Buffer, at: number): number {
  if (end - start > SHORT_COPY_BYTES) return at + source.copy(target, at, start, end);
  let to = at;
  for (let from = start; from < end; from++) target[to++] = source[from] as number;
  return to;
}

export const malformed = (reason: string): AmqpError => new AmqpError("FRAME_ERROR", reason);

export class ByteReader {
  constructor(
    readonly bytes: Buffer = NOTHING,
    public at = 0,
    readonly end = bytes.length,
  ) {}

  /** Returns where the skipped bytes start. */
  skip(length: number): number {
    const start = this.at;
    if (start + length > this.end) throw malformed("a field runs past the end of what holds it");
    this.at += length;
    return start;
  }

  uint8(): number {
    return this.bytes[this.skip(1)] as number;
  }

  uint16(): number {
    return uint16At(this.bytes, this.skip(2));
  }

  uint32(): number {
    return uint32At(this.bytes, this.skip(4));
  }

  uint64(): number {
    return uint64At(this.bytes, this.skip(8));
  }

  shortString(): string {
    return this.bytes.toString("utf8", this.skip(this.uint8()), this.at);
  }

  /** A copy, since a frame's bytes do not last. */
  longString(): Buffer {
    return Buffer.from(this.bytes.subarray(this.skip(this.uint32()), this.at));
  }

  /** A reader of what a 32-bit length announces. */
  section(): ByteReader {
    return new ByteReader(this.bytes, this.skip(this.uint32()), this.at);
  }
}

/** A buffer that grows. Set `length` to 0 to use it again. */
export class ByteWriter {
  /** Any write may replace it. */
  bytes = NOTHING;
  length = 0;

  /** Returns where the caller must write. */
  claim(size: number): number {
    const at = this.length;
    if (at + size > this.bytes.length) {
      const larger = Buffer.allocUnsafeSlow(Math.max(64, 2 * at + size));
      this.bytes.copy(larger, 0, 0, at);
      this.bytes = larger;
    }
    this.length = at + size;
    return at;
  }

  uint8(value: number): void {
    const at = this.claim(1);
    this.bytes[at] = value;
  }

  uint16(value: number): void {
    this.uint8(value >>> 8);
    this.uint8(value);
  }

  uint32(value: number): void {
    const at = this.claim(4);
    putUint32(this.bytes, at, value);
  }

  uint64(value: number): void {
    const at = this.claim(8);
    putUint64(this.bytes, at, value);
  }

  copy(source: Buffer, start = 0, end = source.length): void {
    const at = this.claim(end - start);
    copyBytes(source, start, end, this.bytes, at);
  }

  /** Text that is too long is cut after its last whole character. */
  shortString(text: string): void {
    const room = Math.min(MAX_SHORT_STRING_BYTES, 3 * text.length);
    const at = this.claim(1 + room);
    const size = this.bytes.write(text, at + 1, room);
    this.bytes[at] = size;
    this.length = at + 1 + size;
  }

  longString(source: Buffer, start = 0, end = source.length): void {
    this.uint32(end - start);
    this.copy(source, start, end);
  }

  /** Leaves room for a 32-bit length, and returns what `endSection` needs to fill it in. */
  beginSection(): number {
    return this.claim(4);
  }

  endSection(lengthAt: number): void {
    putUint32(this.bytes, lengthAt, this.length - lengthAt - 4);
  }

  /** Whether it holds exactly these bytes. */
  holds(source: Buffer, start: number, end: number): boolean {
    const { bytes, length } = this;
    if (end - start !== length) return false;
    // From the end, where ids and counters differ.
    for (let i = length - 1; i >= 0; i--) if (bytes[i] !== source[start + i]) return false;
    return true;
  }

  replace(source: Buffer, start: number, end: number): void {
    this.length = 0;
    this.copy(source, start, end);
  }

  toBuffer(): Buffer {
    return Buffer.from(this.bytes.subarray(0, this.length));
  }
}
