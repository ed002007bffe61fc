import { POLL_MS } from "../../components/data/trpc";
import { type Context, cell, type Measurement, type Scenario } from "../harness/types";
import { type ConsoleRequest, recordTabs, replay } from "../load/console-replay";
import { KafkaAdmin } from "../load/kafka/admin";
import { namesIn } from "../load/kafka/produce";
import { residentMb } from "../measure/process-usage";
import { measureLoad, medianOfRuns, timed } from "../measure/runs";
import { BraidMq, KV_TOPIC, startBraidMq } from "../peers/braidmq";
import { noFixture, startProbe } from "./shared";

const TOPIC = { name: "probe", partitions: 1 };
/** Enough to fill the list's first page. */
const OTHER_TOPICS = { prefix: "other-", count: 100 };
const TABS = [
  "/",
  "/topics",
  "/topics/probe?order=live",
  "/topics/probe?tab=graphs",
  "/topics/probe?tab=storage",
];
/** Each run must hold every poll. */
const MIN_RUN_SECONDS = POLL_MS / 1000;
const BROWSER_TIME_MS = 60_000;

async function startWithTopics(context: Context): Promise<BraidMq> {
  const node = await startBraidMq(context);
  const admin = new KafkaAdmin(context.scope, node.port);
  await admin.createTopics([TOPIC.name], { partitions: TOPIC.partitions, configs: {} });
  await admin.createTopics(namesIn(OTHER_TOPICS), KV_TOPIC);
  return node;
}

const openTabs = ({ scope }: Context, node: BraidMq, tabs: readonly string[]): Promise<ConsoleRequest[]> =>
  recordTabs(
    scope,
    tabs.map((path) => node.httpUrl + path),
  );

/** The browser runs first, so that both cells meet a node with the console's code loaded. */
async function startWithTabs(context: Context): Promise<{ node: BraidMq; requests: ConsoleRequest[] }> {
  const node = await startWithTopics(context);
  const requests = await context.scope.within(BROWSER_TIME_MS, (scope) => {
    startProbe(scope, node, TOPIC);
    return openTabs({ ...context, scope }, node, TABS);
  });
  if (!requests.some(({ url }) => url.includes("tail"))) throw new Error("No tab followed the live tail");
  return { node, requests };
}

function probe(node: BraidMq, context: Context): Promise<Measurement> {
  const settings = { ...context.settings, seconds: Math.max(MIN_RUN_SECONDS, context.settings.seconds) };
  return measureLoad({ ...context, settings }, node, startProbe(context.scope, node, TOPIC));
}

export const startup: Scenario = {
  name: "startup",
  summary: "the time until the Kafka port is open, and idle memory with the console loaded",
  targets: [
    { workload: /port/, anyOf: [{ metric: "durationMs", relation: "<", value: 500 }] },
    { workload: /idle/, anyOf: [{ metric: "memoryMb", relation: "<", value: 200 }] },
  ],
  cells: [
    cell({
      workload: "Kafka port open after launch",
      subject: "braidmq",
      fixture: noFixture,
      run: (_, context) =>
        medianOfRuns(context.settings, () =>
          context.scope.within(10_000, async (scope) => {
            const node = await BraidMq.prepare({ ...context, scope });
            return timed(() => node.launch());
          }),
        ),
    }),
    cell({
      workload: "idle with the console loaded",
      subject: "braidmq",
      fixture: startWithTopics,
      extraTimeMs: BROWSER_TIME_MS,
      async run(node, context) {
        await openTabs(context, node, TABS.slice(0, 3));
        return { memoryMb: residentMb(node.pid) };
      },
    }),
  ],
};

export const consoleTabs: Scenario = {
  name: "console",
  summary: "ack latency at a fixed rate while the requests of five console tabs are replayed",
  targets: [
    {
      workload: /five/,
      anyOf: [{ metric: "p99Ms", relation: "≤", value: 1.2, times: { workload: "no tabs" } }],
    },
  ],
  ranking: [{ workload: /./, by: "p99Ms" }],
  cells: [
    cell({
      workload: "no tabs",
      subject: "braidmq",
      fixture: startWithTabs,
      run: ({ node }, context) => probe(node, context),
    }),
    cell({
      workload: "five tabs",
      subject: "braidmq",
      fixture: startWithTabs,
      async run({ node, requests }, context) {
        await replay(context.scope, requests);
        const polls = requests.filter(({ intervalMs }) => intervalMs !== undefined).length;
        return {
          ...(await probe(node, context)),
          note: `${requests.length - polls} streams and ${polls} polls`,
        };
      },
    }),
  ],
};
