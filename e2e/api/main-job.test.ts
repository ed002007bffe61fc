import { createTRPCClient, httpBatchLink } from "@trpc/client";
import { expect, test } from "vitest";
import type { AppRouter } from "../../server/api/router";
import { kcat, nodeForTest, openLive } from "./fixtures";

const valuesOf = ({ items }) => items.map(({ value }) => value);

test("REST: create, publish, switch storage, browse, and find it all after kill -9", async () => {
  const node = await nodeForTest();
  expect(await node.api("GET", "/cluster")).toMatchObject({ nodes: [{ id: 1, alive: true }] });
  expect((await node.api("POST", "/topics", { name: "orders" })).storage).toMatchObject({
    engine: "segment",
    source: "policy",
  });

  await kcat(node, ["-P", "-t", "orders", "-K:"], "a:first\nb:second\n");
  await node.api("PUT", "/topics/orders/storage", { engine: "kv" });
  const messages = [
    { key: "a", value: "third", tag: "paid", id: "m-3" },
    { key: "/w==", value: "AP8=", encoding: "base64" },
  ];
  expect(await node.api("POST", "/topics/orders/messages", { messages })).toMatchObject({
    partition: 0,
    baseOffset: 2,
    count: 2,
  });

  await node.kill();
  await node.restart();

  expect(await node.api("GET", "/topics/orders")).toMatchObject({
    storage: { engine: "kv", source: "override" },
    messages: 4,
    health: "healthy",
    partitions: [
      {
        endOffset: 4,
        highWatermark: 4,
        isr: [1],
        spans: [
          { engine: "segment", startOffset: 0, endOffset: 2 },
          { engine: "kv", startOffset: 2, endOffset: 4 },
        ],
      },
    ],
  });
  const find = async (query: string) => valuesOf(await node.api("GET", `/topics/orders/messages?${query}`));
  expect(await find("")).toEqual(["first", "second", "third", "AP8="]);
  expect(await find("key=a")).toEqual(["first", "third"]);
  expect(await find("tag=paid")).toEqual(["third"]);
  expect(await find("id=m-3")).toEqual(["third"]);
  expect(await find("contains=eco")).toEqual(["second"]);
  expect(await find("partition=0&offset=1&limit=1")).toEqual(["second"]);
  expect(await kcat(node, ["-C", "-t", "orders", "-c", "3"])).toBe("first\nsecond\nthird\n");

  const partition = "/topics/orders/partitions/0";
  const segments = (await node.api("GET", `${partition}/segments`)).items;
  expect(segments.map(({ engine }) => engine)).toEqual(["segment", "kv"]);
  const segment = `${partition}/segments/${encodeURIComponent(segments[1].id)}`;
  expect((await node.api("GET", `${segment}/index`)).items).toMatchObject([{ offset: 2, endOffset: 4 }]);
  expect(await node.api("GET", `${segment}/key-index`)).toHaveProperty("unindexedBytes");
  expect(await node.api("GET", `${partition}/batches/3`)).toMatchObject({ baseOffset: 2, recordCount: 2 });

  expect((await node.api("DELETE", "/topics/orders")).removes.messages).toBe(4);
  expect(await node.api("GET", "/topics")).toEqual({ items: [], nextCursor: null, total: 0 });
});

test("tRPC: the same job through a typed client", async () => {
  const node = await nodeForTest();
  const client = createTRPCClient<AppRouter>({ links: [httpBatchLink({ url: `${node.httpUrl}/api/trpc` })] });
  const name = "eu/orders 100%";

  await client.topics.create.mutate({ name, storage: "kv" });
  await client.messages.publish.mutate({ name, messages: [{ value: "one" }] });
  await client.topics.setStorage.mutate({ name, engine: "segment" });
  await client.messages.publish.mutate({ name, messages: [{ value: "two" }] });
  await node.kill();
  await node.restart();

  const [page, segments, list] = await Promise.all([
    client.messages.read.query({ name }),
    client.segments.list.query({ name, partition: 0 }),
    client.topics.list.query(),
  ]);
  expect(valuesOf(page)).toEqual(["one", "two"]);
  expect(segments.items.map(({ engine }) => engine)).toEqual(["kv", "segment"]);
  expect(list).toMatchObject({ total: 1, items: [{ name }] });
  await expect(client.topics.create.mutate({ name })).rejects.toMatchObject({
    data: { httpStatus: 409, brokerCode: "TOPIC_EXISTS" },
  });
  // A REST call that reads numbers from text must not teach the shared schema to.
  await node.api("GET", "/topics?limit=7");
  await expect(client.topics.list.query({ limit: "7" as never })).rejects.toThrow(/^limit: expected number/);
});

test("one stream carries the overview, a topic's traffic and its tail, and outlives the topic", async () => {
  const node = await nodeForTest();
  await node.api("POST", "/topics", { name: "live" });
  const next = await openLive(node, { topic: "live", tail: {} });
  expect(await next()).toMatchObject({
    overview: { topics: 1 },
    topic: { tail: { items: [] }, error: null },
  });

  await node.api("POST", "/topics/live/messages", { messages: [{ value: "now" }] });
  expect(valuesOf((await next(({ topic }) => topic.tail.items.length)).topic.tail)).toEqual(["now"]);
  expect((await next()).topic.tail.items).toEqual([]);
  const hasTraffic = async (path: string) =>
    (await node.api("GET", path)).some(({ messagesIn, ackP99Ms }) => messagesIn > 0 && ackP99Ms > 0);
  await expect.poll(() => hasTraffic("/history")).toBe(true);
  expect(await hasTraffic("/topics/live/history?range=1h")).toBe(true);

  await node.api("DELETE", "/topics/live");
  expect(await next(({ topic }) => topic.error)).toMatchObject({
    overview: { nodeId: 1 },
    topic: { error: { code: "TOPIC_NOT_FOUND" } },
  });
});
