import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { Pacer } from "../../common/pacer";

const SLICES_WHEN_QUIET = 32;
const NAP_MS = 1;
const QUIET_UTILIZATION = 0.1;
/** How long to stay away from a loop that others keep fully busy. */
const MAX_BACKOFF_MS = 12;

/**
 * A pacer for work that nobody waits for. It naps to see how busy others keep the loop, and takes nearly
 * all of a quiet one and about a fiftieth of a busy one.
 */
export class YieldingPacer extends Pacer {
  /** While set, someone is waiting after all. */
  hurried = false;
  private slicesLeft = 0;
  /** Smoothed, since a producer that waits for a slow sync looks quiet for a moment. */
  private utilization = 0;

  constructor(private readonly signal: AbortSignal) {
    super();
  }

  override async rest(): Promise<void> {
    if (!this.hurried && this.slicesLeft-- <= 0) {
      const before = performance.eventLoopUtilization();
      await sleep(NAP_MS);
      const { utilization } = performance.eventLoopUtilization(before);
      this.utilization += (utilization - this.utilization) / 4;
      if (this.utilization < QUIET_UTILIZATION) this.slicesLeft = SLICES_WHEN_QUIET;
      else await sleep(this.utilization * MAX_BACKOFF_MS);
    }
    await super.rest();
    this.signal.throwIfAborted();
  }
}
