/** Each broker starts afresh, so that its memory is that of these topics alone. */
import { flushDisk } from "../harness/folders";
import { type Context, cell, type Scenario } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { namesIn, type Series } from "../load/kafka/produce";
import { sendAtFullSpeed } from "../load/senders";
import { measureLoad } from "../measure/runs";
import { warmUp } from "../peers/jvm";
import { startKafka } from "../peers/kafka";
import type { KafkaServer } from "../peers/types";
import { startFleet } from "./million-topics";
import { spreadLoad } from "./shared";

const topicCount = ({ settings }: Context): number => (settings.smoke ? 200 : 10_000);

async function startKafkaFleet(context: Context): Promise<{ server: KafkaServer; topics: Series }> {
  const server = await startKafka(context);
  const topics = { prefix: "device-", count: topicCount(context) };
  await new KafkaAdmin(context.scope, server.port).createTopics(namesIn(topics), {
    partitions: 1,
    configs: {},
  });
  await warmUp(context, (scope) => sendAtFullSpeed(scope, spreadLoad(server, topics)));
  return { server, topics };
}

const UNSYNCED_KAFKA = { workload: "interval 10,000 topics", subject: "kafka" };
const SYNCED_KAFKA = { workload: "synced 10,000 topics", subject: "kafka" };

export const activeTopics: Scenario = {
  name: "active",
  summary: "single writes over 10,000 topics, against Kafka with and without syncing",
  targets: [
    { workload: /./, anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 5, times: SYNCED_KAFKA }] },
    {
      workload: /./,
      anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 5, times: UNSYNCED_KAFKA }],
    },
    { workload: /./, anyOf: [{ metric: "memoryMb", relation: "≤", value: 0.2, times: SYNCED_KAFKA }] },
  ],
  cells: [
    cell({
      ...UNSYNCED_KAFKA,
      fixture: startKafkaFleet,
      run: ({ server, topics }, context) =>
        measureLoad(context, server, sendAtFullSpeed(context.scope, spreadLoad(server, topics))),
    }),
    cell({
      ...SYNCED_KAFKA,
      fixture: startKafkaFleet,
      extraTimeMs: 60_000,
      async run({ server, topics }, context) {
        const { scope } = context;
        await new KafkaAdmin(scope, server.port).setBrokerDefaults({ "log.flush.interval.messages": "1" });
        await flushDisk();
        const meter = sendAtFullSpeed(scope, spreadLoad(server, topics));
        // The setting takes a moment to reach every log, and each log's first sync costs more.
        await scope.until(() => meter.messages >= 2 * topics.count);
        return measureLoad(context, server, meter);
      },
    }),
    cell({
      workload: SYNCED_KAFKA.workload,
      subject: "braidmq",
      fixture: (context) => startFleet(context, topicCount(context)),
      run: ({ node, topics }, context) =>
        measureLoad(context, node, sendAtFullSpeed(context.scope, spreadLoad(node, topics))),
    }),
  ],
};
