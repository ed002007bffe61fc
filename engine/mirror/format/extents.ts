/**
 * A mirrored file is a list of extents, each a stretch of an object under `data/`. An object is extents back to
 * back and nothing else. An extent is stored in blocks of up to 1 MiB, so that a part of it can be checked:
 *
 *    the block's bytes, then uint32 little-endian: their CRC-32C, continued from that of "OBJECT@POSITION"
 */
import { crc32c } from "../../common/checksum";
import { BrokerError } from "../../common/errors";

const MIB = 1024 * 1024;
export const BLOCK_BYTES = MIB;
const CHECKSUM_BYTES = 4;
export const MAX_EXTENT_BYTES = 8 * MIB;
/** From this size an extent has an object to itself, and is never written again. Smaller ones share packs. */
export const LARGE_BYTES = 2 * MIB;
export const DATA_FOLDER = "data/";

export interface Extent {
  /** "TERM-NUMBER". No name is used twice. */
  readonly object: string;
  readonly objectBytes: number;
  /** Its position in the object. */
  readonly at: number;
  /** Without checksums. */
  readonly length: number;
  /** CRC-32C of those bytes, to tell whether a local copy still is the same. 0 for a large extent. */
  readonly checksum: number;
}

/** An extent, and where it starts in its file. */
export interface PlacedExtent {
  readonly extent: Extent;
  readonly start: number;
}

export class ObjectDamaged extends BrokerError {
  constructor(
    readonly key: string,
    readonly isMissing: boolean,
  ) {
    super("DATA_DAMAGED", `The mirror's object ${key} ${isMissing ? "is missing" : "fails its checksum"}`);
  }
}

export const dataKey = (object: string): string => DATA_FOLDER + object;
export const termOf = (object: string): number => Number.parseInt(object, 10);
export const storedBytesOf = (length: number): number =>
  length + CHECKSUM_BYTES * Math.ceil(length / BLOCK_BYTES);
export const lengthOf = (extents: readonly Extent[]): number =>
  extents.reduce((sum, { length }) => sum + length, 0);

export const blockChecksum = (block: Uint8Array, object: string, position: number): number =>
  crc32c(block, crc32c(Buffer.from(`${object}@${position}`)));

export function* overlapping(extents: readonly Extent[], from: number, to: number): Generator<PlacedExtent> {
  let start = 0;
  for (const extent of extents) {
    if (start >= to) return;
    if (start + extent.length > from) yield { extent, start };
    start += extent.length;
  }
}

/** Where in its object the blocks lie that hold the extent's bytes `from` to `to`. */
export function storedRange({ at, length }: Extent, from = 0, to = length): { start: number; end: number } {
  const first = Math.floor(from / BLOCK_BYTES) * BLOCK_BYTES;
  const last = Math.min(length, Math.ceil(to / BLOCK_BYTES) * BLOCK_BYTES);
  return { start: at + storedBytesOf(first), end: at + storedBytesOf(last) };
}

/** The extent's bytes `from` to `to`, checked, as views of `stored`, which begins at `storedAt` in the object. */
export function unpack(
  extent: Extent,
  stored: Buffer | undefined,
  storedAt: number,
  from = 0,
  to = extent.length,
): Buffer[] {
  const { object } = extent;
  if (!stored) throw new ObjectDamaged(dataKey(object), true);
  const parts: Buffer[] = [];
  for (let start = from - (from % BLOCK_BYTES); start < to; start += BLOCK_BYTES) {
    const position = extent.at + storedBytesOf(start);
    const end = position - storedAt + Math.min(BLOCK_BYTES, extent.length - start);
    const block = stored.subarray(position - storedAt, end);
    if (
      end + CHECKSUM_BYTES > stored.length ||
      stored.readUInt32LE(end) !== blockChecksum(block, object, position)
    )
      throw new ObjectDamaged(dataKey(object), false);
    parts.push(block.subarray(Math.max(0, from - start), to - start));
  }
  return parts;
}
