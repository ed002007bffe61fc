import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type FrameFile, startMarkOf } from "../files/frame-file";
import { BLOCK_BYTES, IndexBlock } from "./index-block";

export interface LostFile {
  readonly baseOffset: number;
  readonly endOffset: number;
}

/**
 * The log files that a folder should have and does not. Each sealed file's header says where the next one
 * begins, the last one's where the first does, and a lost last file leaves its index behind.
 */
export function findLostFiles(directory: string, files: readonly FrameFile[]): LostFile[] {
  const lost: LostFile[] = [];
  const last = files.at(-1);
  let expected = last?.hasHeader ? startMarkOf(files) : undefined;
  for (const file of files) {
    if (expected !== undefined && expected < file.number)
      lost.push({ baseOffset: expected, endOffset: file.number });
    expected = file.hasHeader ? Math.max(expected ?? 0, file.endMark) : undefined;
  }

  const indexNames = existsSync(directory)
    ? readdirSync(directory).filter((name) => name.endsWith(".index"))
    : [];
  for (const name of indexNames.sort()) {
    const baseOffset = Number.parseInt(name, 10);
    if (!(baseOffset > (last?.number ?? -1))) continue;
    const endOffset = indexedEndOffset(readFileSync(join(directory, name)));
    if (endOffset > baseOffset) lost.push({ baseOffset, endOffset });
  }
  return lost;
}

function indexedEndOffset(index: Buffer): number {
  for (let number = Math.floor(index.length / BLOCK_BYTES) - 1; number >= 0; number--) {
    const block = new IndexBlock(number);
    index.copy(block.bytes, 0, number * BLOCK_BYTES);
    if (block.accept(block.salt)) return block.entry(block.count - 1).endOffset;
  }
  return 0;
}
