/**
 * A frame is: uint8 type, uint16 channel, uint32 payload size, the payload, 0xCE. A message is a method frame, a
 * content header (uint16 class, uint16 0, uint64 body size, properties), and as many body frames as it takes.
 */
import { type ByteWriter, malformed, putUint32 } from "./bytes";
import { AmqpError } from "./errors";

export const PROTOCOL_HEADER = Buffer.from("AMQP\x00\x00\x09\x01", "latin1");

export const FRAME = { method: 1, header: 2, body: 3, heartbeat: 8 } as const;
export const FRAME_HEAD_BYTES = 7;
export const FRAME_OVERHEAD_BYTES = 8;
export const FRAME_END = 0xce;
export const HEARTBEAT_FRAME = Buffer.from([FRAME.heartbeat, 0, 0, 0, 0, 0, 0, FRAME_END]);

export const BASIC_CLASS = 60;
/** What precedes the properties in a content header. */
export const CONTENT_HEAD_BYTES = 12;

/** Returns where the payload goes. */
export function putFrameHead(bytes: Buffer, at: number, type: number, channel: number, size: number): number {
  bytes[at] = type;
  bytes[at + 1] = channel >>> 8;
  bytes[at + 2] = channel;
  putUint32(bytes, at + 3, size);
  return at + FRAME_HEAD_BYTES;
}

/** Returns what `endFrame` needs. */
export function beginFrame(writer: ByteWriter, type: number, channel: number): number {
  const at = writer.claim(FRAME_HEAD_BYTES);
  return putFrameHead(writer.bytes, at, type, channel, 0) - 4;
}

export function endFrame(writer: ByteWriter, sizeAt: number): void {
  writer.endSection(sizeAt);
  writer.uint8(FRAME_END);
}

/** Returns where the body's size lies. */
export function writeContentHeader(
  writer: ByteWriter,
  channel: number,
  properties: ByteWriter,
  bodySize: number,
): number {
  const sizeAt = beginFrame(writer, FRAME.header, channel);
  writer.uint32(BASIC_CLASS << 16);
  const bodySizeAt = writer.length;
  writer.uint64(bodySize);
  writer.append(properties);
  endFrame(writer, sizeAt);
  return bodySizeAt;
}

const SHOWN_BYTES = 16;

function describe(type: number, payload: Uint8Array): string {
  const extent = payload.length > SHOWN_BYTES ? `first ${SHOWN_BYTES}` : "all";
  return `type ${type}, ${extent} octets = <<${payload.subarray(0, SHOWN_BYTES).join()}>>`;
}

export const frameTooLarge = (type: number, size: number, frameMaxBytes: number): AmqpError =>
  malformed(
    `${describe(type, new Uint8Array())}: {frame_too_large,${size},${frameMaxBytes - FRAME_OVERHEAD_BYTES}}`,
  );

/** For a whole frame that has a wrong end or type, or that has no place where it came. */
export function badFrame(frame: Buffer): AmqpError {
  const type = frame[0] as number;
  const described = describe(type, frame.subarray(FRAME_HEAD_BYTES, -1));
  if (frame.at(-1) !== FRAME_END)
    return malformed(`${described}: {invalid_frame_end_marker,${frame.at(-1)}}`);
  if (!Object.values<number>(FRAME).includes(type)) return malformed(`${described}: unknown_frame`);
  return new AmqpError("UNEXPECTED_FRAME", described);
}
