/** Zigzag varints, written with arithmetic because timestamp deltas pass 32 bits. */

const magnitudeOf = (value: number): number => (value < 0 ? -value - 1 : value);

export function varintSize(value: number): number {
  if (value >= 0 && value < 0x2000) return value < 0x40 ? 1 : 2;
  let size = 1;
  for (let limit = 0x40; magnitudeOf(value) >= limit; limit *= 0x80) size++;
  return size;
}

/** Returns the position after the varint. */
export function writeVarint(bytes: Buffer, at: number, value: number): number {
  if (value < -1 || value >= 0x2000) return writeLongVarint(bytes, at, value);
  const zigzag = (value << 1) ^ (value >> 31);
  if (zigzag < 0x80) {
    bytes[at] = zigzag;
    return at + 1;
  }
  bytes[at] = zigzag | 0x80;
  bytes[at + 1] = zigzag >> 7;
  return at + 2;
}

function writeLongVarint(bytes: Buffer, at: number, value: number): number {
  // The sign goes in apart, since doubling the magnitude would round it above 2^52.
  const magnitude = magnitudeOf(value);
  let low = (magnitude % 0x40) * 2 + (value < 0 ? 1 : 0);
  let next = at;
  for (let rest = Math.floor(magnitude / 0x40); rest > 0; rest = Math.floor(rest / 0x80)) {
    bytes[next++] = low | 0x80;
    low = rest % 0x80;
  }
  bytes[next] = low;
  return next + 1;
}
