/** AMQP's integers and strings, all big-endian. */
import { startsWithRange } from "../../../common/copy-bytes";
import { AmqpError } from "./errors";

export const MAX_SHORT_STRING_BYTES = 255;
/** Up to here a loop beats a call out of JavaScript. `copyBytes` would lose its views among so many buffers. */
const MAX_LOOP_BYTES = 128;
const NOTHING: Buffer = Buffer.alloc(0);
const NO_VIEW: DataView = new DataView(new ArrayBuffer(0));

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

  private view = NO_VIEW;

  /** Returns where the caller must write. */
  claim(size: number): number {
    const at = this.length;
    if (at + size > this.bytes.length) this.grow(size);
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
    const { bytes } = this;
    if (end - start > MAX_LOOP_BYTES) source.copy(bytes, at, start, end);
    else for (let from = start, to = at; from < end; ) bytes[to++] = source[from++] as number;
  }

  append(other: ByteWriter): void {
    this.copy(other.bytes, 0, other.length);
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
    return end - start === this.length && startsWithRange(this.view, source, start, this.length);
  }

  replace(source: Buffer, start: number, end: number): void {
    this.length = 0;
    this.copy(source, start, end);
  }

  /** Empties it, and lets go of its memory. */
  release(): void {
    this.bytes = NOTHING;
    this.view = NO_VIEW;
    this.length = 0;
  }

  toBuffer(): Buffer {
    return Buffer.from(this.bytes.subarray(0, this.length));
  }

  private grow(extraBytes: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(64, 2 * this.length + extraBytes));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}
