/** Writes pieces of files as objects: a large piece by itself, and small ones together. */
import { crc32c } from "../../common/checksum";
import { forEachConcurrently } from "../../common/serial";
import type { Bucket } from "../bucket/types";
import {
  BLOCK_BYTES,
  blockChecksum,
  dataKey,
  type Extent,
  LARGE_BYTES,
  MAX_EXTENT_BYTES,
  storedBytesOf,
} from "../format/extents";
import { withRetries } from "../retry";

const OBJECTS_AT_ONCE = 4;
const READS_AT_ONCE = 4;
const MAX_OBJECT_BYTES = storedBytesOf(MAX_EXTENT_BYTES);

export interface Piece {
  /** At most MAX_EXTENT_BYTES. */
  readonly length: number;
  read(into: Buffer, position: number): Promise<void>;
  /** Set once the bucket holds it. */
  extent?: Extent;
}

export class Uploader {
  uploadedBytes = 0;
  private count = 0;
  /** Shared memory, so that the bucket's thread sends it with no copy. Reused, since fresh pages are slow. */
  private readonly buffers: Buffer[] = [];

  constructor(
    private readonly bucket: Bucket,
    private readonly term: number,
    private readonly signal: AbortSignal,
  ) {}

  /** After a failure, the pieces that have an extent are stored all the same. `onObject` hears of each try. */
  async upload(pieces: readonly Piece[], onObject: (object: string) => void): Promise<void> {
    await forEachConcurrently(intoObjects(pieces), OBJECTS_AT_ONCE, (content) => {
      const object = `${this.term}-${++this.count}`;
      onObject(object);
      return this.write(object, content);
    });
  }

  releaseBuffers(): void {
    this.buffers.length = 0;
  }

  private async write(object: string, pieces: readonly Piece[]): Promise<void> {
    const buffer = this.buffers.pop() ?? Buffer.from(new SharedArrayBuffer(MAX_OBJECT_BYTES));
    let objectBytes = 0;
    const placed = pieces.map((piece) => {
      const at = objectBytes;
      objectBytes += storedBytesOf(piece.length);
      return { piece, at, checksum: 0 };
    });
    await forEachConcurrently(placed, READS_AT_ONCE, async (place) => {
      const { piece, at } = place;
      for (let start = 0; start < piece.length; start += BLOCK_BYTES) {
        const position = at + storedBytesOf(start);
        const block = buffer.subarray(position, position + Math.min(BLOCK_BYTES, piece.length - start));
        await piece.read(block, start);
        // Only small extents are ever written again, so only they need it.
        if (piece.length < LARGE_BYTES) place.checksum = crc32c(block, place.checksum);
        buffer.writeUInt32LE(blockChecksum(block, object, position), position + block.length);
      }
    });

    const { bucket, signal } = this;
    let tries = 0;
    await withRetries(() => {
      tries++;
      return bucket.put(dataKey(object), [buffer.subarray(0, objectBytes)], { signal });
    }, signal);
    // A try that was given up may still be sending from it.
    if (tries === 1) this.buffers.push(buffer);
    this.uploadedBytes += objectBytes;
    for (const { piece, at, checksum } of placed)
      piece.extent = { object, objectBytes, at, length: piece.length, checksum };
  }
}

function* intoObjects(pieces: readonly Piece[]): Generator<Piece[]> {
  let pack: Piece[] = [];
  let packBytes = 0;
  for (const piece of pieces.filter(({ length }) => length < LARGE_BYTES)) {
    const storedBytes = storedBytesOf(piece.length);
    if (packBytes + storedBytes > MAX_OBJECT_BYTES) {
      yield pack;
      pack = [];
      packBytes = 0;
    }
    pack.push(piece);
    packBytes += storedBytes;
  }
  if (pack.length > 0) yield pack;
  for (const piece of pieces) if (piece.length >= LARGE_BYTES) yield [piece];
}
