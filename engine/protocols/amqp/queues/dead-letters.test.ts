import { describe, expect, test } from "vitest";
import { numbered } from "../../../queues/testing/queues";
import { ENGINE_NAMES } from "../../../storage/types";
import { eventually, openClient, restarted } from "../topology/testing/client";

const to = (queue) => ({ "x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue });
const INSISTS = { "x-queue-type": "quorum", "x-dead-letter-strategy": "at-least-once" };
const statusOf = ({ broker, session }, name) => broker.queues.status(session.queue(name));
const whenDropped = (client, name, reason, count) =>
  eventually(async () => expect((await statusOf(client, name)).totals.dropped[reason]).toBe(count));

describe.each(ENGINE_NAMES)("on %s", (engine) => {
  test("each reason makes a dead letter, in order", async () => {
    const client = await openClient();
    const queue = (name, args) => client.queue(name, { "x-storage": engine, ...to("dead"), ...args });
    await client.queue("dead", { "x-storage": engine });
    await queue("rejected");
    await queue("expired", { "x-message-ttl": 1 });
    await queue("maxlen", { "x-max-length": 1 });
    await queue("refusing", { "x-max-length": 1, "x-overflow": "reject-publish-dlx" });
    await queue("limited", { "x-queue-type": "quorum", "x-delivery-limit": 1 });
    const next = async () => {
      const { text, headers } = await client.take("dead");
      return `${text} ${headers["x-first-death-queue"]} ${headers["x-first-death-reason"]}`;
    };

    await client.publish("", "rejected", "a");
    await client.take("rejected", "reject");
    expect(await next()).toBe("a rejected rejected");
    await client.publish("", "maxlen", ["b", "c"]);
    expect(await next()).toBe("b maxlen maxlen");
    await client.publish("", "refusing", "d");
    await expect(client.publish("", "refusing", "e")).rejects.toMatchObject({ code: "QUEUE_FULL" });
    expect(await next()).toBe("e refusing maxlen");
    await client.publish("", "limited", "f");
    for (const _ of [1, 2]) await client.take("limited", "requeue");
    expect(await next()).toBe("f limited delivery_limit");
    await client.publish("", "expired", numbered(500));
    expect((await client.whenHolding("dead", 500)).map(({ text }) => text)).toEqual(numbered(500));
  });
});

test("a dead letter keeps its properties, loses its expiration and says where it has been", async () => {
  const client = await openClient();
  await Promise.all([client.queue("work", { "x-dead-letter-exchange": "dlx" }), client.queue("dead")]);
  await client.exchange("dlx", "direct");
  await Promise.all([client.bind("amq.direct", "work", "k"), client.bind("dlx", "dead", "hidden")]);
  const headers = { own: "text", typed: 7, CC: ["cc"], BCC: ["hidden"] };
  for (const id of ["1", "2"])
    await client.publish("amq.direct", "k", "body", {
      headers: { ...headers, id },
      expiration: "0",
      "message-id": id,
    });
  const facts = { reason: "expired", queue: "work", exchange: "amq.direct" };
  const prefixed = (prefix) =>
    Object.fromEntries(Object.entries(facts).map(([name, v]) => [prefix + name, v]));
  expect(await client.whenHolding("dead", 2)).toEqual(
    ["1", "2"].map((id) => ({
      text: "body",
      exchange: "dlx",
      routingKey: "k",
      "message-id": id,
      headers: {
        ...{ ...headers, id },
        ...prefixed("x-first-death-"),
        ...prefixed("x-last-death-"),
        "x-death": [
          {
            ...facts,
            count: 1,
            time: expect.any(Number),
            "routing-keys": ["k", "cc"],
            "original-expiration": "0",
          },
        ],
      },
    })),
  );
});

test("letters that die together are each routed by their own key and headers", async () => {
  const client = await openClient();
  for (const [queue, exchange] of [
    ["by-key", "amq.direct"],
    ["by-header", "amq.headers"],
  ]) {
    await client.queue(queue, { "x-dead-letter-exchange": exchange, "x-message-ttl": 200 });
    await client.bind("amq.fanout", queue);
  }
  for (const name of ["a", "b"]) {
    await client.queue(name);
    await Promise.all([
      client.bind("amq.direct", name, name),
      client.bind("amq.headers", name, "", { name }),
    ]);
  }
  await Promise.all(
    [..."abab"].map((name) => client.publish("amq.fanout", name, name, { headers: { name } })),
  );
  for (const name of ["a", "b"])
    expect((await client.whenHolding(name, 4)).map(({ text }) => text)).toEqual(Array(4).fill(name));
});

test("a retry loop counts its rounds, through a restart, and a dead-letter key replaces CC", async () => {
  let client = await openClient();
  await client.queue("work", to("wait"));
  await client.queue("wait", { ...to("work"), "x-message-ttl": 1 });
  await client.queue("copied");
  await client.publish("", "work", "job", { headers: { CC: ["copied"] } });
  for (const _ of [1, 2]) await client.take("work", "reject");
  await whenDropped(client, "wait", "expired", 2);
  client = await restarted(client);
  await client.take("work", "reject");
  const { headers } = await client.take("work");
  expect(headers["x-death"]).toMatchObject([
    { queue: "wait", reason: "expired", count: 3, "routing-keys": ["wait"] },
    { queue: "work", reason: "rejected", count: 3, "routing-keys": ["work", "copied"] },
  ]);
  expect(headers).toMatchObject({ "x-first-death-queue": "work", "x-last-death-queue": "wait" });
  expect(await client.count("copied")).toBe(1);
});

test("a cycle with no rejection is cut, and a client's own x-death makes none", async () => {
  const client = await openClient();
  await client.queue("a", { ...to("b"), "x-message-ttl": 1 });
  await client.queue("b", { "x-dead-letter-exchange": "amq.fanout", "x-message-ttl": 1 });
  await client.queue("seen");
  await Promise.all([client.bind("amq.fanout", "a"), client.bind("amq.fanout", "seen")]);
  await client.publish("", "a", "first");
  const { headers } = await client.take("seen");
  await client.publish("", "a", "again", { headers });
  expect((await client.take("seen")).headers["x-death"]).toMatchObject([{ count: 1 }, { count: 1 }]);
  await whenDropped(client, "b", "expired", 2);
  expect((await statusOf(client, "a")).endOffset).toBe(2);
});

test("what another protocol wrote becomes a dead letter with its key and headers", async () => {
  const { broker, queue, take } = await openClient();
  const topic = await broker.topics.create({ name: "t" });
  await Promise.all([queue("t", to("dead")), queue("dead")]);
  const headers = [{ key: "h", value: Buffer.from("v") }];
  const record = { key: Buffer.from("k"), value: Buffer.from("body"), headers, timestamp: Date.now() };
  await broker.topics.publish(broker.topics.partition(topic, 0), [record], "http");
  await take("t", "reject");
  expect(await take("dead")).toMatchObject({
    text: "body",
    headers: { h: "v", "x-death": [{ "routing-keys": ["k"] }] },
  });
});

test("a full or missing target drops dead letters by default, and passes them on with reject-publish-dlx", async () => {
  const client = await openClient();
  await client.queue("nowhere", { "x-dead-letter-exchange": "missing", "x-message-ttl": 0 });
  await client.queue("work", { ...to("small"), "x-message-ttl": 0 });
  await client.queue("small", { ...to("spill"), "x-max-length": 2, "x-overflow": "reject-publish-dlx" });
  await client.queue("spill");
  await Promise.all([client.publish("", "nowhere", "a"), client.publish("", "work", numbered(5))]);
  await Promise.all([
    whenDropped(client, "nowhere", "expired", 1),
    whenDropped(client, "work", "expired", 5),
  ]);
  expect([await client.count("small"), await client.count("spill")]).toEqual([2, 3]);
});

test("at-least-once holds dead letters, through a restart, until each target has taken them once", async () => {
  let client = await openClient();
  await client.queue("work", { ...INSISTS, "x-dead-letter-exchange": "dlx", "x-message-ttl": 0 });
  await client.publish("", "work", ["a", "b"]);
  const whenProblem = (text) =>
    eventually(async () => expect((await statusOf(client, "work")).problem).toMatch(text));
  await whenProblem('there is no exchange "dlx"');
  await client.queue("small", { "x-max-length": 1, "x-overflow": "reject-publish" });
  await client.queue("audit");
  await Promise.all([client.bind("amq.fanout", "small"), client.bind("amq.fanout", "audit")]);

  client = await restarted(client);
  await client.exchange("dlx", "fanout");
  await client.link("dlx", "amq.fanout");
  await whenProblem("full");
  expect([(await client.take("small")).text, (await client.take("small")).text]).toEqual(["a", "b"]);
  await whenDropped(client, "work", "expired", 2);
  expect(await client.count("audit")).toBe(2);
});

test("priorities and a message's own expiration are read from its properties", async () => {
  const client = await openClient();
  await client.queue("q", { "x-max-priority": 5 });
  await client.publish("", "q", "gone", { expiration: "0", priority: "5" });
  await whenDropped(client, "q", "expired", 1);
  for (const priority of ["1", "200", "3"]) await client.publish("", "q", priority, { priority });
  for (const priority of ["200", "3", "1"]) expect((await client.take("q")).text).toBe(priority);
});

test("while one target keeps failing, the others get a dead letter only once", async () => {
  const client = await openClient();
  const topic = await client.broker.topics.create({ name: "picky", settings: { maxMessageBytes: 2_000 } });
  await client.queue("work", { "x-dead-letter-exchange": "amq.fanout", "x-message-ttl": 0 });
  for (const name of ["picky", "audit"]) await client.queue(name).then(() => client.bind("amq.fanout", name));
  await client.publish("", "work", "x".repeat(3_000));
  await eventually(async () => expect((await statusOf(client, "work")).problem).toMatch("maxMessageBytes"));
  await client.broker.topics.change(topic, { settings: { maxMessageBytes: 4_000 } });
  await whenDropped(client, "work", "expired", 1);
  expect([await client.count("picky"), await client.count("audit")]).toEqual([1, 1]);
});

test("dead letters that each fit a topic's limit are not packed past it", async () => {
  const client = await openClient();
  await client.broker.topics.create({ name: "picky", settings: { maxMessageBytes: 2_000 } });
  await Promise.all([client.queue("work", { ...to("picky"), "x-message-ttl": 0 }), client.queue("picky")]);
  await client.publish("", "work", numbered(50), { headers: { own: "x".repeat(300) } });
  expect((await client.whenHolding("picky", 50)).map(({ text }) => text)).toEqual(numbered(50));
});
