/** MessagePack, read straight into JSON text. Its libraries allocate what an array claims, and mend bad UTF-8. */
import {
  type Decoder,
  type Json,
  type JsonWriter,
  NANOS_PER_SECOND,
  requireEnd,
  unsignedOf,
} from "./json-writer";

const TIMESTAMP_EXTENSION = -1;

/** 32 bits of seconds; or 30 of nanoseconds and 34 of seconds; or 32 of nanoseconds and 64 of signed seconds. */
function epochNanosOf(data: Uint8Array): bigint | undefined {
  if (![4, 8, 12].includes(data.length)) return undefined;
  const bits = unsignedOf(data);
  const [seconds, nanos] =
    data.length === 12 ? [BigInt.asIntN(64, bits), bits >> 64n] : [BigInt.asUintN(34, bits), bits >> 34n];
  return nanos < NANOS_PER_SECOND ? seconds * NANOS_PER_SECOND + nanos : undefined;
}

class PackReader {
  position = 0;
  private readonly view: DataView;

  constructor(
    private readonly bytes: Uint8Array,
    private readonly writer: JsonWriter,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** In each run of first bytes, the next one takes a size or a number that is twice as wide. */
  read(): Json {
    const { writer, view } = this;
    const head = this.size(1);
    if (head <= 0x7f) return writer.scalar(head);
    if (head <= 0x8f) return this.map(head - 0x80);
    if (head <= 0x9f) return this.array(head - 0x90);
    if (head <= 0xbf) return this.string(head - 0xa0);
    if (head === 0xc1) throw new Error(`byte ${this.position - 1} is 0xc1, which begins no value`);
    if (head <= 0xc3) return writer.scalar(head === 0xc0 ? null : head === 0xc3);
    if (head <= 0xc6) return writer.bytes(this.take(this.size(1 << (head - 0xc4))));
    if (head <= 0xc9) return this.extension(this.size(1 << (head - 0xc7)));
    if (head === 0xca) return writer.float32(view.getFloat32(this.pass(4)));
    if (head === 0xcb) return writer.scalar(view.getFloat64(this.pass(8)));
    if (head <= 0xce) return writer.scalar(this.size(1 << (head - 0xcc)));
    if (head === 0xcf) return writer.scalar(view.getBigUint64(this.pass(8)));
    if (head <= 0xd2) return writer.scalar(this.signed(1 << (head - 0xd0)));
    if (head === 0xd3) return writer.scalar(view.getBigInt64(this.pass(8)));
    if (head <= 0xd8) return this.extension(1 << (head - 0xd4));
    if (head <= 0xdb) return this.string(this.size(1 << (head - 0xd9)));
    if (head <= 0xdd) return this.array(this.size(2 << (head - 0xdc)));
    if (head <= 0xdf) return this.map(this.size(2 << (head - 0xde)));
    return writer.scalar(head - 0x100);
  }

  /** Returns where the passed bytes begin. */
  private pass(length: number): number {
    if (length > this.bytes.length - this.position) throw new Error("it is cut short");
    this.position += length;
    return this.position - length;
  }

  private take(length: number): Uint8Array {
    return this.bytes.subarray(this.pass(length), this.position);
  }

  private size(widthBytes: number): number {
    let size = 0;
    for (let at = this.pass(widthBytes); at < this.position; at++) size = size * 256 + this.view.getUint8(at);
    return size;
  }

  private signed(widthBytes: number): number {
    const unusedBits = 32 - 8 * widthBytes;
    return (this.size(widthBytes) << unusedBits) >> unusedBits;
  }

  /** Before the format had a type for bytes, they were written as a string. */
  private string(length: number): Json {
    return this.writer.textOrBytes(this.take(length));
  }

  private *repeat<const Item>(count: number, readItem: () => Item): Generator<Item> {
    for (let left = count; left > 0; left--) yield readItem();
  }

  private array(count: number): Json {
    return this.writer.list(() => this.repeat(count, () => this.read()));
  }

  private map(count: number): Json {
    return this.writer.object(() => this.repeat(count, () => [this.read(), this.read()]));
  }

  private extension(length: number): Json {
    const { writer } = this;
    const [type, data] = [this.signed(1), this.take(length)];
    const epochNanos = type === TIMESTAMP_EXTENSION ? epochNanosOf(data) : undefined;
    const time = epochNanos === undefined ? undefined : writer.time(epochNanos);
    return time ?? writer.object(() => [[writer.scalar(`ext ${type}`), writer.bytes(data)]]);
  }
}

export const decodeMessagePack: Decoder = (bytes, writer) => {
  const reader = new PackReader(bytes, writer);
  const json = reader.read();
  requireEnd(reader.position, bytes);
  return { json, notes: [] };
};
