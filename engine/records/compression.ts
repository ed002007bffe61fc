import { BrokerError, hasCode, messageOf } from "../common/errors";
import { BATCH } from "./batch-header";
import { CODECS, type Codec, CodecMissing } from "./codecs";

/** In the order of their ids in a batch's attributes. */
export const COMPRESSIONS = ["none", "gzip", "snappy", "lz4", "zstd"] as const;
export type Compression = (typeof COMPRESSIONS)[number];

export const COMPRESSION_MASK = 0x07;
export const MAX_DECOMPRESSED_BYTES = 64 * 1024 * 1024;
/** Up to here, the work is shorter than a slice of background work, so it stays on this thread. */
const INLINE_BYTES = 128 * 1024;
const OVER_LIMIT = `they may expand past the limit of ${MAX_DECOMPRESSED_BYTES} bytes`;
const GZIP_OVER_LIMIT = "ERR_BUFFER_TOO_LARGE";
const OUT_OF_MEMORY = /allocation failed|failed to allocate|(insufficient|not enough) memory/i;

/** This node cannot open the batch, which may well be sound. */
export class BeyondReach extends BrokerError {}

export function compressionOf(bytes: Buffer, at = 0): Compression {
  const id = bytes.readInt16BE(at + BATCH.attributes) & COMPRESSION_MASK;
  const compression = COMPRESSIONS[id];
  if (!compression) throw new BrokerError("CORRUPT_BATCH", `The batch names unknown compression codec ${id}`);
  return compression;
}

export function compressSync(compression: Compression, plain: Buffer): Buffer {
  return compression === "none" ? plain : CODECS[compression].compressSync(plain);
}

export async function compress(compression: Compression, plain: Buffer): Promise<Buffer> {
  if (compression === "none" || plain.length <= INLINE_BYTES) return compressSync(compression, plain);
  return CODECS[compression].compress(plain);
}

/** Throws CORRUPT_BATCH: for bad input, or as `BeyondReach`, such as past MAX_DECOMPRESSED_BYTES. */
export async function decompress(compression: Compression, packed: Buffer): Promise<Buffer> {
  if (compression === "none") return packed;
  const codec: Codec = CODECS[compression];
  try {
    const size = codec.sizeOf(packed);
    if (size > MAX_DECOMPRESSED_BYTES) throw new Error(OVER_LIMIT);
    const plain = Math.max(size, packed.length) <= INLINE_BYTES ? decompressInline(codec, packed) : undefined;
    return plain ?? (await codec.decompress(packed, MAX_DECOMPRESSED_BYTES));
  } catch (cause) {
    const reason = hasCode(cause, GZIP_OVER_LIMIT) ? OVER_LIMIT : messageOf(cause);
    const mayBeSound = reason === OVER_LIMIT || cause instanceof CodecMissing || OUT_OF_MEMORY.test(reason);
    const Failure = mayBeSound ? BeyondReach : BrokerError;
    throw new Failure("CORRUPT_BATCH", `Cannot read the batch's ${compression} records: ${reason}`, {
      cause,
    });
  }
}

/** Gives up on gzip of several members, whose trailer tells the size of the last alone. */
function decompressInline(codec: Codec, packed: Buffer): Buffer | undefined {
  try {
    return codec.decompressSync(packed, INLINE_BYTES);
  } catch (error) {
    if (hasCode(error, GZIP_OVER_LIMIT)) return undefined;
    throw error;
  }
}
