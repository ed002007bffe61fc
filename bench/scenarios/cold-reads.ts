import { evictFromCache } from "../harness/folders";
import { type Context, cell, type Measurement, type Scenario } from "../harness/types";
import type { Configs } from "../load/kafka/admin";
import { startReader } from "../load/kafka/fetch";
import { sendAtRate } from "../load/senders";
import { Meter, percentiles } from "../measure/meter";
import { bytesReadFromDisk } from "../measure/process-usage";
import { medianOfRuns, observe, profiled } from "../measure/runs";
import type { KafkaServer } from "../peers/types";
import { fill, MEDIUM, readerOf, sharedBraidMq, sharedKafka, temporaryTopic, topicLoad } from "./shared";

const WORKLOAD = "cold read during synced writes";
const BACKLOG_BYTES = 1e9;
const SMOKE_BACKLOG_BYTES = 2e7;
const WRITES_PER_SECOND = 1000;
const READ_TIMEOUT_MS = 60_000;

/** The rate is the reader's, and the latencies are those of the writes beside it. */
async function measureColdRead(
  server: KafkaServer,
  context: Context,
  configs?: Configs,
): Promise<Measurement> {
  const { scope, settings } = context;
  const old = await temporaryTopic(scope, server, "interval", { configs });
  const live = await temporaryTopic(scope, server, "synced", { configs });
  const backlogBytes = settings.smoke ? SMOKE_BACKLOG_BYTES : BACKLOG_BYTES;
  const records = await fill(scope, topicLoad(server, old, MEDIUM), MEDIUM, backlogBytes);
  const diskBytesBefore = bytesReadFromDisk(server.pid);

  async function readOnce(): Promise<Measurement> {
    await evictFromCache(server.dataDir);
    return scope.within(READ_TIMEOUT_MS, async (inner) => {
      const written = sendAtRate(
        inner,
        topicLoad(server, live, { ...MEDIUM, connections: 4 }),
        WRITES_PER_SECOND,
      );
      const read = new Meter();
      const figures = await observe(server.pid, read, () => {
        // With `onBatch` the reader records no latencies of its own.
        startReader(inner, { ...readerOf(server, old, MEDIUM), onBatch() {} }, read);
        return inner.until(() => read.messages >= records && written.messages > 0, 5);
      });
      return { ...figures, ...percentiles(written.takeLatencies()) };
    });
  }
  const figures = await profiled(context, server, () => medianOfRuns(settings, readOnce));
  const coldShare = (bytesReadFromDisk(server.pid) - diskBytesBefore) / (backlogBytes * settings.runs);
  return { ...figures, note: `the disk gave ${Math.round(100 * coldShare)}% of the bytes read` };
}

export const coldReads: Scenario = {
  name: "cold-reads",
  summary: "a backlog that is not in the page cache, read while another topic is written, against Kafka",
  targets: [],
  cells: [
    cell({
      workload: WORKLOAD,
      subject: "kafka",
      fixture: sharedKafka,
      extraTimeMs: 60_000,
      run: (server, context) => measureColdRead(server, context),
    }),
    ...["segment", "kv"].map((engine) =>
      cell({
        workload: `${WORKLOAD} (${engine})`,
        subject: "braidmq",
        fixture: sharedBraidMq,
        extraTimeMs: 60_000,
        run: (server, context) => measureColdRead(server, context, { "storage.engine": engine }),
      }),
    ),
  ],
};
