import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { StorageContext } from "../files/context";
import { FILE_HEADER_BYTES, FrameFile, startMarkOf } from "../files/frame-file";
import { openLogFiles, recoverTail } from "../files/recovery";
import { findLostFiles } from "./lost-files";
import { FRAME_OVERHEAD, Segment } from "./segment";
import type { BlockCache } from "./segment-index";
import { REWRITE_EXTENSION } from "./segment-rewrite";

/** The segments of one log as a crash or a clean stop left them, each with a whole index. */
export async function recoverSegments(
  context: StorageContext,
  directory: string,
  logId: number,
  cache: BlockCache,
): Promise<Segment[]> {
  for (const name of existsSync(directory) ? readdirSync(directory) : []) {
    if (name.endsWith(`.${REWRITE_EXTENSION}`)) await context.disk.remove(join(directory, name));
  }

  const segments: Segment[] = [];
  for (const file of await withLostFilesMarked(context, directory, logId)) {
    const segment = new Segment(file, cache);
    const wasMerged = file.number < (segments.at(-1)?.file.endMark ?? 0);
    if (wasMerged) await segment.remove();
    else segments.push(segment);
  }

  for (const [at, segment] of segments.entries()) {
    const next = segments[at + 1];
    segment.index.load();
    // An index entry is stored only once its frame is synced.
    if (!next) await recoverTail(segment.file, segment.indexedBytes);
    await segment.catchUpIndex(next?.baseOffset ?? segment.file.endMark);
  }
  return segments;
}

/** A lost file gets a stand-in that looks cut short, so its offsets are damage from then on, and not a gap. */
async function withLostFilesMarked(
  context: StorageContext,
  directory: string,
  logId: number,
): Promise<FrameFile[]> {
  const files = await openLogFiles(context, directory, logId);
  const lost = findLostFiles(directory, files);
  if (lost.length === 0) return files;
  for (const { handle } of files) handle.retire();
  for (const { baseOffset, endOffset } of lost) {
    const standIn = new FrameFile(context, directory, baseOffset, logId);
    standIn.synced = FILE_HEADER_BYTES + FRAME_OVERHEAD;
    standIn.startMark = files.length > 0 ? startMarkOf(files) : baseOffset;
    standIn.endMark = endOffset;
    await standIn.create();
    standIn.handle.retire();
  }
  return openLogFiles(context, directory, logId);
}
