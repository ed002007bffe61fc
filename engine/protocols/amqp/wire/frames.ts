/**
 * A frame is: uint8 type, uint16 channel, uint32 payload size, the payload, 0xCE. A message is a method frame, a
 * content header (uint16 class, uint16 0, uint64 body size, properties), and as many body frames as it takes.
 */
import { putUint32 } from "./bytes";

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
