import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_MS = 0.25;

/** Cuts background work into short slices: `if (pacer.due) await pacer.rest()`. */
export class Pacer {
  private sliceEnd = performance.now() + SLICE_MS;

  get due(): boolean {
    return performance.now() >= this.sliceEnd;
  }

  /** Lets sockets and disk completions run before the next slice. */
  async rest(): Promise<void> {
    await nextTurn();
    this.sliceEnd = performance.now() + SLICE_MS;
  }
}
