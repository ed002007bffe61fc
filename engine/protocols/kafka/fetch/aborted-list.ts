import { batchSize, isMarker, isTransactional, producerIdOf } from "../../../records/batch-header";
import { readMarker } from "../../../records/marker";
import type { AbortedRange } from "../../../topics/transactions/aborted-ranges";
import type { StableView } from "../../../topics/transactions/stable-view";

/**
 * The aborted transactions among the batches of one answer. A consumer drops a producer's batches from such a
 * first offset up to its next abort marker, and this follows the same steps.
 */
export class AbortedList {
  private readonly ranges: AbortedRange[] = [];
  private readonly dropping = new Set<number>();

  /** Returns false for a batch that a consumer would drop wrongly, because the marker before it is gone. */
  add(run: Buffer, at: number, view: StableView): boolean {
    if (!isTransactional(run, at)) return true;
    const producerId = producerIdOf(run, at);
    if (isMarker(run, at)) {
      const isDropping = this.dropping.has(producerId);
      if (isDropping && !readMarker(run.subarray(at, at + batchSize(run, at))).commits)
        this.dropping.delete(producerId);
      return true;
    }
    const range = view.abortOf(run, at);
    if (!range) return !this.dropping.has(producerId);
    if (!this.dropping.has(producerId)) this.ranges.push(range);
    this.dropping.add(producerId);
    return true;
  }

  /** Some clients rely on the order. */
  sorted(): AbortedRange[] {
    return this.ranges.sort((a, b) => a.firstOffset - b.firstOffset);
  }
}
