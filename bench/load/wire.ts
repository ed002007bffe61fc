/** The big-endian fields that requests are made of. Not for hot loops. */
import { writeInt64 } from "../../engine/records/batch-header";

export const LENGTH_PREFIX_BYTES = 4;

function integer(value: number, sizeBytes: number): Buffer {
  const bytes = Buffer.alloc(sizeBytes);
  bytes.writeIntBE(value, 0, sizeBytes);
  return bytes;
}

export const int8 = (value: number): Buffer => integer(value, 1);
export const int16 = (value: number): Buffer => integer(value, 2);
export const int32 = (value: number): Buffer => integer(value, 4);

export function int64(value: number): Buffer {
  const bytes = Buffer.alloc(8);
  writeInt64(bytes, 0, value);
  return bytes;
}

export const fields = (...parts: Buffer[]): Buffer => Buffer.concat(parts);
export const string16 = (text: string): Buffer => fields(int16(Buffer.byteLength(text)), Buffer.from(text));
/** A frame, or any other run of bytes behind its int32 length. */
export const sized = (...parts: Buffer[]): Buffer =>
  fields(int32(parts.reduce((sum, part) => sum + part.length, 0)), ...parts);

/** Overwrites the `width` ASCII digits that start at `at`. */
export function writeDigits(bytes: Buffer, at: number, width: number, value: number): void {
  let rest = value;
  for (let position = at + width - 1; position >= at; position--) {
    bytes[position] = 0x30 + (rest % 10);
    rest = (rest / 10) | 0;
  }
}
