/**
 * Every frame between nodes, big-endian:
 *
 *   0 uint32 size of the whole frame    4 uint8 kind    5 its body
 *
 * A connection begins with the handshake, and then carries either link messages or calls.
 */
import { ProtocolError } from "../socket/types";

/** Of all that nodes say to each other. `hello` and `refusal` stay the same in every version. */
export const PROTOCOL_VERSION = 1;

export const KIND = {
  hello: 1,
  challenge: 2,
  proof: 3,
  refusal: 4,
  heartbeat: 5,
  json: 6,
  append: 7,
  call: 8,
  answer: 9,
  shared: 10,
} as const;

export const KIND_AT = 4;
export const BODY_AT = 5;
/** The largest batch, and room for what surrounds it. */
export const MAX_FRAME_BYTES = 64 * 1024 * 1024 + 64 * 1024;
export const MAX_HANDSHAKE_FRAME_BYTES = 512;

/** 0 while the bytes before `end` do not tell. */
export function frameSize(bytes: Buffer, at: number, end: number, limitBytes: number): number {
  if (end - at < KIND_AT) return 0;
  const size = bytes.readUInt32BE(at);
  if (size < BODY_AT || size > limitBytes) throw new ProtocolError("It sent a frame of an impossible size");
  return size;
}

export function parseObject(bytes: Buffer, start: number, end: number): Record<string, unknown> {
  try {
    const value = JSON.parse(bytes.toString("utf8", start, end));
    if (typeof value === "object" && value !== null) return value;
  } catch {}
  throw new ProtocolError("It sent something other than a JSON object");
}
