import { dirname } from "node:path";
import { baseOffsetOf, endOffsetOf } from "../../records/batch-header";
import { FileBuilder } from "../files/file-builder";
import { FrameType, NONE } from "../files/frame";
import { FrameFile } from "../files/frame-file";
import { FrameScan } from "../files/frame-scan";
import type { BatchRewriter } from "../types";
import { Segment } from "./segment";
import type { BlockCache } from "./segment-index";

export const REWRITE_EXTENSION = "rewrite";
/** Positions in a file are 32-bit. */
const MAX_MERGED_BYTES = 2 ** 31;

export interface RewriteJob {
  readonly startOffset: number;
  readonly endOffset: number;
  readonly rewriter: BatchRewriter;
  readonly mergeBelowBytes: number;
}

/**
 * Writes what `job` keeps of the first of the `following` segments into a synced file, still under a temporary name, and
 * goes on with the next ones while that file is small, so that compaction leaves few. `merged` is absent if
 * the file would be the same as its one source.
 */
export async function rewriteSegments(
  following: readonly Segment[],
  job: RewriteJob,
  cache: BlockCache,
): Promise<{ merged: Segment | undefined; sourceCount: number }> {
  const { context, handle, number, logId } = (following[0] as Segment).file;
  const file = new FrameFile(context, dirname(handle.path), number, logId, REWRITE_EXTENSION);
  const merged = new Segment(file, cache);
  let changed = false;
  let sourceCount = 0;
  try {
    const builder = new FileBuilder(file);
    for (const source of following) {
      const isFull = file.size >= job.mergeBelowBytes || file.size + source.file.size > MAX_MERGED_BYTES;
      // Tells recovery which later files this one has taken in, and which comes next.
      file.endMark = source.baseOffset;
      if (source.baseOffset >= job.endOffset || (sourceCount > 0 && isFull)) break;
      if (++sourceCount > 1) changed = true;
      const scan = new FrameScan(source.file, {
        checkBodies: true,
        onDamage(position) {
          throw source.file.damagedAt(position);
        },
      });
      while (scan.next() || (await scan.refill())) {
        const { payload: batch, appendedAt } = scan.frame;
        const stamps = [scan.frame.stamp(0)];
        const inRange = baseOffsetOf(batch) >= job.startOffset && endOffsetOf(batch) <= job.endOffset;
        const payload = inRange ? await job.rewriter(batch) : batch;
        changed ||= payload !== batch;
        if (!payload) continue;
        const position = await builder.add({
          type: FrameType.batch,
          appendedAt,
          stamps,
          targets: NONE,
          payload,
        });
        merged.indexBatch(payload, baseOffsetOf(payload), position, appendedAt);
      }
    }
    if (changed) await builder.finish();
  } catch (error) {
    await file.handle.remove();
    throw error;
  }
  if (!changed) await file.handle.remove();
  return { merged: changed ? merged : undefined, sourceCount };
}
