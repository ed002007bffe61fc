/** What the scenarios that speak Kafka have in common. */
import { flushDisk, folderUsage } from "../harness/folders";
import { Scope } from "../harness/scope";
import { type Cell, type Context, cell, type Fixture, type Measurement } from "../harness/types";
import { KafkaAdmin, type TopicShape } from "../load/kafka/admin";
import { type Reader, startReader } from "../load/kafka/fetch";
import { partitionSender, type Series, spreadSender } from "../load/kafka/produce";
import type { BatchShape } from "../load/payload";
import { type Load, limited, sendAll, sendAtFullSpeed, sendAtRate } from "../load/senders";
import { Meter } from "../measure/meter";
import { startBraidMq } from "../peers/braidmq";
import { warmUp } from "../peers/jvm";
import { startKafka } from "../peers/kafka";
import type { Durability, KafkaServer, Server } from "../peers/types";

export interface Traffic extends BatchShape {
  readonly name: string;
  readonly connections: number;
  readonly inFlight: number;
}

/** Five in flight is the Java producer's default. */
const MANY_SENDERS = { connections: 50, inFlight: 5 };
export const SMALL: Traffic = { name: "50x50B", records: 50, valueBytes: 50, ...MANY_SENDERS };
export const SINGLE: Traffic = { name: "1x50B", records: 1, valueBytes: 50, ...MANY_SENDERS };
/** As many 1 KiB records as fit a batch of 16 KiB, and one of 1 MiB. */
export const MEDIUM: Traffic = { name: "15x1KiB", records: 15, valueBytes: 1024, ...MANY_SENDERS };
export const LARGE: Traffic = {
  name: "1000x1KiB",
  records: 1000,
  valueBytes: 1024,
  connections: 8,
  inFlight: 2,
};

export const PROBE_REQUESTS_PER_SECOND = 2000;
const CLEANUP_TIMEOUT_MS = 30_000;
const RECLAIM_WAIT_MS = 3000;
const RECLAIM_SLACK_BYTES = 256e6;

export interface TestTopic {
  readonly name: string;
  readonly partitions: number;
}

let topicsMade = 0;

/** Is deleted when the scope closes, which then waits for the disk to be free and quiet again. */
export async function temporaryTopic(
  scope: Scope,
  server: KafkaServer,
  durability: Durability,
  { partitions = 1, configs, replicas }: Partial<TopicShape> = {},
): Promise<TestTopic> {
  const name = `bench-${++topicsMade}`;
  const bytesBefore = folderUsage(server.dataDir).bytes;
  const shape = { partitions, replicas, configs: { ...server.topicConfigs[durability], ...configs } };
  await new KafkaAdmin(scope, server.port).createTopics([name], shape);
  scope.defer(() =>
    new Scope().within(CLEANUP_TIMEOUT_MS, async (cleanup) => {
      await new KafkaAdmin(cleanup, server.port).deleteTopics([name]);
      const giveUpAt = Date.now() + RECLAIM_WAIT_MS;
      const isReclaimed = (): boolean =>
        folderUsage(server.dataDir).bytes < bytesBefore + RECLAIM_SLACK_BYTES;
      await cleanup.until(() => isReclaimed() || Date.now() > giveUpAt);
      await flushDisk();
    }),
  );
  return { name, partitions };
}

export function topicLoad({ port }: Server, topic: TestTopic, traffic: Traffic): Load {
  const sender = partitionSender(topic.name, topic.partitions, traffic);
  return { port, connections: traffic.connections, inFlight: traffic.inFlight, sender: () => sender };
}

export function readerOf({ port }: Server, topic: TestTopic, { valueBytes }: BatchShape): Reader {
  const partitions = [...Array(topic.partitions).keys()];
  return { port, topic: topic.name, partitions, valueBytes, repeat: false };
}

/** Writes `valueBytes` in all, and returns how many records that took. */
export async function fill(scope: Scope, load: Load, shape: BatchShape, valueBytes: number): Promise<number> {
  const meter = new Meter();
  await sendAll(scope, limited(load, Math.ceil(valueBytes / (shape.records * shape.valueBytes))), meter);
  return meter.messages;
}

export const TOPICS_PER_REQUEST = 100;
export const DEVICE_RECORD: BatchShape = { records: 1, valueBytes: 100 };

/** 50 connections with one request in flight, which carries one 100 B record for each of 100 topics. */
export function spreadLoad({ port }: Server, topics: Series, topicsPerRequest = TOPICS_PER_REQUEST): Load {
  const sender = spreadSender(topics, topicsPerRequest, DEVICE_RECORD);
  return { port, connections: 50, inFlight: TOPICS_PER_REQUEST / topicsPerRequest, sender: () => sender };
}

/** A steady load, far below the limit, whose ack latency shows what else the broker is doing. */
export function startProbe(scope: Scope, server: Server, topic: TestTopic): Meter {
  const traffic = { ...SINGLE, connections: 4 };
  return sendAtRate(scope, topicLoad(server, topic, traffic), PROBE_REQUESTS_PER_SECOND);
}

function warmed<Started extends KafkaServer>(start: Fixture<Started>, durationMs?: number): Fixture<Started> {
  return async (context) => {
    const server = await start(context);
    const exercise = async (scope: Scope): Promise<void> => {
      for (const durability of ["synced", "interval"] as const) {
        const topic = await temporaryTopic(scope, server, durability, { partitions: 4 });
        sendAtFullSpeed(scope, topicLoad(server, topic, { ...SMALL, records: 10, connections: 8 }));
        const reader = { port: server.port, topic: topic.name, partitions: [0, 1], valueBytes: 0 };
        startReader(scope, { ...reader, repeat: false }, new Meter());
      }
    };
    await warmUp(context, exercise, durationMs);
    return server;
  };
}

/** V8 reaches its top tier much sooner than the JVM. */
export const BRAIDMQ_WARM_UP_MS = 1500;
export const sharedBraidMq = warmed(startBraidMq, BRAIDMQ_WARM_UP_MS);
export const sharedKafka = warmed(startKafka);

/** The same cell for Kafka and then for BraidMQ. */
export function onBoth(
  workload: string,
  run: (server: KafkaServer, context: Context) => Promise<Measurement>,
  extraTimeMs?: number,
): Cell[] {
  return [
    cell({ workload, subject: "kafka", fixture: sharedKafka, extraTimeMs, run }),
    cell<KafkaServer>({ workload, subject: "braidmq", fixture: sharedBraidMq, extraTimeMs, run }),
  ];
}

export const noFixture: Fixture<void> = async () => {};
