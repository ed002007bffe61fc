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

export interface RewriteJob {
  readonly startOffset: number;
  readonly endOffset: number;
  readonly rewriter: BatchRewriter;
}

/** The longest run of segments from the first that fits in one file, so that compaction leaves few. */
export function firstMergeGroup(segments: readonly Segment[], maxBytes: number): Segment[] {
  let bytes = 0;
  return segments.filter((segment, index) => {
    bytes += segment.file.size;
    return index === 0 || bytes <= maxBytes;
  });
}

/**
 * Writes what `job` keeps of sealed segments into one synced file, still under a temporary name.
 * Returns nothing if that would be the same as the one segment given.
 */
export async function rewriteSegments(
  group: readonly Segment[],
  nextBaseOffset: number,
  job: RewriteJob,
  cache: BlockCache,
): Promise<Segment | undefined> {
  const { context, handle, number, logId } = (group[0] as Segment).file;
  const file = new FrameFile(context, dirname(handle.path), number, logId, REWRITE_EXTENSION);
  // Tells recovery which later files this one has taken in.
  file.endMark = nextBaseOffset;
  const merged = new Segment(file, cache);
  let changed = group.length > 1;
  try {
    const builder = new FileBuilder(file);
    for (const source of group) {
      const scan = new FrameScan(source.file, {
        checkBodies: true,
        onDamage(position) {
          throw source.file.damagedAt(position);
        },
      });
      while (scan.next() || (await scan.refill())) {
        const { payload: batch, appendedAt, stamps } = scan.frame;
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
  if (changed) return merged;
  await file.handle.remove();
  return undefined;
}
