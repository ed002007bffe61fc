import type { InternalTable } from "../../../topics/internal-table";
import type { HeldSession, Holdings } from "./held-session";
import type { SessionShard } from "./session-shard";
import type { SessionClient } from "./types";

const ROUTINE_MS = 10_000;

/**
 * Compares this node's connections with their coordinators' records, after a change of leader and now and then.
 * It mends whatever a lost message left: a takeover that was never heard of, or a close that was never stored.
 */
export class RollCalls<Client extends SessionClient> {
  private leaders = "";
  private nextAt = 0;

  constructor(
    private readonly holdings: Holdings<Client>,
    private readonly table: InternalTable<SessionShard>,
  ) {}

  async holdIfDue(lastSerial: number): Promise<void> {
    const { shards } = this.table;
    const leaders = shards.map(({ leader }) => leader).join();
    if (lastSerial === 0 || (leaders === this.leaders && performance.now() < this.nextAt)) return;
    this.leaders = leaders;
    this.nextAt = performance.now() + ROUTINE_MS;
    const byShard = shards.map((): HeldSession<Client>[] => []);
    for (const session of this.holdings.sessions.values()) byShard[session.shard]?.push(session);
    const outcomes = await Promise.allSettled(
      byShard.map((held, shard) => this.hold(shard, held, lastSerial)),
    );
    if (outcomes.some(({ status }) => status === "rejected")) this.nextAt = 0;
  }

  private async hold(shard: number, held: readonly HeldSession<Client>[], upTo: number): Promise<void> {
    const { calls, queues } = this.holdings;
    // One that is still opening may rightly be unknown.
    const open = held.filter(({ state }) => state === "open");
    const serials = held.map(({ connection }) => connection.serial);
    const strangers = new Set(await calls.reconcile(shard, { process: queues.process, serials, upTo }, 0));
    for (const session of open) if (strangers.has(session.connection.serial)) void session.end("lost");
    for (const session of held) if (session.state === "closing") void session.storeClosure();
  }
}
