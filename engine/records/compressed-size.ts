/**
 * The most that compressed bytes can expand to, read from their framing. The native codecs take no output
 * limit, so this is what keeps a small batch from filling memory. Reading past the end throws a RangeError.
 */
const GZIP_MAX_EXPANSION = 1032;
/** Its densest element gives 64 bytes for 3. */
const SNAPPY_MAX_EXPANSION = 22;
const LZ4_MAGIC = 0x184d2204;
const LZ4_MAX_EXPANSION = 255;
const ZSTD_MAGIC = 0xfd2fb528;
const ZSTD_MAX_BLOCK_BYTES = 128 * 1024;
const ZSTD_BLOCK = { raw: 0, repeatedByte: 1 } as const;

/** Of the last member alone. In one that is cut short the trailer is noise, which must not pass for a size. */
export function gzipLastSize(packed: Buffer): number {
  const size = packed.readUInt32LE(packed.length - 4);
  if (size > packed.length * GZIP_MAX_EXPANSION) throw new Error("its trailer is malformed");
  return size;
}

/** A raw snappy block starts with its exact size, which the decoder enforces. */
export function snappyBlockSize(block: Buffer): number {
  let size = 0;
  for (let at = 0; at < 5; at++) {
    const byte = block.readUInt8(at);
    size += (byte & 0x7f) * 0x80 ** at;
    if (size > block.length * SNAPPY_MAX_EXPANSION) break;
    if (byte < 0x80) return size;
  }
  throw new Error("the size of a block is malformed");
}

export function lz4SizeBound(frame: Buffer): number {
  if (frame.readUInt32LE(0) !== LZ4_MAGIC) throw new Error("it is not in the frame format");
  const flags = frame.readUInt8(4);
  const maxBlockBytes = 1 << (8 + 2 * ((frame.readUInt8(5) >> 4) & 7));
  const blockChecksumBytes = flags & 0x10 ? 4 : 0;
  let at = 7 + (flags & 0x08 ? 8 : 0) + (flags & 0x01 ? 4 : 0);
  let bound = 0;
  for (let header = frame.readInt32LE(at); header !== 0; header = frame.readInt32LE(at)) {
    const size = header & 0x7fffffff;
    const isStored = header < 0;
    bound += isStored ? size : Math.min(maxBlockBytes, size * LZ4_MAX_EXPANSION);
    at += 4 + size + blockChecksumBytes;
  }
  if (at + 4 + (flags & 0x04 ? 4 : 0) !== frame.length) throw new Error("it is not exactly one frame");
  return bound;
}

/** The content size in a frame's header is optional, and checked only at the frame's end: count blocks. */
export function zstdSizeBound(frames: Buffer): number {
  let bound = 0;
  let at = 0;
  do {
    if (frames.readUInt32LE(at) !== ZSTD_MAGIC) throw new Error("a frame's magic number is wrong");
    const descriptor = frames.readUInt8(at + 4);
    at += zstdHeaderSize(descriptor);
    for (let isLast = false; !isLast; ) {
      const header = frames.readUIntLE(at, 3);
      const type = (header >> 1) & 3;
      const size = header >> 3;
      isLast = (header & 1) === 1;
      bound += type === ZSTD_BLOCK.raw || type === ZSTD_BLOCK.repeatedByte ? size : ZSTD_MAX_BLOCK_BYTES;
      at += 3 + (type === ZSTD_BLOCK.repeatedByte ? 1 : size);
    }
    if (descriptor & 0x04) at += 4;
  } while (at < frames.length);
  return bound;
}

function zstdHeaderSize(descriptor: number): number {
  const isSingleSegment = (descriptor & 0x20) !== 0;
  const sizeFlag = descriptor >> 6;
  const contentSizeBytes = sizeFlag === 0 && !isSingleSegment ? 0 : 1 << sizeFlag;
  const dictionaryIdBytes = (1 << (descriptor & 3)) >> 1;
  return 5 + (isSingleSegment ? 0 : 1) + dictionaryIdBytes + contentSizeBytes;
}
