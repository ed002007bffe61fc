/** Turns the bare entries that the mirror holds of a segment's index back into its blocks. */
import type { DiskFile } from "../../storage/files/disk-file";
import { FILE_HEADER_BYTES } from "../../storage/files/frame-file";
import { BLOCK_BYTES, BLOCK_ENTRY_BYTES, ENTRY_BYTES, IndexBlock } from "../../storage/segment/index-block";

const BLOCKS_AT_ONCE = 256;

const positionOf = (entryByte: number): number =>
  entryByte + (BLOCK_BYTES - BLOCK_ENTRY_BYTES) * (Math.floor(entryByte / BLOCK_ENTRY_BYTES) + 1);

/** In any order. The blocks' headers are left to `sealIndex`. */
export function writeEntries(file: DiskFile, entries: Buffer, start: number): Promise<void> {
  const first = positionOf(start);
  const bytes = Buffer.alloc(positionOf(start + entries.length - 1) + 1 - first);
  for (let done = 0; done < entries.length; ) {
    const count = BLOCK_ENTRY_BYTES - ((start + done) % BLOCK_ENTRY_BYTES);
    done += entries.copy(bytes, positionOf(start + done) - first, done, done + count);
  }
  return file.write([bytes], first);
}

/** Seals the blocks that hold the entry bytes `from` to `to`. Resolves with where the last entry's frame ends. */
export async function sealIndex(file: DiskFile, salt: number, from: number, to: number): Promise<number> {
  const blockCount = Math.ceil(to / BLOCK_ENTRY_BYTES);
  let indexedEnd = FILE_HEADER_BYTES;
  for (let first = Math.floor(from / BLOCK_ENTRY_BYTES); first < blockCount; first += BLOCKS_AT_ONCE) {
    const bytes = Buffer.alloc(Math.min(BLOCKS_AT_ONCE, blockCount - first) * BLOCK_BYTES);
    await file.read(bytes, first * BLOCK_BYTES);
    for (let at = 0; at * BLOCK_BYTES < bytes.length; at++) {
      const block = new IndexBlock(first + at, bytes.subarray(at * BLOCK_BYTES, (at + 1) * BLOCK_BYTES));
      const count = Math.min(BLOCK_ENTRY_BYTES, to - block.number * BLOCK_ENTRY_BYTES) / ENTRY_BYTES;
      block.sealed(salt, count);
      const { position, frameSize } = block.entry(count - 1);
      indexedEnd = position + frameSize;
    }
    await file.write([bytes], first * BLOCK_BYTES);
  }
  return indexedEnd;
}
