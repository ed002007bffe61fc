import { setTimeout as sleep } from "node:timers/promises";
import { Pacer } from "../common/pacer";
import type { Backlog } from "./files/backlog";

/** Producers count as active for this long after an append, which outlasts their wait for a slow sync. */
const ACTIVE_MS = 50;

/**
 * A pacer for work that nobody waits for. It runs freely while nothing is appended, and beside producers naps
 * after each slice: a thread that never sleeps also delays the threads that it shares a core with.
 */
export class YieldingPacer extends Pacer {
  private seenBatches = 0;
  private activeUntil = 0;

  constructor(
    private readonly backlog: Backlog,
    share?: number,
  ) {
    super(share);
  }

  protected override pause(): Promise<unknown> {
    const { producedBatches } = this.backlog;
    if (this.seenBatches !== producedBatches) this.activeUntil = performance.now() + ACTIVE_MS;
    this.seenBatches = producedBatches;
    return performance.now() < this.activeUntil ? this.nap() : super.pause();
  }

  protected nap(): Promise<unknown> {
    return sleep(1);
  }
}
