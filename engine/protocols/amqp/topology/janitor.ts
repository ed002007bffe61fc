/**
 * Collects what a deletion has left dead, and deletes auto-delete exchanges. Each rule looks only at the present
 * state, so any node may apply it at any time, and a sweep finds whatever a crash interrupted.
 */
import { messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { Pacer } from "../../../common/pacer";
import { Repeater } from "../../../common/repeater";
import { forEachConcurrently, SharedRounds } from "../../../common/serial";
import type { QueueDefinition } from "../../../queues/types";
import type { Broker } from "../../../types";
import { DELAY_KIND, delayQueueOf, QUEUE_KIND } from "../queues/directory";
import { type ExchangeEntry, stampKey } from "./entries";
import { removeExchange } from "./exchanges";
import type { Topology } from "./topology";
import type { QueueData } from "./types";

export const SWEEP_PAUSE_MS = 30_000;
/** Every node sees a deletion. They wait for different times, so that most find nothing left to do. */
const MAX_STAGGER_MS = 500;
const KEYS_PER_WRITE = 5_000;
const CONCURRENCY = 64;

export class Janitor {
  /** The ids of queues and exchanges that are gone, or may have to go. */
  private readonly noted = new Set<string>();
  private suspects = new Set<string>();
  private readonly rounds = new SharedRounds(() => this.collectNoted());
  private readonly sweeper: Repeater;
  private readonly firstSweep: Promise<void>;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly broker: Broker,
    private readonly topology: Topology,
    private readonly logger: Logger,
    pauseMs: number,
  ) {
    const { queues } = broker;
    topology.watch({
      onBindingRemoved: ({ sourceId }) => topology.exchangeById(sourceId)?.autoDelete && this.note(sourceId),
      onExchangeRemoved: ({ id }) => {
        this.note(id);
        this.note(delayQueueOf(queues, id)?.id);
      },
      onHostRemoved: ({ id: removedId }) => {
        for (const { id, hostId } of topology.exchangesById.values()) if (hostId === removedId) this.note(id);
        for (const { id, data } of queues.all<QueueData>(QUEUE_KIND))
          if (data.hostId === removedId) this.note(id);
      },
    });
    queues.watch({
      onQueueAdded() {},
      onQueueRemoved: ({ id }) => topology.bindingsTo.get(id).size > 0 && this.note(id),
    });
    this.sweeper = new Repeater({ name: "AMQP sweep", pauseMs, logger, job: () => this.sweep() });
    this.firstSweep = broker.cluster.isClustered ? Promise.resolve() : this.logged(this.sweep());
  }

  note(id: string | undefined): void {
    if (id === undefined || this.isClosed) return;
    this.noted.add(id);
    const delayMs = this.broker.cluster.isClustered ? Math.random() * MAX_STAGGER_MS : 0;
    this.timer ??= setTimeout(() => void this.tidy(), delayMs).unref();
  }

  /** Resolves when all that is noted has been collected, or left to a sweep. Never rejects. */
  async tidy(): Promise<void> {
    await this.firstSweep;
    await this.logged(this.rounds.next());
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.sweeper.stop();
    await this.tidy();
  }

  private logged(work: Promise<void>): Promise<void> {
    return work.catch((error) => {
      if (!this.isClosed) this.logger.warn({ error: messageOf(error) }, "Dead AMQP bindings stay for now");
    });
  }

  /**
   * In a cluster a binding may arrive before its queue, and anywhere a delay queue is made before its exchange.
   * Those are dead only if two sweeps in a row find them so.
   */
  private async sweep(): Promise<void> {
    const { topology, broker } = this;
    const earlier = this.suspects;
    this.suspects = new Set();
    if (broker.cluster.isClustered && !topology.isCurrent) return;
    await topology.whenCurrent();
    const pacer = new Pacer();
    for (const id of this.allIds()) {
      if (pacer.due) await pacer.rest();
      if (!this.needsCollecting(id)) continue;
      const isCertain = !broker.cluster.isClustered && broker.queues.findById(id)?.kind !== DELAY_KIND;
      (isCertain || earlier.has(id) ? this.noted : this.suspects).add(id);
    }
    await this.rounds.next();
  }

  private *allIds(): Iterable<string> {
    const { exchangesById, stamped, bindingsFrom, bindingsTo } = this.topology;
    for (const ids of [exchangesById, stamped, bindingsFrom, bindingsTo]) yield* ids.keys();
    for (const kind of [QUEUE_KIND, DELAY_KIND]) for (const { id } of this.broker.queues.all(kind)) yield id;
  }

  private needsCollecting(id: string): boolean {
    const exchange = this.topology.exchangesById.get(id);
    if (exchange) return this.topology.hasLapsed(exchange) || this.isAbandoned(exchange);
    const queue = this.broker.queues.findById(id);
    return !queue || this.isOrphan(queue);
  }

  /** The stamp shows that it has had a binding. */
  private isAbandoned({ id, autoDelete }: ExchangeEntry): boolean {
    return autoDelete && this.topology.stamped.has(id) && this.topology.bindingsFrom.get(id).size === 0;
  }

  private isOrphan({ kind, name, data }: QueueDefinition): boolean {
    if (kind === DELAY_KIND) return !this.topology.exchangesById.has(name);
    return !this.topology.hostsById.has((data as QueueData).hostId);
  }

  /** What one pass deletes is noted in turn, until nothing more follows. */
  private async collectNoted(): Promise<void> {
    const { topology, noted } = this;
    const { queues } = this.broker;
    clearTimeout(this.timer);
    this.timer = undefined;
    while (noted.size > 0 && !this.isClosed) {
      const ids = [...noted];
      noted.clear();
      await topology.whenCurrent();
      if (topology.hasUnreadableEntries) return;
      const deadKeys = new Set<string>();
      await forEachConcurrently(ids, CONCURRENCY, async (id) => {
        if (this.isClosed || !topology.isCurrent || !this.needsCollecting(id)) return;
        const exchange = topology.exchangesById.get(id);
        if (exchange) return removeExchange(topology, exchange, { ifNoNewBinding: true });
        const queue = queues.findById(id);
        if (queue) return queues.delete(queue);
        for (const { key } of topology.bindingsFrom.get(id)) deadKeys.add(key);
        for (const { key } of topology.bindingsTo.get(id)) deadKeys.add(key);
        if (topology.stamped.has(id)) deadKeys.add(stampKey(id));
      });
      const changes = Array.from(deadKeys, (key) => [key, null] as const);
      for (let at = 0; at < changes.length; at += KEYS_PER_WRITE)
        await topology.table.write(changes.slice(at, at + KEYS_PER_WRITE));
    }
  }
}
