/** Durable queues and persistent messages, with confirms and acks. */
import type { Scenario } from "../harness/types";
import { AmqpClient } from "../load/amqp/client";
import { Topology } from "../load/amqp/topology";
import {
  type AmqpTraffic,
  directTo,
  flowAlong,
  type Path,
  startAmqpTraffic,
  startConsumers,
} from "../load/amqp/traffic";
import { untilComplete } from "../load/flow";
import { Meter } from "../measure/meter";
import { residentMb } from "../measure/process-usage";
import { observe, profiled } from "../measure/runs";
import { formatNumber } from "../report/format";
import { amqpSubjects, cellsOf, measureWarm, rateTarget, type Workload } from "./subjects";

const SMALL: AmqpTraffic = { valueBytes: 100, inFlight: 1000, prefetch: 1000 };
const PRIORITIES = 5;
const BINDINGS = 10_000;
const SMOKE_BINDINGS = 200;
const BOUND_QUEUES = 10;
const TTL_MS = 5;

type Layout = (topology: Topology, isSmoke: boolean) => Promise<Path[]>;

const plainQueues =
  (count: number): Layout =>
  async (topology) =>
    (await topology.queues(count)).map(directTo);

const fanOut: Layout = async (topology) => {
  const queues = await topology.queues(50);
  const exchange = await topology.exchange("fanout");
  await Promise.all(queues.map((queue) => topology.bind(queue, exchange, [""])));
  return [{ routeOf: () => ({ exchange, routingKey: "" }), copies: queues.map((queue) => [queue]) }];
};

/** The key `orders.N.eu.created` matches binding N alone. */
const PATTERNS = ["eu.created", "*.created", "eu.*", "#"];

const topicBindings: Layout = async (topology, isSmoke) => {
  const count = isSmoke ? SMOKE_BINDINGS : BINDINGS;
  const queues = await topology.queues(BOUND_QUEUES);
  const exchange = await topology.exchange("topic");
  const patterns = Array.from({ length: count }, (_, n) => `orders.${n}.${PATTERNS[n % PATTERNS.length]}`);
  const shareOf = (index: number): string[] => patterns.filter((_, n) => n % BOUND_QUEUES === index);
  await Promise.all(queues.map((queue, index) => topology.bind(queue, exchange, shareOf(index))));
  return [
    { routeOf: (slot) => ({ exchange, routingKey: `orders.${slot % count}.eu.created` }), copies: [queues] },
  ];
};

const priorities: Layout = async (topology) => {
  const path = directTo(await topology.queue({ "x-max-priority": PRIORITIES }));
  return [{ ...path, routeOf: (slot) => ({ ...path.routeOf(slot), priority: 1 + (slot % PRIORITIES) }) }];
};

const expiring: Layout = async (topology) => {
  const dead = await topology.queue();
  const queue = await topology.queue({
    "x-message-ttl": TTL_MS,
    "x-dead-letter-exchange": "",
    "x-dead-letter-routing-key": dead,
  });
  return [{ ...directTo(queue), copies: [[dead]] }];
};

const workloadOf = (workload: string, layout: Layout, traffic: AmqpTraffic): Workload => ({
  workload,
  extraTimeMs: 120_000,
  async run(broker, context) {
    const { scope, settings } = context;
    const paths = await layout(await Topology.open(scope, broker), settings.smoke);
    return measureWarm(context, broker, await startAmqpTraffic(scope, broker, paths, traffic));
  },
});

const ROWS: readonly (readonly [workload: string, timesRabbitMq: number, Layout, AmqpTraffic])[] = [
  ["1 queue, 100B, 1,000 in flight", 10, plainQueues(1), SMALL],
  ["16 queues, 1KiB, 100 in flight", 4, plainQueues(16), { ...SMALL, valueBytes: 1024, inFlight: 100 }],
  ["1 queue, 100B, 1 in flight", 1.5, plainQueues(1), { ...SMALL, inFlight: 1 }],
  ["fan-out to 50 queues", 3, fanOut, { ...SMALL, inFlight: 200 }],
  ["priorities", 3, priorities, SMALL],
  // With fewer in flight, the wait for the TTL would set the rate.
  ["TTL with dead-lettering", 3, expiring, { ...SMALL, inFlight: 10_000 }],
  ["an ack per message", 3, plainQueues(1), { ...SMALL, acksEach: true }],
  ["topic exchange, 10,000 bindings", 3, topicBindings, { ...SMALL, keys: BINDINGS }],
];

export const oneQueue = workloadOf("1 queue, 100B, 1,000 in flight", plainQueues(1), SMALL);

export const amqp: Scenario = {
  name: "amqp",
  summary: "durable AMQP queues with confirms and acks, against RabbitMQ",
  targets: ROWS.map(([workload, times]) => rateTarget(workload, times, { subject: "rabbitmq" })),
  // A classic queue confirms without a sync.
  ranking: [
    { workload: /./, lessDurable: ["rabbitmq"] },
    { workload: /^(?!fan-out)/, diskCopies: 1 },
  ],
  cells: cellsOf(
    amqpSubjects(),
    ROWS.map(([workload, , layout, traffic]) => workloadOf(workload, layout, traffic)),
  ),
};

const BACKLOG = 10_000_000;
const SMOKE_BACKLOG = 50_000;
const MEMORY_POLL_MS = 100;
const LIVE = "live";
const DRAINING = "draining 10 million";

const backlog: Workload = {
  workload: DRAINING,
  extraTimeMs: 300_000,
  async run(broker, context) {
    const { scope, settings } = context;
    const path = directTo(await (await Topology.open(scope, broker)).queue());
    const meter = new Meter();
    const flow = flowAlong(path, SMALL, meter);
    flow.limit = settings.smoke ? SMOKE_BACKLOG : BACKLOG;
    let peakMb = 0;
    const sampler = setInterval(() => {
      peakMb = Math.max(peakMb, residentMb(broker.pid));
    }, MEMORY_POLL_MS);
    scope.defer(() => clearInterval(sampler));

    const filling = await observe(broker.pid, meter, async () => {
      await (await AmqpClient.connect(scope, broker)).publish(flow);
      await untilComplete(scope, [flow]);
    });
    const draining = await profiled(context, broker, () =>
      observe(broker.pid, meter, async () => {
        await startConsumers(scope, broker, path, SMALL, flow);
        await untilComplete(scope, [flow]);
      }),
    );
    const note = `the memory is the peak; filled at ${formatNumber(filling.messagesPerSecond ?? 0)} msg/s`;
    return { ...draining, memoryMb: Math.max(peakMb, draining.memoryMb ?? 0), note };
  },
};

export const amqpBacklog: Scenario = {
  name: "amqp-backlog",
  summary: "the memory and the drain rate of a queue with 10 million messages",
  targets: [
    { workload: new RegExp(DRAINING), anyOf: [{ metric: "memoryMb", relation: "<", value: 300 }] },
    rateTarget(DRAINING, 0.5, { workload: LIVE }),
  ],
  cells: cellsOf(
    amqpSubjects().filter(({ subject }) => subject === "braidmq"),
    [workloadOf(LIVE, plainQueues(1), SMALL), backlog],
  ),
};
