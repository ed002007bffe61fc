/** Each node looks over the queues whose home it is, for their rates, their problems and its metrics. */
import { Pacer } from "../../common/pacer";
import { SharedRounds } from "../../common/serial";
import type { Family } from "../../metrics/prometheus";
import { DELAY_KIND, type DelayData } from "../../protocols/amqp/queues/directory";
import type { AmqpQueue } from "../../protocols/amqp/topology/types";
import type { QueueDefinition, QueueStatus } from "../../queues/types";
import { counted } from "../cluster/words";
import { NodeMethod } from "../live-nodes";
import type { Alert } from "../types";
import { type AmqpScope, quoted } from "./scope";
import type { QueueFigures } from "./types";

const PAUSE_MS = 2_000;
/** Of its own, each queue would be a series, and short-lived ones have no end of names. */
const MAX_SERIES = 100;
const MAX_ALERTS = 10;

type Counts = QueueFigures["rates"];

interface Reading {
  readonly time: number;
  readonly counts: Counts;
  readonly rates: Counts;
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
  alerts: Alert[] = [];
  private families: Family[] = [];
  private readonly readings = new WeakMap<QueueDefinition, Reading>();
  private readonly rounds = new SharedRounds(() => this.look());
  private readonly ask: NodeMethod<string[], [string, QueueFigures][]>;

  constructor(private readonly scope: AmqpScope) {
    const { broker, model } = scope;
    model.repeat("queue survey", PAUSE_MS, () => this.rounds.next());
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

  async metrics(): Promise<Family[]> {
    await this.rounds.next();
    return this.families;
  }

  private figuresOf(queue: QueueDefinition, status: QueueStatus): QueueFigures {
    const { node, ready, unacked, delayed, consumers, totals, problem = null } = status;
    const rates = this.readings.get(queue)?.rates ?? NO_RATES;
    return { node, ready: ready + delayed, unacked, consumerCount: consumers.length, rates, totals, problem };
  }

  private async look(): Promise<void> {
    const { queues } = this.scope.broker;
    const pacer = new Pacer();
    const deepest: Depth[] = [];
    const keepDeepest = (): unknown => deepest.sort((a, b) => depthOf(b) - depthOf(a)).splice(MAX_SERIES);
    const sums = MEASURES.map(() => 0);
    const alerts: Alert[] = [];
    let count = 0;
    for (const queue of this.scope.queues()) {
      if (pacer.due) await pacer.rest();
      const status = queues.statusHere(queue);
      if (!status) {
        this.readings.delete(queue);
        continue;
      }
      count++;
      this.read(queue, status);
      for (const [at, [, , of]] of MEASURES.entries()) sums[at] = (sums[at] ?? 0) + of(status);
      if (!queue.data.owner && deepest.push({ queue, status }) > 4 * MAX_SERIES) keepDeepest();
      const { name, vhost } = queue.data;
      if (status.problem)
        alerts.push({
          ...alertOf(queue, `The queue ${quoted(name)}`, status),
          queue: { id: queue.id, name, vhost },
        });
    }
    for (const queue of queues.all<DelayData>(DELAY_KIND)) {
      const status = queues.statusHere(queue);
      if (status?.problem) alerts.push(alertOf(queue, `The exchange ${quoted(queue.data.exchange)}`, status));
    }
    keepDeepest();
    this.families = familiesOf(count, alerts.length, sums, deepest);
    const more = alerts.splice(MAX_ALERTS).length;
    const message = `There are problems in ${counted(more, "more queue")}.`;
    this.alerts =
      more > 0 ? [...alerts, { id: "queues", severity: "warning", message, topic: null }] : alerts;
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

function alertOf({ id }: QueueDefinition, subject: string, { problem }: QueueStatus): Alert {
  return {
    id: `queue:${id}`,
    severity: "warning",
    message: `${subject} is held up. ${problem}`,
    topic: null,
  };
}

function familiesOf(
  count: number,
  troubled: number,
  sums: readonly number[],
  deepest: readonly Depth[],
): Family[] {
  const gauge = (name: string, help: string, samples: Family["samples"]): Family => ({
    name: `braidmq_${name}`,
    type: "gauge",
    help,
    samples,
  });
  return [
    gauge("queues", "AMQP queues whose home is this node", [{ value: count }]),
    gauge("queues_held_up", "Those that have a problem", [{ value: troubled }]),
    ...MEASURES.flatMap(([name, help, of], at) => [
      gauge(`queues_${name}`, `${help}, in all those queues`, [{ value: sums[at] ?? 0 }]),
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
