/** What a consumer of many idle partitions costs the broker. */
import type { Context, Measurement, Scenario } from "../harness/types";
import { type Reader, startReader } from "../load/kafka/fetch";
import { startPacedStream } from "../load/kafka/paced-stream";
import { Meter } from "../measure/meter";
import { measureAndStop, observe, profiled, untilIdle } from "../measure/runs";
import type { KafkaServer } from "../peers/types";
import { DEVICE_RECORD, onBoth, readerOf, temporaryTopic } from "./shared";

const EXTRA_TIME_MS = 60_000;
const IDLE_READERS = 10;
const BUSY_RECORDS_PER_SECOND = 1000;

async function wideReader(server: KafkaServer, context: Context): Promise<Reader> {
  const { scope, settings } = context;
  const topic = await temporaryTopic(scope, server, "interval", { partitions: settings.smoke ? 50 : 1000 });
  if (!settings.smoke) await untilIdle(context, server.pid);
  return { ...readerOf(server, topic, DEVICE_RECORD), inSession: true };
}

/** As one long run, since CPU time is counted in coarse ticks. */
async function idle(server: KafkaServer, context: Context): Promise<Measurement> {
  const { scope, settings } = context;
  const reader = await wideReader(server, context);
  const meter = new Meter();
  for (let count = 0; count < IDLE_READERS; count++) startReader(scope, reader, meter);
  // The first answer of a session names every partition.
  let answers = 0;
  await scope.until(() => {
    answers += meter.takeLatencies().count;
    return answers >= 2 * IDLE_READERS;
  });
  const { brokerCpuPercent, p50Ms } = await profiled(context, server, () =>
    observe(server.pid, meter, () => scope.sleep(1000 * settings.seconds * settings.runs)),
  );
  return { brokerCpuPercent, p50Ms };
}

async function oneBusy(server: KafkaServer, context: Context): Promise<Measurement> {
  const reader = await wideReader(server, context);
  return measureAndStop(context, server, startPacedStream(context.scope, reader, BUSY_RECORDS_PER_SECOND));
}

export const fetchSessions: Scenario = {
  name: "fetch-sessions",
  summary: "the broker's CPU for consumers of many idle partitions, beside Kafka's",
  targets: [],
  ranking: [{ workload: /./, by: "brokerCpuPercent" }],
  cells: [
    ...onBoth("10 readers, 1,000 idle partitions", idle, EXTRA_TIME_MS),
    ...onBoth("1 reader, 1 busy partition of 1,000", oneBusy, EXTRA_TIME_MS),
  ],
};
