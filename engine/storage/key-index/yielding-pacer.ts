import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { Pacer } from "../../common/pacer";
import type { Backlog } from "../files/backlog";

/** Producers count as active for this long after an append, which outlasts their wait for a slow sync. */
const ACTIVE_MS = 50;
const MIN_NAP_MS = 2;
const MAX_NAP_MS = 12;

/**
 * A pacer for work that nobody waits for. It runs freely while nothing is appended. Beside producers it naps
 * after each slice, the longer the busier they keep the loop, and so takes a tenth to a fiftieth of its time.
 */
export class YieldingPacer extends Pacer {
  /** While set, someone is waiting after all. */
  hurried = false;
  private seenBytes = 0;
  private activeUntil = 0;
  private napMs = MIN_NAP_MS;

  constructor(
    private readonly backlog: Backlog,
    private readonly signal: AbortSignal,
  ) {
    super(0);
  }

  override async rest(): Promise<void> {
    if (this.seenBytes !== this.backlog.addedBytes) this.activeUntil = performance.now() + ACTIVE_MS;
    this.seenBytes = this.backlog.addedBytes;
    if (!this.hurried && performance.now() < this.activeUntil) {
      const before = performance.eventLoopUtilization();
      await sleep(this.napMs);
      const { utilization } = performance.eventLoopUtilization(before);
      this.napMs = MIN_NAP_MS + Math.round(utilization * (MAX_NAP_MS - MIN_NAP_MS));
    }
    await super.rest();
    this.signal.throwIfAborted();
  }
}
