import { isText } from "./bytes";
import { PACKET, REASON } from "./constants";
import { MqttError, malformed, violation } from "./errors";
import { MAX_CONTROL_PACKET_BYTES, MAX_PACKET_BYTES } from "./limits";

const MAX_VARIABLE_INT_BYTES = 4;

/** The whole size of the packet that starts at `start`, or 0 while the bytes before `end` do not tell. */
export function packetSizeAt(bytes: Buffer, start: number, end: number): number {
  let length = 0;
  for (let count = 1; start + count < end; count++) {
    const byte = bytes[start + count] as number;
    length |= (byte & 0x7f) << (7 * (count - 1));
    if (byte < 0x80) return 1 + count + length;
    if (count === MAX_VARIABLE_INT_BYTES) throw malformed("The packet's length takes more than four bytes");
  }
  return 0;
}

/** The same, and throws for one that is too large. */
export function allowedSizeAt(bytes: Buffer, start: number, end: number): number {
  const size = packetSizeAt(bytes, start, end);
  const limit =
    ((bytes[start] as number) & 0xf0) === PACKET.publish ? MAX_PACKET_BYTES : MAX_CONTROL_PACKET_BYTES;
  if (size <= limit) return size;
  throw new MqttError(REASON.packetTooLarge, `The packet has ${size} bytes, and may have ${limit}`);
}

/** Reads fields in place, and throws an MqttError for any that is cut short or not valid. */
export class PacketReader {
  bytes: Buffer = Buffer.alloc(0);
  at = 0;
  end = 0;

  over(bytes: Buffer, start: number, end: number): this {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
    return this;
  }

  /** Stands behind the fixed header of a whole packet. */
  open(bytes: Buffer, start: number, end: number): this {
    let at = start + 1;
    while ((bytes[at++] as number) >= 0x80);
    return this.over(bytes, at, end);
  }

  get isDone(): boolean {
    return this.at >= this.end;
  }

  expectEnd(): void {
    if (!this.isDone) throw malformed("Bytes follow the packet's last field");
  }

  /** Steps over `length` bytes and returns where they start. */
  skip(length: number): number {
    const start = this.at;
    if (start + length > this.end) throw malformed("A field runs past the end of the packet");
    this.at = start + length;
    return start;
  }

  byte(): number {
    return this.bytes[this.skip(1)] as number;
  }

  uint16(): number {
    const at = this.skip(2);
    return ((this.bytes[at] as number) << 8) | (this.bytes[at + 1] as number);
  }

  uint32(): number {
    return this.bytes.readUInt32BE(this.skip(4));
  }

  variableInt(): number {
    let value = 0;
    for (let count = 0; count < MAX_VARIABLE_INT_BYTES; count++) {
      const byte = this.byte();
      value |= (byte & 0x7f) << (7 * count);
      if (byte < 0x80) return value;
    }
    throw malformed("A variable byte integer takes more than four bytes");
  }

  packetId(): number {
    const id = this.uint16();
    if (id === 0) throw violation("A packet identifier cannot be 0");
    return id;
  }

  /** Steps over a length and its bytes, and returns where those start. They end at `at`. */
  skipBinary(): number {
    return this.skip(this.uint16());
  }

  skipText(): number {
    const start = this.skipBinary();
    if (!isText(this.bytes, start, this.at))
      throw malformed("A string is not UTF-8, or holds a null character");
    return start;
  }

  /** It keeps a byte order mark. */
  text(): string {
    return this.bytes.toString("utf8", this.skipText(), this.at);
  }

  /** A copy. */
  binary(): Buffer {
    return Buffer.from(this.bytes.subarray(this.skipBinary(), this.at));
  }
}
