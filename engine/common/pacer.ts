import { setImmediate as nextTurn } from "node:timers/promises";

const MIN_SLICE_MS = 0.25;
const MAX_SLICE_MS = 20;

/** Cuts background work into short slices: `if (pacer.due) await pacer.rest()`. */
export class Pacer {
  private sliceEnd = performance.now() + MIN_SLICE_MS;

  /**
   * On a saturated loop one turn takes many milliseconds, and the shortest slice for each would starve the
   * work. So a slice lasts `share` of the turn before it, which adds that share to a latency already there.
   */
  constructor(private readonly share = 0.2) {}

  get due(): boolean {
    return performance.now() >= this.sliceEnd;
  }

  /** Lets sockets and disk completions run before the next slice. */
  async rest(): Promise<void> {
    const restedAt = performance.now();
    await this.pause();
    const now = performance.now();
    this.sliceEnd = now + Math.min(MAX_SLICE_MS, Math.max(MIN_SLICE_MS, (now - restedAt) * this.share));
  }

  protected pause(): Promise<unknown> {
    return nextTurn();
  }
}
