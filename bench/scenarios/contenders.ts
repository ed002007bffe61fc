/** How each broker is set up for a job. */
import type { Scope } from "../harness/scope";
import type { Fixture } from "../harness/types";
import { Topology } from "../load/amqp/topology";
import { amqpDoor } from "../load/amqp/traffic";
import { type Configs, KafkaAdmin } from "../load/kafka/admin";
import { kafkaDoor } from "../load/kafka/door";
import type { Door } from "../load/links";
import { mqttDoors } from "../load/mqtt/traffic";
import { coreDoor, streamDoor } from "../load/nats/doors";
import { temporaryStream } from "../load/nats/stream";
import { uniqueName } from "../load/payload";
import { amqplibDoor, mqttJsDoor } from "../load/stock-doors";
import { type BraidMq, startBraidMq, startBraidMqCluster } from "../peers/braidmq";
import { startMosquitto } from "../peers/mosquitto";
import { type Nats, startNats } from "../peers/nats";
import { startRabbitMq } from "../peers/rabbitmq";
import type { KafkaCluster } from "../peers/types";
import { batchOf, type Contender, contender, type Job, type Protocol } from "./jobs";
import { sharedKafka, temporaryTopic } from "./shared";

const twice = (door: Door): [Door, Door] => [door, door];

/** By protocol: what makes doors on a port to the destination of a name. */
const DOORS: Record<Protocol, (scope: Scope, port: number, job: Job) => (name: string) => Door> = {
  Kafka: (scope, port, job) => (topic) => kafkaDoor(scope, port, topic, batchOf(job)),
  AMQP:
    (scope, port, { isStock, inFlight }) =>
    (queue) =>
      isStock
        ? amqplibDoor(scope, port, queue)
        : amqpDoor(scope, { port }, queue, { prefetch: inFlight, acksEach: true }),
  MQTT: (scope, port, { isStock, durability }) =>
    isStock
      ? (topic) => mqttJsDoor(scope, port, topic)
      : mqttDoors(scope, { port }, durability === "unconfirmed" ? 0 : 1),
};

const PORTS = { Kafka: "port", AMQP: "amqpPort", MQTT: "mqttPort" } as const;

/** An MQTT topic at QoS 0, and a queue that only AMQP uses, are made as their clients would make them. */
async function destinationOn(node: BraidMq, replicas: number, scope: Scope, job: Job): Promise<string> {
  const { durability, from, to = from } = job;
  if (durability === "unconfirmed") return uniqueName();
  const engine = durability === "memory" ? durability : job.engine;
  const flush = durability === "interval" ? durability : "synced";
  const topology = [from, to].includes("AMQP")
    ? await Topology.open(scope, { port: node.amqpPort })
    : undefined;
  if (topology && from === to) {
    const queue = await topology.queue(engine ? { "x-storage": engine } : {});
    if (flush === "interval")
      await new KafkaAdmin(scope, node.port).setTopicConfigs(queue, node.topicConfigs.interval);
    return queue;
  }
  const configs: Configs = engine ? { "storage.engine": engine } : {};
  const { name } = await temporaryTopic(scope, node, flush, { replicas, configs });
  await topology?.queue({}, name);
  return name;
}

/** In a cluster, the publishers take the nodes in turn, whichever leads their destination. */
const braidMqOn = (fixture: Fixture<KafkaCluster<BraidMq>>): Contender =>
  contender({
    subject: "braidmq",
    fixture,
    async open({ nodes }, scope, job) {
      const doorsBy = (protocol: Protocol) =>
        nodes.map((node) => DOORS[protocol](scope, node[PORTS[protocol]], job));
      const sides = [doorsBy(job.from), doorsBy(job.to ?? job.from)];
      return async (index) => {
        const name = await destinationOn(nodes[0], nodes.length, scope, job);
        return sides.map((doors) => doors[index % nodes.length]?.(name)) as [Door, Door];
      };
    },
  });

/** Each call gives a fixture of its own, so the node starts afresh. */
export const freshBraidMq = (): Contender =>
  braidMqOn(async (context) => {
    const node = await startBraidMq(context);
    return { nodes: [node], pid: [node.pid], startProfile: node.startProfile.bind(node) };
  });

export const threeBraidMqs = braidMqOn((context) => startBraidMqCluster(context));

export const kafka = contender({
  subject: "kafka",
  fixture: sharedKafka,
  open: async (server, scope, job) => async () => {
    const durability = job.durability === "synced" ? "synced" : "interval";
    const configs = { "max.message.bytes": `${16 * 2 ** 20}` };
    const { name } = await temporaryTopic(scope, server, durability, { configs });
    return twice(DOORS.Kafka(scope, server.port, job)(name));
  },
});

/** A quorum queue syncs before it confirms, and a classic queue does not. */
export const rabbitMq = contender({
  subject: "rabbitmq",
  fixture: (context) => startRabbitMq(context, "amqp"),
  async open(server, scope, job) {
    const topology = await Topology.open(scope, server);
    const type = job.durability === "synced" ? "quorum" : "classic";
    return async () =>
      twice(DOORS.AMQP(scope, server.port, job)(await topology.queue({ "x-queue-type": type })));
  },
});

const mosquittoWith = (noDelay: boolean): Contender =>
  contender({
    subject: "mosquitto",
    fixture: (context) => startMosquitto(context, { noDelay }),
    async open({ port }, scope, job) {
      const doorTo = DOORS.MQTT(scope, port, job);
      return async () => twice(doorTo(uniqueName()));
    },
  });

export const mosquitto = mosquittoWith(false);
export const promptMosquitto = mosquittoWith(true);

const NATS_STORAGE = {
  synced: { storage: "file", allow_atomic: true },
  interval: { storage: "file", persist_mode: "async" },
  memory: { storage: "memory", max_bytes: 2e9 },
};
/** NATS writes an atomic batch twice, which for larger values costs more than the syncs that it saves. */
const MAX_ATOMIC_VALUE_BYTES = 100_000;
const NATS_RETENTION = { Kafka: "limits", AMQP: "workqueue", MQTT: "interest" };

/** The stream's name, and a door to it. */
export async function natsStream(
  { ports }: Nats,
  scope: Scope,
  job: Job,
  index = 0,
): Promise<[string, Door]> {
  const { durability, to } = job;
  const address = { port: ports[index % ports.length] as number };
  if (durability === "unconfirmed") {
    const subject = uniqueName();
    return [subject, coreDoor(scope, address, subject)];
  }
  const config = {
    ...NATS_STORAGE[durability],
    retention: NATS_RETENTION[to ?? "Kafka"],
    num_replicas: ports.length,
  };
  const stream = await temporaryStream(scope, address, config);
  const batch = durability === "synced" && job.valueBytes <= MAX_ATOMIC_VALUE_BYTES ? batchOf(job) : 1;
  return [stream, streamDoor(scope, address, stream, { batch, acksEach: to === "AMQP" })];
}

const natsOn = (fixture: Fixture<Nats>): Contender =>
  contender({
    subject: "nats",
    fixture,
    open: async (server, scope, job) => async (index) =>
      twice((await natsStream(server, scope, job, index))[1]),
  });

export const sharedNats: Fixture<Nats> = (context) => startNats(context);
export const nats = natsOn(sharedNats);
export const threeNats = natsOn((context) => startNats(context, 3));
