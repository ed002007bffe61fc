import { expect, test, vi } from "vitest";
import { filterMatches } from "../../../common/mqtt-filter";
import { seeded } from "../../../testing/random";
import { openNode, openNodes, type TestNode } from "../sessions/testing/nodes";
import { nextCandidate } from "./skip-scan";
import { TABLE } from "./stored";
import type { RetainedMessage } from "./types";

function message(topic: string, text: string, rest: Partial<RetainedMessage> = {}): RetainedMessage {
  const properties = Buffer.alloc(0);
  return {
    topic,
    payload: Buffer.from(text),
    qos: 1,
    properties,
    timestamp: 5,
    expiresAt: Infinity,
    ...rest,
  };
}

async function pagesOf({ retained }: TestNode, filter: string) {
  const pages: (readonly RetainedMessage[])[] = [];
  for await (const page of retained.matching(filter)) pages.push(page);
  return pages;
}

const textsOf = async (node: TestNode, filter: string) =>
  (await pagesOf(node, filter))
    .flat()
    .map(({ topic, payload }) => `${topic}=${payload}`)
    .sort();

test("a topic keeps its last message, and an empty one deletes it [MQTT-3.3.1-5 to -7]", async () => {
  let node = await openNode();
  expect(await textsOf(node, "#")).toEqual([]);
  expect(node.broker.topics.find(TABLE.name, "internal")).toBeUndefined();

  const binary = message("ü/b", "", {
    payload: Buffer.from([0, 255, 128]),
    properties: Buffer.from([1, 1]),
    qos: 2,
  });
  const large = message("large", "x".repeat(5_000));
  for (const each of [message("a", "1"), message("a", "2"), message("gone", "1"), binary, large])
    void node.retained.store(each);
  expect(await textsOf(node, "gone")).toEqual(["gone=1"]);
  await node.retained.store(message("gone", ""));

  node = await node.restart();
  expect((await pagesOf(node, "#")).flat().sort((a, b) => (a.topic < b.topic ? -1 : 1))).toEqual([
    message("a", "2"),
    large,
    binary,
  ]);
});

test("an expired message is not sent, and is removed [MQTT-3.3.2-5]", async () => {
  let node = await openNode();
  const expiresAt = Date.now() + 3_600_000;
  await node.retained.store(message("past", "1", { expiresAt: Date.now() - 1 }));
  await node.retained.store(message("later", "1", { expiresAt }));
  await node.retained.store(message("renewed", "1", { expiresAt }));
  await node.retained.store(message("renewed", "2"));
  node = await node.restart();
  expect(await textsOf(node, "+")).toEqual(["later=1", "renewed=2"]);
  for (const shard of node.retained.table.states()) await shard.expire(expiresAt);
  expect(await textsOf(node, "+")).toEqual(["renewed=2"]);
  expect(node.retained.table.states().reduce((sum, { messages }) => sum + messages.size, 0)).toBe(1);
});

test("many come in bounded pages, each read when it is asked for", async () => {
  const node = await openNode();
  const storeAll = (text: string) =>
    Promise.all(
      Array.from({ length: 6_000 }, (_, index) => node.retained.store(message(`d/${index}/t`, text))),
    );
  await storeAll("old");
  const seen: RetainedMessage[][] = [];
  for await (const page of node.retained.matching("d/+/t"))
    if (seen.push([...page]) === 1) await storeAll("new");
  expect(new Set(seen.flat().map(({ topic }) => topic)).size).toBe(6_000);
  expect(seen.flat()).toHaveLength(6_000);
  expect(Math.max(...seen.map(({ length }) => length))).toBe(256);
  expect(new Set(seen.slice(1).flatMap((page) => page.map(({ payload }) => String(payload))))).toEqual(
    new Set(["new"]),
  );
});

test("a leap passes no topic that matches, and always moves on", () => {
  const random = seeded(2);
  const pathOf = (levels: string[]) =>
    Array.from({ length: 1 + random.below(4) }, () => random.pick(levels)).join("/");
  const names = ["a", "a b", "a0", "ab", "", "$s", "b", "!"];
  const topics = [...new Set(Array.from({ length: 1_500 }, () => pathOf(names)))].filter(Boolean).sort();
  for (let round = 0; round < 300; round++) {
    const filter = random.chance(0.02) ? "#" : pathOf([...names, "+", "+", "+"]) + random.pick(["", "/#"]);
    const found: string[] = [];
    let from: string | undefined = "";
    for (const topic of topics) {
      if (from === undefined || topic < from) continue;
      if (filterMatches(filter, topic)) found.push(topic);
      else from = nextCandidate(filter.split("/"), topic);
      if (from !== undefined && from <= topic && found.at(-1) !== topic)
        expect.unreachable(`${filter} stays at ${topic}`);
    }
    expect(found, filter).toEqual(topics.filter((topic) => filterMatches(filter, topic)));
  }
  expect(nextCandidate(["site", "+", "temp"], "other/1")).toBe("site");
  expect(nextCandidate(["site", "+", "temp"], "site/1/volts")).toBe("site/10");
});

test("every node sees each topic's last message, though a leader is lost among the writes", async () => {
  const { cluster, node, stop } = await openNodes();
  const topics = Array.from({ length: 30 }, (_, index) => `t/${index}`);
  await node(1).retained.store(message("t/0", "first"));
  expect(await textsOf(node(3), "#")).toEqual(["t/0=first"]);
  await cluster.whenWhole();
  const doomed = (await cluster.leaderOf(TABLE.name, node(1).retained.calls.shardOf("t/0"), "internal"))
    .broker.nodeId;
  const [writer, reader] = [(doomed % 3) + 1, ((doomed + 1) % 3) + 1];

  const stopping = stop(doomed);
  const stored: Promise<void>[] = [];
  for (let round = 1; round <= 40; round++) {
    for (const topic of topics) stored.push(node(writer).retained.store(message(topic, `${round}`)));
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  await Promise.all([stopping, ...stored]);
  expect(await textsOf(node(reader), "t/+")).toEqual(topics.map((topic) => `${topic}=40`).sort());
});

test("a page has what was retained while it was read, so an old value never follows a new one", async () => {
  const node = await openNode();
  for (const topic of ["changed", "deleted"]) await node.retained.store(message(topic, "old"));
  const { page } = node.retained;
  vi.spyOn(node.retained, "page").mockImplementation(async (shard, request) => {
    const read = await page(shard, request);
    for (const [topic] of read.entries)
      void node.retained.store(message(topic, topic === "changed" ? "new" : ""));
    return read;
  });
  expect(await textsOf(node, "#")).toEqual(["changed=new"]);
});
