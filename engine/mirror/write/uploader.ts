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
  /**
   * Shared memory, so that the bucket's thread sends it with no copy. None is ever let go: the collectors do not
   * count it, so it would pile up in both threads.
   */
  private readonly buffers: Buffer[] = [];

  constructor(
    private readonly bucket: Bucket,
    private readonly term: number,
    private readonly signal: AbortSignal,
  ) {}

  /** After a failure, the pieces that have an extent are stored all the same. `onObject` hears of each try. */
  async upload(pieces: readonly Piece[], onObject: (object: string) => void): Promise<void> {
    await forEachConcurrently(intoObjects(pieces), OBJECTS_AT_ONCE, async (content) => {
      const buffer = this.buffers.pop() ?? Buffer.from(new SharedArrayBuffer(MAX_OBJECT_BYTES));
      await this.write(content, buffer, onObject).finally(() => this.buffers.push(buffer));
    });
  }

  private async write(
    pieces: readonly Piece[],
    buffer: Buffer,
    onObject: (object: string) => void,
  ): Promise<void> {
    let objectBytes = 0;
    const placed = pieces.map((piece) => {
      const at = objectBytes;
      objectBytes += storedBytesOf(piece.length);
      return { piece, at, checksum: 0 };
    });
    const blocks: { block: Buffer; position: number }[] = [];
    await forEachConcurrently(placed, READS_AT_ONCE, async (place) => {
      const { piece, at } = place;
      for (let start = 0; start < piece.length; start += BLOCK_BYTES) {
        const position = at + storedBytesOf(start);
        const block = buffer.subarray(position, position + Math.min(BLOCK_BYTES, piece.length - start));
        await piece.read(block, start);
        // Only small extents are ever written again, so only they need it.
        if (piece.length < LARGE_BYTES) place.checksum = crc32c(block, place.checksum);
        blocks.push({ block, position });
      }
    });

    const { bucket, signal } = this;
    // Each try has a name of its own: one that was given up may still land, with whatever the buffer holds then.
    const object = await withRetries(async () => {
      const name = `${this.term}-${++this.count}`;
      onObject(name);
      for (const { block, position } of blocks)
        buffer.writeUInt32LE(blockChecksum(block, name, position), position + block.length);
      await bucket.put(dataKey(name), [buffer.subarray(0, objectBytes)], { signal });
      return name;
    }, signal);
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
