/** How far behind the queues are whose home this node is. A queue's lag is all that is not yet acknowledged. */
import { type Family, gauge } from "../../metrics/prometheus";
import type { MetricsRange } from "../../metrics/ranges";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import { keyOf } from "../../protocols/kafka/groups/consumer/partition-sets";
import type { QueueDefinition, QueueStatus } from "../../queues/types";
import type { Broker } from "../../types";
import type { LagPoint } from "../consumers/types";
import type { Sight } from "../gate/sight";
import { lagKeyOf } from "../lag/histories";
import {
  type Laggard,
  LagRound,
  type LagTools,
  lagAlerts,
  MAX_AGES,
  MAX_LAGGARDS,
  nextWatch,
  type Position,
  secondsBehindAt,
  type Watch,
} from "../lag/laggards";
import { NodeMethod } from "../live-nodes";
import type { Alert } from "../types";
import type { QueueLag } from "./types";

/** A consumer's pace is taken over this long at least, and twice as long at most. */
const ACK_WINDOW_MS = 10_000;

/** What each consumer had acknowledged at some time, by its label. */
interface AckMark {
  readonly time: number;
  readonly acked: ReadonlyMap<string, number>;
}

interface Measured {
  readonly lag: QueueLag;
  /** By the consumer's label. */
  readonly ackedPerSecond: ReadonlyMap<string, number>;
}

const lagKeyOfQueue = ({ id }: QueueDefinition): string => lagKeyOf("queue", id);

export class QueueLags {
  private readonly watches = new WeakMap<QueueDefinition, { watch: Watch; marks: AckMark[] }>();
  private round = new LagRound<AmqpQueue>();
  /** As of the last round. */
  private laggards: Laggard<AmqpQueue>[] = [];
  private readonly measures: NodeMethod<string, Measured | undefined>;

  constructor(
    private readonly broker: Broker,
    private readonly tools: LagTools,
  ) {
    this.measures = new NodeMethod(broker, "queues.lag", (id) => this.measureHere(id));
  }

  note(queue: AmqpQueue, { ready, unacked, endOffset, totals, consumers }: QueueStatus): void {
    const now = { time: Date.now(), lag: ready + unacked, produced: endOffset, consumed: totals.acked };
    const { watch: before, marks = [] } = this.watches.get(queue) ?? {};
    const key = lagKeyOfQueue(queue);
    this.tools.histories.note(key, before, now, consumers.length > 0);
    const watch = nextWatch(before, now, consumers.length);
    if (consumers.length > 0 && now.time - (marks.at(-1)?.time ?? 0) >= ACK_WINDOW_MS)
      marks.push({ time: now.time, acked: new Map(consumers.map(({ label, acked }) => [label, acked])) });
    this.watches.set(queue, { watch, marks: marks.slice(-2) });
    // One that nobody has ever consumed is a place to keep messages, as for dead letters.
    if (watch.usedAt > 0 || totals.acked > 0) this.round.add(queue, key, watch);
  }

  /** Its home is elsewhere. */
  forget(queue: QueueDefinition): void {
    this.watches.delete(queue);
  }

  async endRound(): Promise<void> {
    const { round } = this;
    this.round = new LagRound();
    this.laggards = await round.end(this.tools.probes, (queue) => this.positionsOf(queue));
  }

  /** From any node. Undefined if the queue's home does not answer. */
  async measure({ id }: QueueDefinition, homeId: number): Promise<Measured | undefined> {
    return (await this.measures.askEach([[homeId, id]])).get(homeId);
  }

  history(queue: QueueDefinition, range: MetricsRange): Promise<LagPoint[]> {
    return this.tools.histories.points(lagKeyOfQueue(queue), range);
  }

  alertsFor(sight: Sight): Alert[] {
    const seen = this.laggards.filter(
      ({ subject: { data, deleted } }) => !deleted && sight.has("topic", data.name, data.vhost),
    );
    return lagAlerts("queue", seen, this.tools, ({ id, data: { name, vhost } }) => ({
      name,
      link: { queue: { id, name, vhost } },
    }));
  }

  family(): Family {
    return gauge(
      "queue_lag_seconds",
      `Age of the oldest unacknowledged message, for the ${MAX_LAGGARDS} consumed queues that are furthest behind`,
      this.laggards.flatMap(({ subject: { data }, secondsBehind: value }) =>
        data.owner || value === null ? [] : { labels: { vhost: data.vhost, queue: data.name }, value },
      ),
    );
  }

  private positionsOf(queue: QueueDefinition): Position[] {
    const oldest = this.broker.queues.statusHere(queue)?.oldest ?? [];
    return oldest
      .slice(0, MAX_AGES)
      .map(({ partition, offset }) => [keyOf(queue.topicId, partition), offset]);
  }

  private async measureHere(id: string): Promise<Measured | undefined> {
    const { queues } = this.broker;
    const queue = queues.findById(id);
    const status = queue && queues.statusHere(queue);
    if (!status) return undefined;
    const { histories, probes } = this.tools;
    const { watch, marks: [mark] = [] } = this.watches.get(queue) ?? {};
    if (watch) histories.begin(lagKeyOfQueue(queue), watch);
    const seconds = (Date.now() - (mark?.time ?? Number.NaN)) / 1000;
    const ackedPerSecond = new Map<string, number>();
    for (const { label, acked } of seconds >= 1 ? status.consumers : []) {
      const before = mark?.acked.get(label);
      if (before !== undefined) ackedPerSecond.set(label, Math.max(0, acked - before) / seconds);
    }
    const [secondsBehind = null] = await secondsBehindAt(probes, [this.positionsOf(queue)]);
    return { lag: { secondsBehind, ...histories.paceOf(lagKeyOfQueue(queue)) }, ackedPerSecond };
  }
}
