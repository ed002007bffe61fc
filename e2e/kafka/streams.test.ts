import { fileURLToPath } from "node:url";
import { afterAll, expect, test, vi } from "vitest";
import { KAFKA_VERSION } from "../../bench/peers/kafka";
import { installJars, QUICK_START } from "../../bench/peers/maven";
import { temporaryFolder } from "../../engine/testing/broker";
import { seeded } from "../../engine/testing/random";
import { eventually, startCluster } from "../support/cluster";
import { runClient } from "./clients/run";
import { callOnce } from "./groups-fixtures";

const SOURCE = fileURLToPath(new URL("clients/WordCount.java", import.meta.url));
const WORDS = Array.from({ length: 20 }, (_, at) => `word${at}`);
const PATIENCE = { timeout: 180_000, interval: 500 };

const classPath = await installJars("kafka-streams", [`org.apache.kafka:kafka-streams:${KAFKA_VERSION}`]);
const cluster = await startCluster();
afterAll(() => cluster.stop());
const api = (...call) => eventually(() => cluster.running[0].api(...call));

/** By word, each count that was written for it. */
async function readCounts() {
  const counts = {};
  for (let cursor = ""; cursor !== null; ) {
    const page = await api(
      "GET",
      `/topics/counts/messages?limit=1000${cursor && `&cursor=${encodeURIComponent(cursor)}`}`,
    );
    for (const { key, value } of page.items) counts[key] = [...(counts[key] ?? []), Number(value)];
    cursor = page.nextCursor;
  }
  return counts;
}

test("a Kafka Streams word count with exactly_once_v2 stays exact when a broker is killed", {
  timeout: 480_000,
}, async () => {
  await api("POST", "/topics", { name: "lines", partitions: 3, dedupWindowMs: 3_600_000 });
  await api("POST", "/topics", { name: "counts", partitions: 3 });
  const streams = runClient("java", [
    ...QUICK_START,
    "-cp",
    classPath,
    SOURCE,
    cluster.kafkaAddresses.join(","),
    temporaryFolder(),
  ]);
  const ended = streams.lines.then(() => Promise.reject(new Error("The application has ended")));
  const orEnd = (work) => Promise.race([work, ended]);
  ended.catch(() => {});

  const random = seeded(1);
  const expected = {};
  let lineCount = 0;
  async function feed(lines) {
    for (const last = lineCount + lines; lineCount < last; lineCount++) {
      const words = Array.from({ length: 10 }, () => random.pick(WORDS));
      for (const word of words)
        expected[word] = [...(expected[word] ?? []), (expected[word]?.length ?? 0) + 1];
      // The id makes a retry safe.
      const messages = [{ id: `${lineCount}`, value: words.join(" ") }];
      await api("POST", "/topics/lines/messages", { partition: lineCount % 3, messages });
    }
  }
  const counted = () => orEnd(vi.waitFor(async () => expect(await readCounts()).toEqual(expected), PATIENCE));

  await feed(30);
  await counted();
  await cluster.whenInSync("counts", 3);
  const victim = cluster.node(await findCoordinatorOfTransactions());
  const feeding = feed(200);
  await expect
    .poll(async () => (await api("GET", "/topics/counts")).messages, { ...PATIENCE, interval: 10 })
    .toBeGreaterThan(500);
  await victim.kill();
  await orEnd(feeding);
  await feed(30);
  await counted();
  expect((await api("GET", "/topics/counts")).messagesEstimated).toBe(true);
});

async function findCoordinatorOfTransactions() {
  for (const node of cluster.nodes) {
    if ((await callOnce(node, "ListTransactions", {})).transactions.length > 0) return node.id;
  }
  throw new Error("No node coordinates a transaction");
}
