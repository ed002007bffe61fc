/** The index's pages and its state record: a key of one letter and a number, and a value that starts with a checksum. */
import { crc32c } from "../../common/checksum";

/** Positive float64s sort as their big-endian bytes do. */
export function numberedKey(letter: string, number: number): Buffer {
  const key = Buffer.alloc(9, letter);
  key.writeDoubleBE(number, 1);
  return key;
}

const checksumOf = (key: Buffer, value: Buffer): number => crc32c(value.subarray(4), crc32c(key));

export function writeChecksum(key: Buffer, value: Buffer): void {
  value.writeUInt32LE(checksumOf(key, value), 0);
}

export const hasValidChecksum = (key: Buffer, value: Buffer): boolean =>
  value.length >= 4 && value.readUInt32LE(0) === checksumOf(key, value);
