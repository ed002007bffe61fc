/** Transactions of one record, so that a message in the figures is a transaction. */
import { LOOPBACK } from "../harness/ports";
import type { Scope } from "../harness/scope";
import { type Cell, type Context, cell, type Fixture, type Scenario, type Target } from "../harness/types";
import { startReader } from "../load/kafka/fetch";
import { startTransactions, type TransactionLoad } from "../load/kafka/transactions";
import type { StoppableLoad } from "../load/senders";
import { Meter } from "../measure/meter";
import { measureAndStop } from "../measure/runs";
import { startBraidMq } from "../peers/braidmq";
import { javaSource, startJava, warmUp } from "../peers/jvm";
import { installKafka, setCoordinatorDurability, startKafka } from "../peers/kafka";
import type { Durability, KafkaServer } from "../peers/types";
import { DEVICE_RECORD, readerOf, type TestTopic, temporaryTopic } from "./shared";

const PARTITIONS = 16;
const PRODUCERS = 200;
/** Longer than for plain writes, since a transaction runs much more code and comes less often. */
const WARM_UP_MS = { kafka: 20_000, braidmq: 4000, client: 4000 };
const { valueBytes } = DEVICE_RECORD;

type Producers = (
  server: KafkaServer,
  topic: TestTopic,
  context: Context,
) => Promise<StoppableLoad & { readonly pid?: number }>;

const raw =
  (version: TransactionLoad["version"]): Producers =>
  ({ port }, { name, partitions }, { scope }) =>
    startTransactions(scope, { port, topic: name, partitions, producers: PRODUCERS, valueBytes, version });

const java: Producers = async ({ port }, { name, partitions }, context) => {
  const { scope } = context;
  const args = [
    javaSource("TransactionalProducers"),
    `${LOOPBACK}:${port}`,
    name,
    `${partitions}`,
    `${valueBytes}`,
  ];
  const producers = startJava(scope, await installKafka(), args);
  const meter = new Meter();
  function readTotal(): void {
    const total = Number(/committed (\d+)\n$/.exec(producers.output.slice(-40))?.[1] ?? meter.messages);
    meter.count(total - meter.messages, valueBytes);
  }
  const timer = setInterval(readTotal, 10);
  scope.defer(() => clearInterval(timer));
  await warmUp(context, (inner) => inner.until(() => meter.messages > 0), WARM_UP_MS.client);
  return { meter, pid: producers.pid, stop: () => producers.stop("SIGTERM").then(readTotal) };
};

/** Markers may follow the commit's answer, so it waits for them. */
async function requireVisible(
  scope: Scope,
  server: KafkaServer,
  topic: TestTopic,
  committed: number,
): Promise<void> {
  const read = new Meter();
  startReader(scope, { ...readerOf(server, topic, DEVICE_RECORD), committedOnly: true }, read);
  await scope.until(() => read.messages >= committed);
  if (read.messages > committed)
    throw new Error(`${read.messages} records are visible, of ${committed} committed`);
}

function warmed(
  start: Fixture<KafkaServer>,
  loads: readonly Producers[],
  durationMs: number,
): Fixture<KafkaServer> {
  return async (context) => {
    const server = await start(context);
    const running: StoppableLoad[] = [];
    const exercise = async (): Promise<void> => {
      for (const producers of loads) {
        const topic = await temporaryTopic(context.scope, server, "interval", { partitions: PARTITIONS });
        running.push(await producers(server, topic, context));
      }
    };
    await warmUp(context, exercise, durationMs);
    // A transaction that was left open would time out in the middle of a cell.
    await Promise.all(running.map((load) => load.stop()));
    return server;
  };
}

const servers = {
  kafka: warmed(startKafka, [raw(1), raw(2)], WARM_UP_MS.kafka),
  braidmq: warmed(startBraidMq, [raw(1)], WARM_UP_MS.braidmq),
};

const cellOn = (
  subject: keyof typeof servers,
  workload: string,
  durability: Durability,
  producers: Producers,
): Cell =>
  cell({
    workload,
    subject,
    fixture: servers[subject],
    extraTimeMs: 30_000,
    async run(server, context) {
      const { scope } = context;
      if (subject === "kafka") await setCoordinatorDurability(scope, server, "transaction", durability);
      const topic = await temporaryTopic(scope, server, durability, { partitions: PARTITIONS });
      const load = await producers(server, topic, context);
      const figures = await measureAndStop(context, server, load, load.pid);
      await requireVisible(scope, server, topic, load.meter.messages);
      return figures;
    },
  });

const RAW = "synced, 200 ids";
const RAW_VERSION_2 = `${RAW}, version 2`;
const JAVA = "synced, 16 Java producers";

const twiceKafka = (judged: string, workload: string): Target => ({
  workload: new RegExp(`^${judged}$`),
  anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 2, times: { subject: "kafka", workload } }],
});

export const transactions: Scenario = {
  name: "transactions",
  summary: "small transactions against Kafka, from the raw generator and the stock producer",
  // Synced, Kafka may be fastest with few producers, so the generator is held against each of its cells.
  targets: [
    ...[RAW, RAW_VERSION_2, JAVA].map((workload) => twiceKafka(RAW, workload)),
    twiceKafka(JAVA, JAVA),
  ],
  cells: [
    cellOn("kafka", RAW, "synced", raw(1)),
    cellOn("kafka", RAW_VERSION_2, "synced", raw(2)),
    cellOn("kafka", "unsynced, 200 ids", "interval", raw(1)),
    cellOn("kafka", JAVA, "synced", java),
    cellOn("braidmq", RAW, "synced", raw(1)),
    cellOn("braidmq", JAVA, "synced", java),
  ],
};
