/** Packets byte by byte, for those that no client library would write. */
import { writeVariableInt } from "../wire/bytes";

type Part = number | Buffer | readonly Part[];

export const bytesOf = (...parts: readonly Part[]): Buffer =>
  Buffer.concat(
    parts.map((part) =>
      typeof part === "number" ? Buffer.of(part) : Buffer.isBuffer(part) ? part : bytesOf(...part),
    ),
  );

/** With its two bytes of length. */
export function field(content: string | Buffer | number[]): Buffer {
  const bytes = Buffer.from(content as Buffer);
  return bytesOf(bytes.length >> 8, bytes.length & 0xff, bytes);
}

/** Behind a variable byte integer that gives their length. */
export function sized(...parts: readonly Part[]): Buffer {
  const bytes = bytesOf(...parts);
  const length = Buffer.alloc(4);
  return bytesOf(length.subarray(0, writeVariableInt(length, 0, bytes.length)), bytes);
}

export const packet = (firstByte: number, ...parts: readonly Part[]): Buffer =>
  bytesOf(firstByte, sized(...parts));
