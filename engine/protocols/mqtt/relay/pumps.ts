/** The relays whose home is this node: runs them, and removes those that nothing needs any more. */
import { Pacer } from "../../../common/pacer";
import { forEachConcurrently } from "../../../common/serial";
import type { QueueDefinition } from "../../../queues/types";
import { partitionsOf } from "./context";
import type { Gate } from "./gate";
import type { ReferenceHolds } from "./holds";
import { Pump, type PumpContext } from "./pump";

/** A subscriber that reconnects with a clean session finds its relays still there. */
const GRACE_SWEEPS = 5;
const RETIRED_AT_ONCE = 1_000;

export class Pumps {
  private readonly running = new Map<QueueDefinition, Pump>();
  /** Those that no subscription matches, and for how many sweeps. */
  private readonly unwanted = new Map<QueueDefinition, number>();
  private readonly stopping = new Set<Promise<void>>();
  private surveyedVersions = "";
  private isClosed = false;

  constructor(
    private readonly context: PumpContext,
    private readonly gate: Gate,
    private readonly holds: ReferenceHolds,
  ) {}

  onHome(relay: QueueDefinition): () => void {
    this.start(relay);
    this.context.backlogs.note(relay);
    this.surveyedVersions = "";
    return () => this.leave(relay);
  }

  async sweep(): Promise<void> {
    if (!this.gate.isCurrent) return;
    await this.clearStaleMarks();
    await this.survey();
    const due: QueueDefinition[] = [];
    for (const [relay, sweeps] of this.unwanted) {
      this.unwanted.set(relay, sweeps + 1);
      if (sweeps >= GRACE_SWEEPS) due.push(relay);
    }
    const free = await this.withoutHolds(due);
    for (let at = 0; at < free.length && !this.isClosed; at += RETIRED_AT_ONCE)
      await this.retire(free.slice(at, at + RETIRED_AT_ONCE));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    for (const relay of this.running.keys()) this.leave(relay);
    await Promise.all(this.stopping);
  }

  private start(relay: QueueDefinition): void {
    const topic = this.context.queues.topicOf(relay);
    if (topic && !this.isClosed) this.running.set(relay, new Pump(this.context, relay, topic));
  }

  private leave(relay: QueueDefinition): void {
    const stopped = this.running.get(relay)?.stop();
    this.running.delete(relay);
    this.unwanted.delete(relay);
    if (!stopped) return;
    this.stopping.add(stopped);
    void stopped.then(() => this.stopping.delete(stopped));
  }

  private isWanted(relay: QueueDefinition): boolean {
    const topic = this.context.queues.topicOf(relay);
    return !this.gate.isCurrent || (topic !== undefined && this.gate.isWanted(topic, "mqtt"));
  }

  private async survey(): Promise<void> {
    const versions = `${this.context.subscriptions.version}:${this.context.topics.routingVersion}`;
    if (versions === this.surveyedVersions) return;
    this.surveyedVersions = versions;
    const pacer = new Pacer();
    for (const relay of this.running.keys()) {
      if (this.isWanted(relay)) this.unwanted.delete(relay);
      else if (!this.unwanted.has(relay)) this.unwanted.set(relay, 0);
      if (pacer.due) await pacer.rest();
    }
  }

  /** Those that a crash left. Once a pump consumes here, an earlier home can no longer delete its relay. */
  private async clearStaleMarks(): Promise<void> {
    const stale: string[] = [];
    for (const id of [...this.gate.marked]) {
      const relay = this.context.queues.findById(id);
      const pump = relay && this.running.get(relay);
      await pump?.started;
      if (pump || !relay) stale.push(id);
    }
    await this.gate.setMarks(stale, false);
  }

  private async withoutHolds(relays: readonly QueueDefinition[]): Promise<QueueDefinition[]> {
    if (relays.length === 0) return [];
    const partitions = relays.flatMap((relay) => partitionsOf(this.context, relay));
    const held = new Set([...(await this.holds.of(partitions)).keys()].map(({ topic }) => topic.id));
    return relays.filter(({ topicId }) => !held.has(topicId));
  }

  /** A write that passed the gate before the mark was for a subscription that this node sees after the mark. */
  private async retire(relays: readonly QueueDefinition[]): Promise<void> {
    const { queues } = this.context;
    const ids = relays.map(({ id }) => id);
    await this.gate.setMarks(ids, true);
    const idle = relays.filter((relay) => this.running.has(relay) && !this.isWanted(relay));
    try {
      await Promise.all(idle.map((relay) => this.running.get(relay)?.stop()));
      const free = (await this.withoutHolds(idle)).filter((relay) => this.running.has(relay));
      await forEachConcurrently(free, RETIRED_AT_ONCE, (relay) => queues.delete(relay, { ifUnused: true }));
    } finally {
      for (const relay of idle) if (this.running.has(relay) && !relay.deleted) this.start(relay);
      await this.clearStaleMarks();
    }
  }
}
