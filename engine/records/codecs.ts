/** The four codecs of a Kafka batch. The native ones load on first use, to keep start-up short. */
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { gunzip, gunzipSync, gzip, gzipSync } from "node:zlib";
import { messageOf } from "../common/errors";
import { gzipLastSize, lz4SizeBound, snappyBlockSize, zstdSizeBound } from "./compressed-size";

export interface Codec {
  compressSync(plain: Buffer): Buffer;
  compress(plain: Buffer): Promise<Buffer>;
  /** No less than the decompressed size, unless the codec enforces `maxBytes` by itself. */
  sizeOf(packed: Buffer): number;
  decompressSync(packed: Buffer, maxBytes: number): Buffer;
  decompress(packed: Buffer, maxBytes: number): Promise<Buffer>;
}

/** A native codec did not load, as on a platform that it has no build for. */
export class CodecMissing extends Error {}

function load(name: string): unknown {
  try {
    return createRequire(import.meta.url)(name);
  } catch (cause) {
    throw new CodecMissing(`${name} does not load: ${messageOf(cause)}`, { cause });
  }
}

function lazy<Module>(name: string): () => Module {
  let loaded: Module | undefined;
  return () => (loaded ??= load(name) as Module);
}

const snappy = lazy<typeof import("snappy")>("snappy");
const lz4 = lazy<typeof import("lz4-napi")>("lz4-napi");
const zstd = lazy<typeof import("@toondepauw/node-zstd")>("@toondepauw/node-zstd");

const ZSTD_LEVEL = 3;
/** Java's snappy framing: this magic, two int32 versions, then raw blocks that each follow an int32 length. */
const XERIAL_MAGIC = Buffer.from("\x82SNAPPY\0", "latin1");
const XERIAL_HEADER = Buffer.concat([XERIAL_MAGIC, Buffer.from([0, 0, 0, 1, 0, 0, 0, 1])]);

function frameSnappy(block: Buffer): Buffer {
  const length = Buffer.allocUnsafe(4);
  length.writeInt32BE(block.length);
  return Buffer.concat([XERIAL_HEADER, length, block]);
}

/** Other clients write one raw block with no framing. */
function snappyBlocks(packed: Buffer): Buffer[] {
  if (!XERIAL_MAGIC.equals(packed.subarray(0, XERIAL_MAGIC.length))) return [packed];
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER.length; at < packed.length; ) {
    const end = at + 4 + packed.readUInt32BE(at);
    if (end > packed.length) throw new Error("a block is cut short");
    blocks.push(packed.subarray(at + 4, end));
    at = end;
  }
  return blocks;
}

export const CODECS = {
  gzip: {
    compressSync: (plain) => gzipSync(plain),
    compress: (plain) => promisify(gzip)(plain),
    sizeOf: gzipLastSize,
    decompressSync: (packed, maxBytes) => gunzipSync(packed, { maxOutputLength: maxBytes }),
    decompress: (packed, maxBytes) => promisify(gunzip)(packed, { maxOutputLength: maxBytes }),
  },
  snappy: {
    compressSync: (plain) => frameSnappy(snappy().compressSync(plain)),
    compress: async (plain) => frameSnappy(await snappy().compress(plain)),
    sizeOf: (packed) => snappyBlocks(packed).reduce((sum, block) => sum + snappyBlockSize(block), 0),
    decompressSync: (packed) =>
      Buffer.concat(snappyBlocks(packed).map((block) => snappy().uncompressSync(block) as Buffer)),
    async decompress(packed) {
      // One block at a time, so that one batch cannot take the threads that disk writes need.
      const parts: Buffer[] = [];
      for (const block of snappyBlocks(packed)) parts.push((await snappy().uncompress(block)) as Buffer);
      return Buffer.concat(parts);
    },
  },
  lz4: {
    compressSync: (plain) => lz4().compressFrameSync(plain),
    compress: (plain) => lz4().compressFrame(plain),
    sizeOf: lz4SizeBound,
    decompressSync: (packed) => lz4().decompressFrameSync(packed),
    decompress: (packed) => lz4().decompressFrame(packed),
  },
  zstd: {
    compressSync: (plain) => new (zstd().Encoder)(ZSTD_LEVEL).encodeSync(plain),
    compress: (plain) => new (zstd().Encoder)(ZSTD_LEVEL).encode(plain),
    sizeOf: zstdSizeBound,
    decompressSync: (packed) => new (zstd().Decoder)().decodeSync(packed),
    decompress: (packed) => new (zstd().Decoder)().decode(packed),
  },
} satisfies Record<string, Codec>;
