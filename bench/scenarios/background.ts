/** Each kind of work gets a node of its own, so that no other kind runs beside it. */
import type { TopicView } from "../../engine/admin/types";
import { flushDisk, folderUsage } from "../harness/folders";
import { type Cell, type Context, cell, type Scenario } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { namesIn, spreadSender } from "../load/kafka/produce";
import { BusyWindow } from "../measure/busy-window";
import { type Meter, percentiles } from "../measure/meter";
import { MEGABYTE } from "../measure/process-usage";
import { measureLoad, profiled, untilIdle } from "../measure/runs";
import { type BraidMq, KV_TOPIC, startBraidMq } from "../peers/braidmq";
import { KEYED_TOPIC_PATH, unindexedBytes, writeKeyedTopic } from "./keyed-topic";
import { fill, MEDIUM, startProbe } from "./shared";

const PROGRESS_POLL_MS = 500;
const WORK_TIME_MS = 90_000;

interface Work {
  /** Leaves the node with something to do. */
  prepare(node: BraidMq, context: Context): Promise<unknown>;
  /** Sets the work off, unless it starts by itself. */
  trigger?(node: BraidMq, context: Context): Promise<unknown>;
  /** What the work shrinks. */
  remainingBytes(node: BraidMq): Promise<number>;
}

const MIXED_TOPICS = { prefix: "mixed-", count: 100 };

const collection: Work = {
  async prepare(node, context) {
    const { scope, settings } = context;
    await new KafkaAdmin(scope, node.port).createTopics(namesIn(MIXED_TOPICS), KV_TOPIC);
    const sender = spreadSender(MIXED_TOPICS, 1, MEDIUM);
    const load = { port: node.port, connections: 8, inFlight: 8, sender: () => sender };
    await fill(scope, load, MEDIUM, settings.smoke ? 300e6 : 1.5e9);
    await untilIdle(context, node.pid);
  },
  trigger: (node, { scope }) =>
    new KafkaAdmin(scope, node.port).deleteTopics(
      namesIn(MIXED_TOPICS).filter((_, index) => index % 4 !== 0),
    ),
  remainingBytes: async (node) => folderUsage(node.dataDir).bytes,
};

const compaction: Work = {
  async prepare(node, context) {
    const records = context.settings.smoke ? 400_000 : 3e6;
    const configs = { "segment.bytes": `${records * 10}` };
    await writeKeyedTopic(context.scope, node, { records, distinctKeys: records / 10, configs });
    await untilIdle(context, node.pid);
  },
  trigger: (node) => node.patch(KEYED_TOPIC_PATH, { cleanupPolicy: "compact" }),
  remainingBytes: async (node) => (await node.get<TopicView>(KEYED_TOPIC_PATH)).bytes,
};

/** The indexer falls behind a load at full speed, and catches up after it. */
const indexing: Work = {
  prepare(node, { scope, settings }) {
    const records = settings.smoke ? 2e6 : 10e6;
    return writeKeyedTopic(scope, node, { records, distinctKeys: records });
  },
  remainingBytes: unindexedBytes,
};

/** The probe writes to the shared log, which is the one that collection works on. */
async function startKvProbe(node: BraidMq, { scope }: Context): Promise<Meter> {
  await new KafkaAdmin(scope, node.port).createTopics(["probe"], KV_TOPIC);
  await flushDisk();
  return startProbe(scope, node, { name: "probe", partitions: 1 });
}

/** Ends when half of the work is done, or after some progress and as much busy time as the runs would take. */
function during(name: string, work: Work): Cell {
  return cell({
    workload: `during ${name}`,
    subject: "braidmq",
    fixture: (context) => startBraidMq(context),
    extraTimeMs: WORK_TIME_MS,
    async run(node, context) {
      const { scope, settings } = context;
      await work.prepare(node, context);
      const probe = await startKvProbe(node, context);
      await work.remainingBytes(node);
      await scope.sleep(settings.seconds * 500);
      const before = await work.remainingBytes(node);
      let after = before;
      const window = await profiled(context, node, async () => {
        await work.trigger?.(node, context);
        const open = new BusyWindow(scope, node.pid, probe);
        await scope.until(async () => {
          after = await work.remainingBytes(node);
          return (
            after <= before / 2 || (after < before && open.busyMs >= settings.seconds * settings.runs * 1000)
          );
        }, PROGRESS_POLL_MS);
        return open;
      });
      if (window.busyMs === 0 || after >= before) throw new Error(`No ${name} ran while the probe did`);
      const [fromMb, toMb] = [before, after].map((bytes) => Math.round(bytes / MEGABYTE));
      const note = `${window.latenciesUs.count} acks in ${window.busyMs} ms of work, from ${fromMb} to ${toMb} MB`;
      return { ...percentiles(window.latenciesUs), note };
    },
  });
}

export const background: Scenario = {
  name: "background",
  summary: "ack latency at a fixed rate during collection, compaction and key indexing",
  targets: [
    {
      workload: /^during/,
      anyOf: [{ metric: "p99Ms", relation: "≤", value: 2, times: { workload: "quiet" } }],
    },
  ],
  ranking: [{ workload: /./, by: "p99Ms" }],
  cells: [
    cell({
      workload: "quiet",
      subject: "braidmq",
      fixture: (context) => startBraidMq(context),
      run: async (node, context) => measureLoad(context, node, await startKvProbe(node, context)),
    }),
    during("collection", collection),
    during("compaction", compaction),
    during("indexing", indexing),
  ],
};
