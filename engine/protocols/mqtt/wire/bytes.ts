/** MQTT's data types. Writers check no bounds, and return the position after what they wrote. */
import { isUtf8 } from "node:buffer";
import { copyBytes } from "../../../common/copy-bytes";

/** Well-formed UTF-8 with no null character. */
export function isText(bytes: Buffer, start: number, end: number): boolean {
  let bits = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (byte === 0) return false;
    bits |= byte;
  }
  return bits < 0x80 || isUtf8(bytes.subarray(start, end));
}

/** Text that is not empty and has no wildcard. */
export function isTopicName(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] === 0x2b || bytes[at] === 0x23) return false;
  return start < end && isText(bytes, start, end);
}

export const variableIntSize = (value: number): number =>
  value < 0x80 ? 1 : value < 0x4000 ? 2 : value < 0x20_0000 ? 3 : 4;

export function writeVariableInt(bytes: Buffer, start: number, value: number): number {
  let at = start;
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

export function writeUint16(bytes: Buffer, at: number, value: number): number {
  bytes[at] = value >>> 8;
  bytes[at + 1] = value;
  return at + 2;
}

export function writeBytes(bytes: Buffer, at: number, source: Buffer, start: number, end: number): number {
  copyBytes(source, start, end, bytes, at);
  return at + end - start;
}
