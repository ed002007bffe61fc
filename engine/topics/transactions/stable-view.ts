import { groupBy } from "../../common/groups";
import { firstIndexWhere } from "../../common/search";
import { baseOffsetOf, isMarker, isTransactional, producerIdOf } from "../../records/batch-header";
import type { AbortedRange, AbortedRanges } from "./aborted-ranges";

/** One search of the aborted ranges serves the batches in this many offsets. */
const WINDOW_OFFSETS = 1_024;

/**
 * What a reader of committed records may see of a partition. Take it before reading: it stays true of the
 * batches below `endOffset`, even if compaction or retention remove them meanwhile.
 */
export class StableView {
  private windowStart = -1;
  private window: Map<number, AbortedRange[]> | undefined;

  constructor(
    /** The last stable offset. */
    readonly endOffset: number,
    private readonly aborted?: AbortedRanges,
  ) {}

  /** Whether the batch holds messages for such a reader. */
  shows(batch: Buffer): boolean {
    if (baseOffsetOf(batch) >= this.endOffset) return false;
    return !isTransactional(batch) || (!isMarker(batch) && !this.abortOf(batch));
  }

  /** The aborted transaction that a transactional batch belongs to, if any. */
  abortOf(bytes: Buffer, at = 0): AbortedRange | undefined {
    const offset = baseOffsetOf(bytes, at);
    const ranges = this.windowAt(offset - (offset % WINDOW_OFFSETS)).get(producerIdOf(bytes, at));
    const range =
      ranges?.[firstIndexWhere(ranges.length, (each) => (ranges[each] as AbortedRange).endOffset > offset)];
    return range && range.firstOffset <= offset ? range : undefined;
  }

  private windowAt(startOffset: number): Map<number, AbortedRange[]> {
    if (this.window && startOffset === this.windowStart) return this.window;
    const ranges = this.aborted?.within(startOffset, startOffset + WINDOW_OFFSETS) ?? [];
    const window = groupBy(ranges, ({ producerId }) => producerId);
    this.windowStart = startOffset;
    this.window = window;
    return window;
  }
}
