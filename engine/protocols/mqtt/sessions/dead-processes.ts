import { forEachConcurrently } from "../../../common/serial";
import type { Process, Queues } from "../../../queues/types";
import type { Claim, SessionShard } from "./session-shard";
import { processKeyOf } from "./stored";
import { UNANNOUNCED } from "./transitions";

/** A node whose lease has lapsed takes a new one at once if it can, and then keeps its connections. */
const GRACE_MS = 1_000;
const MAX_AT_ONCE = 1_024;

/** Closes the connections of processes that have ended. Who leads the shard has no bearing on that. */
export class DeadProcesses {
  private missingSince = new Map<string, number>();

  constructor(private readonly queues: Queues) {}

  async closeConnections(shards: readonly SessionShard[]): Promise<void> {
    const now = performance.now();
    const missingSince = new Map<string, number>();
    const closing: Promise<void>[] = [];
    for (const shard of shards) {
      for (const [key, records] of shard.records.byProcess) {
        const [first] = records.values();
        const process = first?.connection as Process;
        if (key === processKeyOf(this.queues.process) || this.queues.isAlive(process)) continue;
        const since = this.missingSince.get(key) ?? now;
        missingSince.set(key, since);
        if (process.nodeId !== this.queues.process.nodeId && now - since < GRACE_MS) continue;
        const claims = [...records.values()] as Claim[];
        closing.push(
          forEachConcurrently(claims, MAX_AT_ONCE, (claim) => shard.disconnect(claim, UNANNOUNCED)),
        );
      }
    }
    this.missingSince = missingSince;
    // A shard whose write failed is loaded again, and has its turn then.
    await Promise.allSettled(closing);
  }
}
