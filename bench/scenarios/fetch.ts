import { Fifo } from "../../engine/common/fifo";
import { flushDisk } from "../harness/folders";
import type { Cell, Context, Measurement, Scenario, Settings } from "../harness/types";
import type { Configs } from "../load/kafka/admin";
import { startReader } from "../load/kafka/fetch";
import { partitionSender } from "../load/kafka/produce";
import { sendAtFullSpeed, sendAtRate } from "../load/senders";
import { Meter } from "../measure/meter";
import { measureLoad } from "../measure/runs";
import type { KafkaServer } from "../peers/types";
import {
  fill,
  LARGE,
  MEDIUM,
  onBoth,
  PROBE_REQUESTS_PER_SECOND,
  readerOf,
  SMALL,
  type Traffic,
  temporaryTopic,
  topicLoad,
} from "./shared";

export const CATCH_UP_READERS = 4;
export const backlogBytesFor = ({ smoke }: Settings): number => (smoke ? 5e6 : 300e6);

/** The readers share out the partitions. A single partition is read by all of them. */
export async function measureCatchUp(
  server: KafkaServer,
  context: Context,
  traffic: Traffic,
  partitions: number,
  configs?: Configs,
): Promise<Measurement> {
  const { scope, settings } = context;
  const topic = await temporaryTopic(scope, server, "interval", { partitions, configs });
  await fill(scope, topicLoad(server, topic, traffic), traffic, backlogBytesFor(settings));
  await flushDisk();
  const meter = new Meter();
  const whole = readerOf(server, topic, traffic);
  for (let index = 0; index < CATCH_UP_READERS; index++) {
    const share = whole.partitions.filter((id) => partitions === 1 || id % CATCH_UP_READERS === index);
    startReader(scope, { ...whole, partitions: share, repeat: true }, meter);
  }
  return measureLoad(context, server, meter);
}

const catchUp = (traffic: Traffic, partitions: number): Cell[] =>
  onBoth(`catch-up ${traffic.name} p${partitions}`, (server, context) =>
    measureCatchUp(server, context, traffic, partitions),
  );

/** Counts what one reader gets while the producers run at full speed. */
const tail = (traffic: Traffic, partitions: number): Cell[] =>
  onBoth(`tail ${traffic.name} p${partitions}`, async (server, context) => {
    const { scope } = context;
    const topic = await temporaryTopic(scope, server, "interval", { partitions });
    const fetched = new Meter();
    startReader(scope, readerOf(server, topic, traffic), fetched);
    const produced = sendAtFullSpeed(scope, topicLoad(server, topic, { ...traffic, connections: 8 }));
    const figures = await measureLoad(context, server, fetched);
    return {
      ...figures,
      note: `read ${Math.round((100 * fetched.messages) / produced.messages)}% of the acked`,
    };
  });

/** One connection writes, so batches arrive in the order of their send times. */
const delivery = onBoth("send-to-fetch latency", async (server, context) => {
  const { scope } = context;
  const topic = await temporaryTopic(scope, server, "interval");
  const sentAt = new Fifo<number>();
  const fetched = new Meter();
  const onBatch = (): void => fetched.recordLatency(performance.now() - (sentAt.shift() ?? Number.NaN));
  startReader(scope, { ...readerOf(server, topic, SMALL), onBatch }, fetched);
  const sender = partitionSender(topic.name, 1, SMALL);
  function next(): Buffer | undefined {
    sentAt.push(performance.now());
    return sender.next();
  }
  const load = { port: server.port, connections: 1, sender: () => ({ ...sender, next }) };
  sendAtRate(scope, load, PROBE_REQUESTS_PER_SECOND);
  return measureLoad(context, server, fetched);
});

export const fetch: Scenario = {
  name: "fetch",
  summary: "catch-up and tailing reads against Kafka",
  targets: [
    {
      workload: /^(catch-up|tail)/,
      anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 1, times: { subject: "kafka" } }],
    },
  ],
  ranking: [
    { workload: /latency/, by: "p99Ms" },
    { workload: /^tail/, diskCopies: 1 },
  ],
  cells: [
    ...catchUp(SMALL, 1),
    ...catchUp(MEDIUM, 64),
    ...catchUp(LARGE, 1),
    ...tail(SMALL, 1),
    ...tail(MEDIUM, 64),
    ...delivery,
  ],
};
