import { performance } from "node:perf_hooks";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Backlog } from "../files/backlog";
import { YieldingPacer } from "../yielding-pacer";

const MIN_NAP_MS = 2;
const MAX_NAP_MS = 12;

/**
 * An index that lags only makes lookups slower, so its naps are the longer the busier producers keep the loop.
 * Beside them it takes a tenth to a fiftieth of the time.
 */
export class IndexingPacer extends YieldingPacer {
  /** While set, someone is waiting after all. */
  hurried = false;
  private napMs = MIN_NAP_MS;

  constructor(
    backlog: Backlog,
    private readonly signal: AbortSignal,
  ) {
    super(backlog, 0);
  }

  override async rest(): Promise<void> {
    await super.rest();
    this.signal.throwIfAborted();
  }

  protected override async nap(): Promise<unknown> {
    if (this.hurried) return nextTurn();
    const before = performance.eventLoopUtilization();
    await sleep(this.napMs);
    const { utilization } = performance.eventLoopUtilization(before);
    this.napMs = MIN_NAP_MS + Math.round(utilization * (MAX_NAP_MS - MIN_NAP_MS));
  }
}
