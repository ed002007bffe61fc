/** Each node looks over the queues whose home it is, for their rates, their problems and its metrics. */

import { Pacer } from "../../common/pacer";
import { SharedRounds } from "../../common/serial";
import { counter, type Family, gauge } from "../../metrics/prometheus";
import { DELAY_KIND, type DelayData, isAmqpQueue } from "../../protocols/amqp/queues/directory";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import type { QueueDefinition, QueueStatus } from "../../queues/types";
import type { Sight } from "../gate/sight";
import { NodeMethod } from "../live-nodes";
import { Top } from "../top";
import type { Alert } from "../types";
import { counted, quoted } from "../words";
import type { QueueLags } from "./lags";
import type { AmqpScope } from "./scope";
import type { QueueFigures } from "./types";

const PAUSE_MS = 2_000;
/** So that very many queues are looked at less often, and cost an idle node next to nothing. */
const PAUSE_MS_PER_QUEUE = 0.5;
/** Of its own, each queue would be a series, and short-lived ones have no end of names. */
const MAX_SERIES = 100;
const MAX_ALERTS = 10;

type Counts = QueueFigures["rates"];

interface Reading {
  readonly time: number;
  readonly counts: Counts;
  readonly rates: Counts;
}

interface Trouble {
  /** An AMQP queue, or what a delayed exchange holds back, under the exchange's id. */
  readonly queue: QueueDefinition;
  readonly problem: string;
}

interface Depth {
  readonly queue: AmqpQueue;
  readonly status: QueueStatus;
}

const NO_RATES: Counts = { published: 0, delivered: 0, acked: 0 };
const MEASURES: [name: string, help: string, of: (status: QueueStatus) => number][] = [
  ["messages_ready", "Messages that wait for a consumer", ({ ready }) => ready],
  ["messages_unacked", "Messages that consumers have yet to acknowledge", ({ unacked }) => unacked],
  ["consumers", "Consumers", ({ consumers }) => consumers.length],
];

const depthOf = ({ status }: Depth): number => status.ready + status.unacked;

export class QueueSurvey {
  /** As of the last look. */
  private troubles: Trouble[] = [];
  private dueAt = 0;
  private families: Family[] = [];
  private readonly readings = new WeakMap<QueueDefinition, Reading>();
  private readonly rounds = new SharedRounds(() => this.look());
  private readonly ask: NodeMethod<string[], [string, QueueFigures][]>;

  constructor(
    private readonly scope: AmqpScope,
    readonly lags: QueueLags,
  ) {
    const { broker, model } = scope;
    model.repeat("queue survey", PAUSE_MS, async () => {
      if (performance.now() >= this.dueAt) await this.rounds.next();
    });
    this.ask = new NodeMethod(broker, "queues.figures", async (ids) => {
      const pacer = new Pacer();
      const figures: [string, QueueFigures][] = [];
      for (const id of ids) {
        if (pacer.due) await pacer.rest();
        const queue = broker.queues.findById(id);
        const status = queue && broker.queues.statusHere(queue);
        if (status) figures.push([id, this.figuresOf(queue, status)]);
      }
      return figures;
    });
  }

  /** By id. A queue whose home does not answer is absent. */
  async figures(queues: readonly QueueDefinition[]): Promise<Map<string, QueueFigures>> {
    if (queues.length === 0) return new Map();
    return new Map([...(await this.ask.askAll(queues.map(({ id }) => id))).values()].flat());
  }

  alertsFor(sight: Sight): Alert[] {
    const { exchangesById, hostsById } = this.scope.model.topology;
    const seen = this.troubles.filter(({ queue }) => {
      if (isAmqpQueue(queue)) return sight.has("topic", queue.data.name, queue.data.vhost);
      const { name = "", hostId = "" } = exchangesById.get(queue.name) ?? {};
      return sight.has("exchange", name, hostsById.get(hostId)?.name ?? "");
    });
    const more = seen.splice(MAX_ALERTS).length;
    const alerts = [...seen.map((trouble) => alertOf(trouble, sight)), ...this.lags.alertsFor(sight)];
    const message = `There are problems in ${counted(more, "more queue")}.`;
    return more > 0 ? [...alerts, { id: "queues", severity: "warning", message, topic: null }] : alerts;
  }

  async metrics(): Promise<Family[]> {
    await this.rounds.next();
    const drops = counter(
      "queues_dropped_total",
      "Messages that AMQP queues dropped or dead-lettered",
      Object.entries(this.scope.model.drops).map(([reason, value]) => ({
        labels: { reason },
        value,
      })),
    );
    return [...this.families, this.lags.family(), drops];
  }

  private figuresOf(queue: QueueDefinition, status: QueueStatus): QueueFigures {
    const { node, ready, unacked, delayed, consumers, totals, problem = null } = status;
    const rates = this.readings.get(queue)?.rates ?? NO_RATES;
    return { node, ready: ready + delayed, unacked, consumerCount: consumers.length, rates, totals, problem };
  }

  private async look(): Promise<void> {
    const { queues } = this.scope.broker;
    const pacer = new Pacer();
    const deepest = new Top<Depth>(MAX_SERIES, (a, b) => depthOf(b) - depthOf(a));
    const sums = MEASURES.map(() => 0);
    const troubles: Trouble[] = [];
    let count = 0;
    for (const queue of this.scope.queues()) {
      if (pacer.due) await pacer.rest();
      const status = queues.statusHere(queue);
      if (!status) {
        this.readings.delete(queue);
        this.lags.forget(queue);
        continue;
      }
      count++;
      this.read(queue, status);
      this.lags.note(queue, status);
      for (const [at, [, , of]] of MEASURES.entries()) sums[at] = (sums[at] ?? 0) + of(status);
      if (!queue.data.owner) deepest.add({ queue, status });
      if (status.problem) troubles.push({ queue, problem: status.problem });
    }
    for (const queue of queues.all<DelayData>(DELAY_KIND)) {
      const problem = queues.statusHere(queue)?.problem;
      if (problem) troubles.push({ queue, problem });
    }
    this.dueAt = performance.now() + count * PAUSE_MS_PER_QUEUE;
    this.families = familiesOf(count, troubles.length, sums, deepest.items());
    this.troubles = troubles;
    await this.lags.endRound();
  }

  private read(queue: QueueDefinition, { endOffset, totals }: QueueStatus): void {
    const time = performance.now();
    const counts = { published: endOffset, delivered: totals.delivered, acked: totals.acked };
    const last = this.readings.get(queue) ?? { time: Number.NEGATIVE_INFINITY, counts };
    if (time - last.time < PAUSE_MS / 2) return;
    const rateOf = (name: keyof Counts): number =>
      (1000 * Math.max(0, counts[name] - last.counts[name])) / (time - last.time);
    const rates = { published: rateOf("published"), delivered: rateOf("delivered"), acked: rateOf("acked") };
    this.readings.set(queue, { time, counts, rates });
  }
}

/** What follows the colon is an error that may name another queue. */
export const problemSeenBy = (sight: Sight, problem: string): string =>
  sight.identity ? problem.replace(/: .*/s, ".") : problem;

function alertOf({ queue, problem }: Trouble, sight: Sight): Alert {
  const { id } = queue;
  const alert = (subject: string): Alert => ({
    id: `queue:${id}`,
    severity: "warning",
    message: `${subject} is held up. ${problemSeenBy(sight, problem)}`,
    topic: null,
  });
  if (!isAmqpQueue(queue)) return alert(`The exchange ${quoted((queue.data as DelayData).exchange)}`);
  const { name, vhost } = queue.data;
  return { ...alert(`The queue ${quoted(name)}`), queue: { id, name, vhost } };
}

function familiesOf(
  count: number,
  troubled: number,
  sums: readonly number[],
  deepest: readonly Depth[],
): Family[] {
  return [
    gauge("queues", "AMQP queues whose home is this node", count),
    gauge("queues_held_up", "Those that have a problem", troubled),
    ...MEASURES.flatMap(([name, help, of], at) => [
      gauge(`queues_${name}`, `${help}, in all those queues`, sums[at] ?? 0),
      gauge(
        `queue_${name}`,
        `${help}, for the ${MAX_SERIES} deepest queues`,
        deepest.map(({ queue: { data }, status }) => ({
          labels: { vhost: data.vhost, queue: data.name },
          value: of(status),
        })),
      ),
    ]),
  ];
}
