import type { Browser, Page } from "@playwright/test";
import type { Scope } from "../harness/scope";
import { type Cell, type Context, cell, type Measurement, type Scenario } from "../harness/types";
import {
  heapOf,
  longestStallMs,
  openTab,
  startBrowser,
  threadTimeMs,
  timeUntilUsable,
} from "../load/browser";
import { KafkaAdmin } from "../load/kafka/admin";
import { nameIn } from "../load/kafka/produce";
import { sendAtRate } from "../load/senders";
import type { Meter } from "../measure/meter";
import { measureCalls, medianOfRuns, observe, profiled } from "../measure/runs";
import type { BraidMq } from "../peers/braidmq";
import { addGroups } from "./group-list";
import { type Fleet, startFleet } from "./million-topics";
import { SMALL, spreadLoad, startProbe, TOPICS_PER_REQUEST, topicLoad } from "./shared";

const BUSY = { name: "busy", partitions: 1 };
const FAST = { name: "fast", partitions: 1 };
const SPREAD_MESSAGES_PER_SECOND = 20_000;
const TAIL_MESSAGES_PER_SECOND = 500_000;
const TAIL_MS = 8000;
const BIG_MESSAGE_BYTES = 10_000_000;
/** Code is compiled and the tail's list fills in the first seconds. */
const SETTLING_MS = 25_000;
const LEFT_OPEN_MS = 60_000;

interface Crowded extends Fleet {
  readonly browser: Browser;
  readonly group: string;
}

/** The load goes on through every cell: writes over all the topics, and a steady stream into one. */
async function crowded(context: Context): Promise<Crowded> {
  const { scope, settings } = context;
  const fleet = await startFleet(context, settings.smoke ? 5000 : 1e6);
  const { node, topics } = fleet;
  const groups = await addGroups(context, node);
  await new KafkaAdmin(scope, node.port).createTopics([BUSY.name, FAST.name], {
    partitions: 1,
    configs: { "retention.bytes": "200000000" },
  });
  await node.post("/queues", { name: "jobs" });
  sendAtRate(scope, spreadLoad(node, topics), SPREAD_MESSAGES_PER_SECOND / TOPICS_PER_REQUEST);
  startProbe(scope, node, BUSY);
  return { ...fleet, browser: await startBrowser(scope), group: nameIn(groups, 0) };
}

type Run = (value: Crowded, context: Context) => Promise<Measurement>;

const measured = (workload: string, run: Run, extraTimeMs = 30_000): Cell =>
  cell({ workload, subject: "braidmq", fixture: crowded, extraTimeMs, run });

const ROW = "tbody tr";
const MESSAGE = "[aria-label=Messages] > li > button";
const CHART = ".recharts-surface";

/** Each with what shows that it has its data. */
const PAGES: Readonly<Record<string, string>> = {
  "/": `:has(${CHART}) ~ * ${ROW}`,
  "/topics": ROW,
  "/topics?search=777": ROW,
  "/topics?sort=rate": ROW,
  "/topics/busy": MESSAGE,
  "/topics/busy?tab=graphs": CHART,
  "/topics/busy?tab=partitions": ROW,
  "/topics/busy?tab=consumers": "code",
  "/topics/busy?tab=storage": ROW,
  "/topics/busy?tab=settings": "form",
  "/consumers": ROW,
  "/consumers/GROUP": "[role=tab]",
  "/queues": ROW,
  "/queues/jobs": "[role=tab]",
  "/exchanges": ROW,
  "/mqtt": "[role=tab]",
  "/clients": ROW,
  "/cluster": "dl",
  "/disk": CHART,
  "/access": "form",
  "/connect": "code",
};

const LISTS = [
  "/topics",
  "/topics?search=777",
  "/topics?search=nothing",
  "/topics?engine=segment",
  "/topics?health=offline",
  "/topics?sort=rate",
  "/groups",
  "/groups?search=777",
  "/groups?topic=busy",
  "/queues",
  "/exchanges",
  "/clients",
  "/mqtt/sessions",
  "/mqtt/tree",
  "/mqtt/retained",
  "/cluster/replica-groups",
  "/disk",
  "/history?range=30d",
  "/audit",
  "/alerts",
];

/** A whole load of the page. The first of each cell fills the browser's cache, and is shown apart. */
const pageCell = ([path, selector]: [string, string]): Cell =>
  measured(`page ${path}`, async ({ node, browser, group }, context) => {
    const page = await openTab(context.scope, browser);
    const load = (): Promise<number> =>
      timeUntilUsable(page, node.httpUrl + path.replace("GROUP", group), selector);
    let firstMs = 0;
    const cpuMs = await threadTimeMs(page, async () => {
      firstMs = await load();
    });
    const figures = await profiled(context, node, () =>
      medianOfRuns(context.settings, async () => ({ durationMs: await load() })),
    );
    return {
      ...figures,
      note: `${firstMs.toFixed(0)} ms with an empty cache, and ${cpuMs.toFixed(0)} ms of the tab's CPU`,
    };
  });

const listCell = (list: string): Cell =>
  measured(`list ${list}`, ({ node }, context) => {
    const [path = "", query] = list.split("?");
    const parameters = Object.fromEntries(new URLSearchParams(query));
    return measureCalls(context, node, () => node.get(path, parameters));
  });

async function tabAt(
  { node, browser }: Crowded,
  scope: Scope,
  path: string,
  selector: string,
): Promise<Page> {
  const page = await openTab(scope, browser);
  await timeUntilUsable(page, node.httpUrl + path, selector);
  return page;
}

const sendFast = (scope: Scope, node: BraidMq): Meter =>
  sendAtRate(
    scope,
    topicLoad(node, FAST, { ...SMALL, records: 500, connections: 4 }),
    TAIL_MESSAGES_PER_SECOND / 500,
  );

const fastTail: Run = async (value, { scope, settings }) => {
  const meter = sendFast(scope, value.node);
  const page = await tabAt(value, scope, "/topics/fast?order=live", MESSAGE);
  let durationMs = 0;
  const { messagesPerSecond } = await observe(value.node.pid, meter, async () => {
    durationMs = await longestStallMs(page, () => scope.sleep(settings.smoke ? 2000 : TAIL_MS));
  });
  await page.getByText(/^Skipped/).waitFor();
  return { durationMs, messagesPerSecond };
};

/** JSON, since the console indents that. It is listed, opened, and loaded whole into the resend form. */
const bigMessage: Run = async (value, { scope }) => {
  const item = '{"id":9007199254740993,"text":"some words in a row"},';
  const json = `[${item.repeat(Math.ceil(BIG_MESSAGE_BYTES / item.length))}0]`;
  await value.node.post("/topics", { name: "big", maxMessageBytes: 2 * BIG_MESSAGE_BYTES });
  await value.node.post("/topics/big/messages", { messages: [{ value: json }] });
  const page = await tabAt(value, scope, "/topics/big?tab=settings", "form");
  const durationMs = await longestStallMs(page, async () => {
    await page.getByRole("tab", { name: "Messages" }).click();
    await page.locator(MESSAGE).click();
    await page.locator("pre").waitFor();
    await page.getByText("Edit and resend").click();
    await page.locator("[role=dialog] [type=submit]").waitFor();
  });
  return { durationMs };
};

/** The overview and a live tail, side by side. */
const leftOpen: Run = async (value, { scope, settings }) => {
  const tabs = [
    await tabAt(value, scope, "/", CHART),
    await tabAt(value, scope, "/topics/busy?order=live", MESSAGE),
  ];
  const scale = settings.smoke ? 0.1 : 1;
  await scope.sleep(SETTLING_MS * scale);
  const before = await Promise.all(tabs.map(heapOf));
  await scope.sleep(LEFT_OPEN_MS * scale);
  const after = await Promise.all(tabs.map(heapOf));
  const show = (heaps: typeof before): string =>
    heaps.map(({ memoryMb, nodes }) => `${memoryMb.toFixed(1)} MB with ${nodes} nodes`).join(" and ");
  return {
    memoryMb: Math.max(0, ...after.map(({ memoryMb }, at) => memoryMb - (before[at]?.memoryMb ?? 0))),
    note: `from ${show(before)}, to ${show(after)}`,
  };
};

export const consoleScale: Scenario = {
  name: "console-scale",
  summary: "the console in Chromium with a million topics and 10,000 groups, under load",
  targets: [
    { workload: /^page/, anyOf: [{ metric: "durationMs", relation: "<", value: 1000 }] },
    { workload: /^list/, anyOf: [{ metric: "durationMs", relation: "<", value: 100 }] },
    // The time within which an answer to a click is held to be good.
    { workload: /^longest stall/, anyOf: [{ metric: "durationMs", relation: "<", value: 200 }] },
    { workload: /^heap growth/, anyOf: [{ metric: "memoryMb", relation: "<", value: 2 }] },
  ],
  cells: [
    ...Object.entries(PAGES).map(pageCell),
    ...LISTS.map(listCell),
    measured("longest stall, a tail of 500,000 a second", fastTail),
    measured("longest stall, a 10 MB message", bigMessage),
    measured("heap growth of a tab in a minute", leftOpen, SETTLING_MS + LEFT_OPEN_MS),
  ],
};
