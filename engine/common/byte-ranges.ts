/** Questions about the bytes from `start` to `end`, answered with no slice and no string. */

const ZERO = 0x30;

export function startsWith(bytes: Buffer, start: number, end: number, prefix: Buffer): boolean {
  if (end - start < prefix.length) return false;
  for (let i = 0; i < prefix.length; i++) if (bytes[start + i] !== prefix[i]) return false;
  return true;
}

export const isExactly = (bytes: Buffer, start: number, end: number, other: Buffer): boolean =>
  end - start === other.length && startsWith(bytes, start, end, other);

/** NaN unless it is digits alone. */
export function decimalAt(bytes: Buffer, start: number, end: number): number {
  let value = start < end ? 0 : Number.NaN;
  for (let at = start; at < end; at++) {
    const digit = (bytes[at] as number) - ZERO;
    if (digit < 0 || digit > 9) return Number.NaN;
    value = value * 10 + digit;
  }
  return value;
}
