import type { Overview, Page, TopicView } from "../../engine/admin/types";
import { folderUsage } from "../harness/folders";
import { type Cell, type Context, cell, type Measurement, type Scenario } from "../harness/types";
import { KafkaAdmin } from "../load/kafka/admin";
import { nameIn, namesIn, type Series } from "../load/kafka/produce";
import { limited, sendAll, sendAtFullSpeed } from "../load/senders";
import { residentMb } from "../measure/process-usage";
import { measureCalls, measureLoad, medianOfRuns, profiled, timed } from "../measure/runs";
import { type BraidMq, KV_TOPIC, startBraidMq } from "../peers/braidmq";
import { killUnderLoad, timeRestart } from "./restart";
import { spreadLoad, TOPICS_PER_REQUEST } from "./shared";

const PREFIX = "device-";
const FEW_TOPICS = "writes over 100 topics";
const EXTRA_TIME_MS = 90_000;
/** Rates are taken once a second. */
const TRAFFIC_TO_RANK_MS = 2000;

export interface Fleet {
  readonly node: BraidMq;
  readonly topics: Series;
  readonly setUpMs: number;
}

/** A node with `count` topics on `kv`, each holding one record. */
export async function startFleet(context: Context, count: number): Promise<Fleet> {
  const node = await startBraidMq(context);
  const topics = { prefix: PREFIX, count };
  const { durationMs } = await profiled(context, node, () =>
    timed(async () => {
      await new KafkaAdmin(context.scope, node.port).createTopics(namesIn(topics), KV_TOPIC);
      await sendAll(context.scope, limited(spreadLoad(node, topics), count / TOPICS_PER_REQUEST));
    }),
  );
  return { node, topics, setUpMs: durationMs };
}

const hundred = (context: Context): Promise<Fleet> => startFleet(context, 100);
const million = (context: Context): Promise<Fleet> =>
  startFleet(context, context.settings.smoke ? 5000 : 1e6);

type Run = (fleet: Fleet, context: Context) => Promise<Measurement>;

function onMillion(workload: string, run: Run): Cell {
  return cell({ workload, subject: "braidmq", fixture: million, extraTimeMs: EXTRA_TIME_MS, run });
}

const writes =
  (topicsPerRequest: number): Run =>
  async ({ node, topics }, context) => {
    const meter = sendAtFullSpeed(context.scope, spreadLoad(node, topics, topicsPerRequest));
    return { ...(await measureLoad(context, node, meter)), files: folderUsage(node.dataDir).files };
  };

function listing(query: (topics: Series, run: number) => Record<string, string>): Run {
  return ({ node, topics }, context) =>
    measureCalls(context, node, async (run) => {
      const { items } = await node.get<Page<TopicView>>("/topics", query(topics, run));
      if (items.length === 0) throw new Error("The page is empty");
    });
}

/** The start of a hundred names in the middle of the list, other ones for each run. */
const prefixFor = (topics: Series, run: number): string =>
  nameIn(topics, (topics.count / 2 + 100 * run) % topics.count).slice(0, -2);

async function listBusiest(fleet: Fleet, context: Context): Promise<Measurement> {
  await context.scope.within(EXTRA_TIME_MS, (scope) => {
    sendAtFullSpeed(scope, spreadLoad(fleet.node, fleet.topics));
    return scope.sleep(TRAFFIC_TO_RANK_MS);
  });
  return listing(() => ({ sort: "rate" }))(fleet, context);
}

async function restartAfterKill({ node, topics }: Fleet, context: Context): Promise<Measurement> {
  const loads = [spreadLoad(node, topics)];
  const figures = await medianOfRuns(context.settings, async () => {
    await killUnderLoad(context, node, loads);
    return timeRestart(context, node, loads);
  });
  const sample = namesIn(topics).filter((_, index) => index % 1000 === 999);
  const offsets = await new KafkaAdmin(context.scope, node.port).endOffsets(sample);
  if (offsets.some((offset) => offset < 1)) throw new Error("A topic came back without its data");
  return figures;
}

export const millionTopics: Scenario = {
  name: "million",
  summary: "a million kv topics with data: memory, files, writes, listing and restart",
  targets: [
    { workload: /^(created|writes over all$)/, anyOf: [{ metric: "memoryMb", relation: "<", value: 1000 }] },
    { workload: /^(created|writes over all$)/, anyOf: [{ metric: "files", relation: "<", value: 1000 }] },
    {
      workload: /^writes over all$/,
      anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 200_000 }],
    },
    {
      workload: /^writes over all$/,
      anyOf: [{ metric: "messagesPerSecond", relation: "≥", value: 0.5, times: { workload: FEW_TOPICS } }],
    },
    { workload: /^list/, anyOf: [{ metric: "durationMs", relation: "<", value: 50 }] },
    { workload: /^restart/, anyOf: [{ metric: "durationMs", relation: "<", value: 5000 }] },
  ],
  cells: [
    cell({ workload: FEW_TOPICS, subject: "braidmq", fixture: hundred, run: writes(TOPICS_PER_REQUEST) }),
    onMillion("created, a record in each", async ({ node, topics, setUpMs }) => {
      const { topics: count } = await node.get<Overview>("/overview");
      if (count !== topics.count) throw new Error(`The node has ${count} of ${topics.count} topics`);
      return { durationMs: setUpMs, memoryMb: residentMb(node.pid), files: folderUsage(node.dataDir).files };
    }),
    onMillion(
      "list a page of 100",
      listing(() => ({ limit: "100" })),
    ),
    onMillion(
      "list by prefix",
      listing((topics, run) => ({ search: prefixFor(topics, run) })),
    ),
    onMillion("writes over all", writes(TOPICS_PER_REQUEST)),
    onMillion("list the busiest", listBusiest),
    onMillion("writes over all, one topic a request", writes(1)),
    onMillion("restart after kill -9", restartAfterKill),
  ],
};
