import { existsSync, readFileSync } from "node:fs";
import { relative } from "node:path";
import type { FrameFile } from "../files/frame-file";
import type { IndexProblem } from "../index-damaged";
import { BLOCK_BYTES, IndexBlock } from "./index-block";

export function verifySegmentIndex(file: FrameFile): IndexProblem | undefined {
  const path = file.siblingPath("index");
  if (!existsSync(path)) return undefined;
  const bytes = readFileSync(path);
  for (let position = 0; position < bytes.length; position += BLOCK_BYTES) {
    const block = new IndexBlock(position / BLOCK_BYTES);
    bytes.copy(block.bytes, 0, position);
    if (!block.accept(file.salt)) {
      return {
        file: relative(file.context.dataDir, path),
        position,
        message: "an index block fails its checksum",
      };
    }
    const last = block.entry(block.count - 1);
    if (last.position + last.frameSize > file.size) file.damagedAt(file.size);
  }
  return undefined;
}
