/** Apache Kafka as KRaft nodes that are both broker and controller. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Scope } from "../harness/scope";
import type { Context } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { propertiesText, SERVER_OPTIONS, startJava } from "./jvm";
import { installJars, QUICK_START } from "./maven";
import type { Durability, KafkaCluster, KafkaServer } from "./types";

export const KAFKA_VERSION = "4.4.0";

export const installKafka = (): Promise<string> =>
  installJars("kafka", [
    `org.apache.kafka:kafka_2.13:${KAFKA_VERSION}`,
    `org.apache.kafka:kafka-tools:${KAFKA_VERSION}`,
    "org.slf4j:slf4j-simple:1.7.36",
  ]);

interface Place {
  readonly id: number;
  readonly dataDir: string;
  readonly port: number;
  readonly controllerPort: number;
}

function configText({ id, dataDir, port, controllerPort }: Place, all: readonly Place[]): string {
  return propertiesText({
    "process.roles": "broker,controller",
    "node.id": id,
    "controller.quorum.voters": all.map((node) => `${node.id}@${LOOPBACK}:${node.controllerPort}`).join(),
    "controller.listener.names": "CONTROLLER",
    listeners: `PLAINTEXT://${LOOPBACK}:${port},CONTROLLER://${LOOPBACK}:${controllerPort}`,
    "log.dirs": join(dataDir, "logs"),
    "num.network.threads": Math.max(2, availableParallelism() / 2) | 0,
    // A sync blocks an I/O thread, so there are more of them than cores.
    "num.io.threads": Math.max(8, availableParallelism()),
    // Linux sizes the socket buffers, as it does for BraidMQ. Kafka's own 100 KiB slows large batches.
    "socket.send.buffer.bytes": -1,
    "socket.receive.buffer.bytes": -1,
    "replica.socket.receive.buffer.bytes": -1,
    // A follower's sync blocks its fetcher.
    "num.replica.fetchers": 4,
    "min.insync.replicas": Math.min(2, all.length),
    // With Kafka's default of three, one node has no groups and no transactions.
    "offsets.topic.replication.factor": all.length,
    "transaction.state.log.replication.factor": all.length,
    "transaction.state.log.min.isr": Math.min(2, all.length),
    // A deleted topic frees its disk at once.
    "log.segment.delete.delay.ms": 0,
    "log.initial.task.delay.ms": 0,
    // A node that is busy making thousands of partitions must not be fenced.
    "broker.session.timeout.ms": 120_000,
  });
}

async function startNodes(
  { scope }: Context,
  count: number,
  jvmOptions = SERVER_OPTIONS,
): Promise<KafkaCluster["nodes"]> {
  const classPath = await installKafka();
  const places: Place[] = [];
  for (let id = 1; id <= count; id++) {
    places.push({
      id,
      dataDir: dataFolder(scope, "kafka"),
      port: await freePort(),
      controllerPort: await freePort(),
    });
  }
  const clusterId = `--cluster-id=${randomBytes(16).toString("base64url")}`;
  const starting = places.map(async (place): Promise<KafkaServer> => {
    const { dataDir, port } = place;
    const config = join(dataDir, "server.properties");
    writeFileSync(config, configText(place, places));
    await startJava(scope, classPath, [
      ...QUICK_START,
      "kafka.tools.StorageTool",
      "format",
      clusterId,
      "-c",
      config,
    ]).finished;
    const { pid } = startJava(scope, classPath, [...jvmOptions, "kafka.Kafka", config]);
    await untilOpen(scope, port);
    requireLoopbackOnly(pid);
    return { pid, port, dataDir, topicConfigs: { synced: { "flush.messages": "1" }, interval: {} } };
  });
  return (await Promise.all(starting)) as [KafkaServer];
}

export const startKafka = async (context: Context, jvmOptions?: string[]): Promise<KafkaServer> =>
  (await startNodes(context, 1, jvmOptions))[0];

export async function startKafkaCluster(context: Context): Promise<KafkaCluster> {
  const nodes = await startNodes(context, 3);
  return { nodes, pid: nodes.map(({ pid }) => pid) };
}

const INTERNAL_TOPICS = { group: "__consumer_offsets", transaction: "__transaction_state" } as const;
/** The latter is Kafka's default. */
const FLUSH_MESSAGES = { synced: "1", interval: `${2n ** 63n - 1n}` };

/** A coordinator's log is a topic like any other, which Kafka does not sync unless it is told to. */
export async function setCoordinatorDurability(
  scope: Scope,
  { port }: KafkaServer,
  kind: keyof typeof INTERNAL_TOPICS,
  durability: Durability,
): Promise<void> {
  const admin = new KafkaAdmin(scope, port);
  await admin.untilCoordinating(kind);
  await admin.setTopicConfigs(INTERNAL_TOPICS[kind], { "flush.messages": FLUSH_MESSAGES[durability] });
}
