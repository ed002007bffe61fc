import { once } from "node:events";
import { describe, expect, test, vi } from "vitest";
import { BrokerError } from "../../../../common/errors";
import { batchesIn, recordCountOf } from "../../../../records/batch-header";
import { partitionOf } from "../../../../testing/messages";
import { encodeProperties } from "../../testing/fields";
import { drain, errorOf, fill, readyIn, startNode, subscribe } from "../../testing/node";
import { contentHeader, frame, method, publish, RawClient } from "../../testing/raw-client";
import { textField } from "../../wire/field-table";

const MIB = 1024 * 1024;
const body = (text) => Buffer.from(text);

async function withQueues(...names) {
  const node = await startNode();
  const channel = await node.channel();
  for (const name of names) await channel.assertQueue(name);
  return { node, channel, client: await RawClient.open(node.port) };
}

async function batchSizesIn({ broker }, name) {
  return [...batchesIn(await partitionOf(broker, name).read(0, 64 * MIB))].map((batch) =>
    recordCountOf(batch),
  );
}

/** Appends wait until the test lets each through, or fails it. */
function interceptAppends({ broker: { topics } }) {
  const appendToMany = topics.appendToMany.bind(topics);
  const held = [];
  vi.spyOn(topics, "appendToMany").mockImplementation((...call) =>
    held.push({
      pass: () => appendToMany(...call),
      fail: () => call[3].onAppendFailed(0, new BrokerError("STORAGE_FAILED", "The disk broke")),
    }),
  );
  return async (count) => {
    await expect.poll(() => held.length, { interval: 5 }).toBe(count);
    return held.splice(0);
  };
}

describe("packing", () => {
  test("a read's messages make one batch for each queue, however they alternate", async () => {
    const { node, client } = await withQueues("a", "b");
    client.send(...Array.from({ length: 10 }, (_, at) => publish(1, { routingKey: "ab"[at % 2] }, "m")));
    await client.call("channel.close");
    expect([await batchSizesIn(node, "a"), await batchSizesIn(node, "b")]).toEqual([[5], [5]]);
  });

  test("a queue that several routes reach keeps the order of publishing", async () => {
    const { channel, client } = await withQueues("a", "b");
    for (const queue of ["a", "b"]) await channel.bindQueue(queue, "amq.fanout", "");
    const routes = [{ routingKey: "a" }, { exchange: "amq.fanout" }, { routingKey: "b" }];
    client.send(...Array.from({ length: 7 }, (_, at) => publish(1, routes[at % 3], `${at}`)));
    await client.call("channel.close");
    expect([await drain(channel, "a"), await drain(channel, "b")]).toEqual([[..."01346"], [..."1245"]]);
  });

  test("a batch stays within what its topic takes", async () => {
    const { node, channel, client } = await withQueues("q");
    await node.broker.topics.change(node.broker.topics.find("q"), { settings: { maxMessageBytes: 1000 } });
    client.send(...Array(10).fill(publish(1, { routingKey: "q" }, Buffer.alloc(300))));
    await client.call("channel.close");
    expect(await readyIn(channel, "q")).toBe(10);
  });

  test("a publish that repeats the last one follows a change of bindings or of headers", async () => {
    const { channel } = await withQueues("a", "b");
    const send = async (text, exchange, options) => {
      channel.publish(exchange, "key", body(text), options);
      await channel.waitForConfirms();
    };
    await send("unbound", "amq.direct");
    await channel.bindQueue("a", "amq.direct", "key");
    await channel.bindQueue("b", "amq.direct", "other");
    await send("bound", "amq.direct");
    await send("copied", "amq.direct", { CC: ["other"] });
    await send("hidden", "amq.direct", { BCC: ["other"] });
    await send("plain", "amq.direct");
    await channel.bindQueue("b", "amq.headers", "", { kind: "x" });
    for (const kind of ["y", "x", "z"]) await send(kind, "amq.headers", { headers: { kind } });

    expect(await drain(channel, "a")).toEqual(["bound", "copied", "hidden", "plain"]);
    const messages = await (await subscribe(channel, "b")).until(3);
    expect(messages.map(({ content, properties }) => [`${content}`, properties.headers])).toEqual([
      ["copied", { CC: ["other"] }],
      ["hidden", {}],
      ["x", { kind: "x" }],
    ]);
  });
});

describe("confirms", () => {
  test("start at 1, wait for the disk, keep their order, and say which write failed", async () => {
    const { node, client } = await withQueues("a", "b");
    client.send(publish(1, { routingKey: "a" }, "before"));
    await client.call("confirm.select");
    const appends = interceptAppends(node);
    client.send(...[..."aabxb"].map((routingKey) => publish(1, { routingKey }, "m")));
    const [toA, toB] = await appends(2);
    toB.fail();
    await client.call("basic.qos");
    toA.pass();
    await client.expect("basic.ack", { deliveryTag: 2, multiple: true });
    await client.expect("basic.nack", { deliveryTag: 3, multiple: false });
    await client.expect("basic.ack", { deliveryTag: 4, multiple: false });
    await client.expect("basic.nack", { deliveryTag: 5, multiple: false });
  });

  test("follow the return of a mandatory message, which has no BCC", async () => {
    const { client } = await withQueues();
    await client.call("confirm.select");
    const headers = new Map([["BCC", { type: "array", value: [textField("nor here")] }]]);
    const route = { exchange: "amq.direct", routingKey: "nowhere" };
    client.send(
      publish(1, { ...route, mandatory: true }, "back", encodeProperties({ headers, priority: 3 })),
    );
    await client.expect("basic.return", { replyCode: 312, replyText: "NO_ROUTE", ...route });
    expect(await client.content()).toMatchObject({
      body: "back",
      properties: encodeProperties({ headers: new Map(), priority: 3 }),
    });
    await client.expect("basic.ack", { deliveryTag: 1 });
  });

  test("a burst fills a queue that refuses exactly to its limit, which closes nothing without confirms", async () => {
    const { channel, client } = await withQueues();
    await channel.assertQueue("q", { maxLength: 3, overflow: "reject-publish" });
    client.send(...[..."abcde"].map((text) => publish(1, { routingKey: "q" }, text)));
    await client.call("confirm.select");
    client.send(publish(1, { routingKey: "q" }, "f"));
    await client.expect("basic.nack", { deliveryTag: 1 });
    expect(await drain(channel, "q")).toEqual([..."abc"]);
  });

  test.each([[[]], [[method(1, "channel.close")]], [[method(0, "connection.close")]]])(
    "without them, a failed write closes the connection, even one that is closing",
    async (closing) => {
      const { node, client } = await withQueues("q");
      const appends = interceptAppends(node);
      client.send(publish(1, { routingKey: "q" }, "m"), ...closing);
      (await appends(1))[0].fail();
      await client.expect("connection.close", {
        replyCode: 541,
        replyText: "INTERNAL_ERROR - The disk broke",
      });
    },
  );
});

describe("checks", () => {
  test.each([
    [{ userId: "admin" }, "user_id property set to 'admin' but authenticated user was 'guest'"],
    [{ expiration: "soon" }, "invalid expiration 'soon': no_integer"],
    [{ expiration: "-1" }, "invalid expiration '-1': {value_negative,-1}"],
    [{ expiration: "1.5" }, `invalid expiration '1.5': {leftover_string,".5"}`],
    [{ replyTo: "amq.rabbitmq.reply-to" }, "fast reply consumer does not exist"],
  ])("%o closes the channel, after the confirms of what came before", async (options, text) => {
    const { channel } = await withQueues("q");
    const failed = errorOf(channel);
    const onConfirm = vi.fn();
    channel.sendToQueue("q", body("good"), { userId: "guest", expiration: "60000" }, onConfirm);
    channel.sendToQueue("q", body("bad"), options);
    expect(await failed).toMatchObject({
      code: 406,
      classId: 60,
      methodId: 40,
      message: expect.stringContaining(text),
    });
    expect(onConfirm).toHaveBeenCalledExactlyOnceWith(null);
  });

  test("large properties survive being sent again and again", async () => {
    const { channel } = await withQueues("q");
    const notes = ["small", "n".repeat(5000), "n".repeat(5000), "small"];
    for (const note of notes) channel.sendToQueue("q", body(""), { headers: { note } });
    const messages = await (await subscribe(channel, "q")).until(4);
    expect(messages.map(({ properties }) => properties.headers.note)).toEqual(notes);
  });

  test("a missing exchange is 404", async () => {
    const { client } = await withQueues();
    client.send(publish(1, { exchange: "missing" }, ""));
    await client.expect("channel.close", { replyCode: 404, classId: 60, methodId: 40 });
  });

  test("a body of 16 MiB goes through, and a larger one is refused before it is sent", async () => {
    const { channel, client } = await withQueues("q");
    const largest = Buffer.alloc(16 * MIB, "0123456789a");
    channel.sendToQueue("q", largest, { headers: { note: "n".repeat(30_000) } });
    await channel.waitForConfirms();
    expect((await channel.get("q")).content.equals(largest)).toBe(true);
    client.send(method(1, "basic.publish"), contentHeader(1, 16 * MIB + 1));
    const replyText =
      "PRECONDITION_FAILED - message size 16777217 is larger than configured max size 16777216";
    await client.expect("channel.close", { replyText });
  });

  test("bodies whose frames interleave arrive intact, also in memory that earlier ones have used", async () => {
    const { channel, client } = await withQueues("q");
    await client.call("channel.open", {}, 2);
    const bodies = [..."abcd"].map((name) =>
      Array.from({ length: 40 }, (_, at) => `${name}${at}`.padEnd(5000)),
    );
    for (const pair of [bodies.slice(0, 2), bodies.slice(2)]) {
      for (const id of [1, 2])
        client.send(method(id, "basic.publish", { routingKey: "q" }), contentHeader(id, 40 * 5000));
      for (let at = 0; at < 40; at++)
        client.send(...pair.map((parts, id) => frame(3, id + 1, body(parts[at]))));
    }
    for (const id of [1, 2]) await client.call("channel.close", {}, id);
    expect((await drain(channel, "q")).sort()).toEqual(bodies.map((parts) => parts.join("")));
  });

  test("messages that are never finished have a limit together", async () => {
    const { client } = await withQueues();
    for (let id = 2; id < 11; id++) await client.call("channel.open", {}, id);
    for (let id = 2; id < 11; id++) {
      const part = frame(3, id, Buffer.alloc(128 * 1024 - 8));
      client.send(method(id, "basic.publish"), contentHeader(id, 16 * MIB), ...Array(127).fill(part));
    }
    await client.expect("connection.close", { replyCode: 506 });
  });
});

describe("transactions", () => {
  test("hold back publishes, returns and acks until the commit, and a rollback requeues nothing", async () => {
    const { node, channel, client } = await withQueues("in", "out");
    await fill(channel, "in", "job");
    await client.call("tx.select");
    await client.call("basic.get", { queue: "in" });
    await client.content();
    async function work() {
      client.send(publish(1, { routingKey: "out" }, "one"), method(1, "basic.ack", { deliveryTag: 1 }));
      await client.call("basic.qos");
      client.send(
        publish(1, { routingKey: "out" }, "two"),
        publish(1, { routingKey: "nowhere", mandatory: true }, ""),
      );
    }
    await work();
    await client.call("tx.rollback");
    expect([await readyIn(channel, "in"), await readyIn(channel, "out")]).toEqual([0, 0]);

    await work();
    client.send(method(1, "tx.commit"));
    await client.expect("basic.return");
    await client.content();
    await client.expect("tx.commit-ok");
    expect(await batchSizesIn(node, "out")).toEqual([2]);
    client.send(publish(1, { routingKey: "out" }, "never committed"));
    await client.call("channel.close");
    expect([await drain(channel, "in"), await drain(channel, "out")]).toEqual([[], ["one", "two"]]);
  });

  test("whose write fails acknowledge nothing", async () => {
    const { node, channel, client } = await withQueues("in", "out");
    await fill(channel, "in", "job");
    await client.call("tx.select");
    await client.call("basic.get", { queue: "in" });
    await client.content();
    const appends = interceptAppends(node);
    client.send(
      method(1, "basic.ack", { deliveryTag: 1 }),
      publish(1, { routingKey: "out" }, "m"),
      method(1, "tx.commit"),
    );
    (await appends(1))[0].fail();
    await client.expect("channel.close", { replyText: "PRECONDITION_FAILED - partial tx completion" });
    expect(await drain(channel, "in")).toEqual(["job"]);
  });

  test.each([
    [["tx.commit"], "channel is not transactional"],
    [["tx.select", "confirm.select"], "cannot switch from tx to confirm mode"],
    [["confirm.select", "tx.select"], "cannot switch from confirm to tx mode"],
  ])("%o is refused", async (names, text) => {
    const { client } = await withQueues();
    for (const name of names.slice(0, -1)) await client.call(name);
    client.send(method(1, names.at(-1)));
    await client.expect("channel.close", { replyText: `PRECONDITION_FAILED - ${text}` });
  });
});

describe("a blocked connection", () => {
  test("keeps its publishes while the disk is full, and still takes acks and other channels' methods", async () => {
    const node = await startNode();
    const connection = await node.connect();
    const [channel, other] = [await connection.createChannel(), await node.channel(connection)];
    for (const name of ["in", "out"]) await channel.assertQueue(name);
    await fill(other, "in", "1", "2");
    await channel.prefetch(1);
    const inbox = await subscribe(channel, "in");
    const full = vi.spyOn(node.broker.storage.diskGuard, "full", "get").mockReturnValue(true);

    channel.sendToQueue("out", body("first"));
    expect(await once(connection, "blocked")).toEqual(["low on disk"]);
    channel.sendToQueue("out", body("second"));
    channel.ack((await inbox.until(1))[0]);
    await inbox.until(2);
    expect(await readyIn(other, "out")).toBe(0);

    full.mockRestore();
    await once(connection, "unblocked");
    expect(await drain(channel, "out")).toEqual(["first", "second"]);
  });

  test("does not hold up a stop, and is confirmed nothing", async () => {
    const { node } = await withQueues("q");
    const client = await RawClient.open(node.port, { can: ["connection.blocked"] });
    await client.call("confirm.select");
    const full = vi.spyOn(node.broker.storage.diskGuard, "full", "get").mockReturnValue(true);
    client.send(publish(1, { routingKey: "q" }, "m"));
    await client.expect("connection.blocked");
    const stopped = node.close();
    await client.expect("connection.close", { replyCode: 320 });
    client.send(method(0, "connection.close-ok"));
    await stopped;
    full.mockRestore();
  });

  test("by a full memory queue is freed by its own consumer", async () => {
    const node = await startNode({ memoryBudgetBytes: 2 * MIB });
    const connection = await node.connect();
    const [channel, consuming] = [await node.channel(connection), await connection.createChannel()];
    await channel.assertQueue("q", { arguments: { "x-storage": "memory" } });
    const blocked = once(connection, "blocked");
    for (let count = 0; count < 120; count++) channel.sendToQueue("q", Buffer.alloc(100_000, count));
    expect(await blocked).toEqual(["low on memory"]);

    const received = [];
    await consuming.prefetch(10);
    await consuming.consume("q", (message) => {
      received.push(message.content[0]);
      consuming.ack(message);
    });
    await channel.waitForConfirms();
    await expect.poll(() => received).toEqual(Array.from({ length: 120 }, (_, at) => at));
  });
});
