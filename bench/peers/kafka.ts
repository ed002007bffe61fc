/** Apache Kafka as one KRaft node that is both broker and controller. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Context } from "../harness/types";
import { propertiesText, SERVER_OPTIONS, startJava } from "./jvm";
import { installJars } from "./maven";
import type { KafkaServer } from "./types";

export const KAFKA_VERSION = "4.4.0";

export const installKafka = (): Promise<string> =>
  installJars("kafka", [
    `org.apache.kafka:kafka_2.13:${KAFKA_VERSION}`,
    `org.apache.kafka:kafka-tools:${KAFKA_VERSION}`,
    "org.slf4j:slf4j-simple:1.7.36",
  ]);

function configText(dataDir: string, port: number, controllerPort: number): string {
  return propertiesText({
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.quorum.voters": `1@${LOOPBACK}:${controllerPort}`,
    "controller.listener.names": "CONTROLLER",
    listeners: `PLAINTEXT://${LOOPBACK}:${port},CONTROLLER://${LOOPBACK}:${controllerPort}`,
    "log.dirs": join(dataDir, "logs"),
    "num.network.threads": Math.max(2, availableParallelism() / 2) | 0,
    // A sync blocks an I/O thread, so there are more of them than cores.
    "num.io.threads": Math.max(8, availableParallelism()),
    // Linux sizes the socket buffers, as it does for BraidMQ. Kafka's own 100 KiB slows large batches.
    "socket.send.buffer.bytes": -1,
    "socket.receive.buffer.bytes": -1,
    // With Kafka's default of three, one node has no groups and no transactions.
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    // A deleted topic frees its disk at once.
    "log.segment.delete.delay.ms": 0,
    "log.initial.task.delay.ms": 0,
    // A node that is busy making thousands of partitions must not be fenced.
    "broker.session.timeout.ms": 120_000,
  });
}

export async function startKafka({ scope }: Context): Promise<KafkaServer> {
  const classPath = await installKafka();
  const dataDir = dataFolder(scope, "kafka");
  const port = await freePort();
  const config = join(dataDir, "server.properties");
  writeFileSync(config, configText(dataDir, port, await freePort()));

  const clusterId = `--cluster-id=${randomBytes(16).toString("base64url")}`;
  await startJava(scope, classPath, ["kafka.tools.StorageTool", "format", clusterId, "-c", config]).finished;
  const { pid } = startJava(scope, classPath, [...SERVER_OPTIONS, "kafka.Kafka", config]);
  await untilOpen(scope, port);
  requireLoopbackOnly(pid);
  return { pid, port, dataDir, topicConfigs: { synced: { "flush.messages": "1" }, interval: {} } };
}
