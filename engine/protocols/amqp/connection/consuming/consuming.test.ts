import { describe, expect, test } from "vitest";
import { buildBatch } from "../../../../records/build-batch";
import { appendBatch, createPartition } from "../../../../testing/messages";
import { drain, errorOf, fill, readyIn, startNode, subscribe } from "../../testing/node";
import { method, RawClient } from "../../testing/raw-client";

const REPLY_QUEUE = "amq.rabbitmq.reply-to";
const tagsOf = ({ messages }) => messages.map(({ fields }) => fields.deliveryTag);

async function withQueue(bodies = "", options = {}) {
  const node = await startNode();
  const channel = await node.channel();
  await channel.assertQueue("q", options);
  await fill(channel, "q", ...bodies);
  return { node, channel };
}

test("every property reaches a consumer, and a get, as it was sent", async () => {
  const { channel } = await withQueue();
  const properties = {
    contentType: "application/json",
    contentEncoding: "gzip",
    headers: {
      text: "é",
      count: -3,
      ratio: 0.5,
      none: null,
      bytes: Buffer.of(0xff),
      nested: { list: [1, "a", true] },
    },
    deliveryMode: 2,
    priority: 200,
    correlationId: "c",
    replyTo: "r",
    expiration: "600000",
    messageId: "m",
    timestamp: 1_700_000_000,
    type: "t",
    userId: "guest",
    appId: "a",
  };
  for (const text of ["got", "pushed"]) channel.sendToQueue("q", Buffer.from(text), properties);
  const got = await channel.get("q");
  const [pushed] = await (await subscribe(channel, "q")).until(1);
  expect([got.properties, pushed.properties]).toEqual([properties, properties]);
  expect(got.fields).toEqual({
    deliveryTag: 1,
    redelivered: false,
    exchange: "",
    routingKey: "q",
    messageCount: 1,
  });
  expect(pushed.fields).toMatchObject({ deliveryTag: 2, consumerTag: expect.stringMatching(/^amq\.ctag-/) });
});

test("a compressed batch from Kafka is delivered with its keys and headers", async () => {
  const node = await startNode();
  const partition = await createPartition(node.broker, { name: "events" });
  const headers = [
    { key: "trace", value: Buffer.from("t") },
    { key: "amqp.headers", value: Buffer.of(9) },
  ];
  const records = [
    { key: Buffer.from("k"), value: Buffer.from("v"), headers, timestamp: 1 },
    { key: null, value: null, headers: [], timestamp: 1 },
  ];
  await appendBatch(partition, buildBatch(records, { compression: "gzip" }));
  const channel = await node.channel();
  await channel.assertQueue("events", { arguments: { "x-stream-offset": "first" } });
  expect(await (await subscribe(channel, "events")).until(2)).toMatchObject([
    {
      fields: { routingKey: "k" },
      properties: { headers: { trace: "t", "amqp.headers": "\t" } },
      content: Buffer.from("v"),
    },
    { fields: { routingKey: "events" }, content: Buffer.alloc(0) },
  ]);
});

describe("answers", () => {
  test("come in any order, and what is returned is ready in its old place", async () => {
    const { node, channel } = await withQueue("abcdef");
    const consuming = await node.channel();
    const inbox = await subscribe(consuming, "q");
    const [, b, c, d, e] = await inbox.until(6);
    await consuming.cancel(inbox.consumerTag);
    expect(await readyIn(consuming, "q")).toBe(0);
    consuming.ack(e);
    consuming.reject(d, false);
    consuming.reject(c, true);
    consuming.nack(b, true, true);
    await consuming.close();
    const again = await subscribe(channel, "q");
    expect((await again.until(4)).every(({ fields }) => fields.redelivered)).toBe(true);
    expect(again.bodies()).toEqual([..."abcf"]);
  });

  test("with tag 0 and multiple cover all, and a recover delivers all again", async () => {
    const { node, channel } = await withQueue("ab");
    const consuming = await node.channel();
    const inbox = await subscribe(consuming, "q");
    await inbox.until(2);
    await consuming.recover();
    await inbox.until(4);
    expect([inbox.bodies(), tagsOf(inbox)]).toEqual([[..."abab"], [1, 2, 3, 4]]);
    consuming.ackAll();
    await consuming.close();
    expect(await readyIn(channel, "q")).toBe(0);
  });

  test.each([
    ["repeated", [1, 1], {}],
    ["never given", [2], {}],
    ["beyond 32 bits", [2 ** 32 + 1], {}],
    ["of a no-ack delivery", [1], { noAck: true }],
  ])("with a tag that is %s are 406", async (_, tags, options) => {
    const { node } = await withQueue("a");
    const client = await RawClient.open(node.port);
    await client.call("basic.get", { queue: "q", ...options });
    await client.content();
    client.send(...tags.map((deliveryTag) => method(1, "basic.ack", { deliveryTag })));
    const replyText = `PRECONDITION_FAILED - unknown delivery tag ${tags.at(-1)}`;
    await client.expect("channel.close", { replyText, classId: 60, methodId: 80 });
  });

  test.each([
    ["quorum", [undefined, 1, 2]],
    ["classic", [undefined, undefined, undefined]],
  ])("to a %s queue are counted as RabbitMQ does", async (type, counts) => {
    const { channel } = await withQueue("a", { arguments: { "x-queue-type": type } });
    for (const count of counts) {
      const message = await channel.get("q");
      expect(message.properties.headers["x-delivery-count"]).toBe(count);
      channel.nack(message);
    }
  });

  test("that come too late for x-consumer-timeout lose the channel", async () => {
    const { node, channel } = await withQueue("a");
    const slow = await node.channel();
    const failed = errorOf(slow);
    await subscribe(slow, "q", { arguments: { "x-consumer-timeout": 1 } });
    expect(await failed).toMatchObject({ code: 406, message: expect.stringContaining("timed out") });
    expect(await drain(channel, "q")).toEqual(["a"]);
  });
});

describe("prefetch", () => {
  test("is for each consumer, and binds neither a get nor a no-ack consumer", async () => {
    const { channel } = await withQueue("abcdefgh");
    await channel.prefetch(2);
    const [one, other] = [await subscribe(channel, "q"), await subscribe(channel, "q")];
    await Promise.all([one.until(2), other.until(2)]);
    expect((await channel.get("q")).fields.messageCount).toBe(3);
    channel.ack(one.messages[0]);
    await one.until(3);
    await (await subscribe(channel, "q", { noAck: true })).until(2);
    expect([one.messages.length, other.messages.length]).toEqual([3, 2]);
  });

  test("that is global is shared in turn, and a change reaches running consumers", async () => {
    const { channel } = await withQueue("aaaaaaaa");
    await channel.assertQueue("second");
    await fill(channel, "second", ..."bbbbbbbb");
    await channel.prefetch(1, true);
    const messages = [];
    const until = (count) => expect.poll(() => messages.length, { interval: 5 }).toBe(count);
    for (const queue of ["q", "second"]) await channel.consume(queue, (message) => messages.push(message));
    for (let count = 1; count <= 8; count++) {
      await until(count);
      channel.ack(messages.at(-1));
    }
    await until(9);
    expect(messages.filter(({ content }) => `${content}` === "b").length).toBeGreaterThanOrEqual(3);
    await channel.prefetch(3, true);
    await until(11);
    expect((await readyIn(channel, "q")) + (await readyIn(channel, "second"))).toBe(5);
  });
});

describe("consumers", () => {
  test("with a higher priority are served while they have room", async () => {
    const { channel } = await withQueue();
    await channel.prefetch(2);
    const [low, high] = [await subscribe(channel, "q"), await subscribe(channel, "q", { priority: 5 })];
    await fill(channel, "q", ..."abc");
    await low.until(1);
    expect([high.bodies(), low.bodies()]).toEqual([["a", "b"], ["c"]]);
  });

  test("are refused with RabbitMQ's codes", async () => {
    const { node, channel } = await withQueue();
    await channel.assertQueue("single", { arguments: { "x-single-active-consumer": true } });
    await subscribe(channel, "q", { exclusive: true, consumerTag: "taken" });
    const refusal = async (queue, options) =>
      subscribe(await node.channel(), queue, options).catch(({ code }) => code);
    expect(await refusal("q")).toBe(403);
    expect(await refusal("single", { exclusive: true })).toBe(403);
    expect(await refusal("missing")).toBe(404);
    expect(await refusal("single", { arguments: { "x-priority": "high" } })).toBe(406);
    expect(await refusal("single", { arguments: { "x-stream-offset": "first" } })).toBe(406);
    const failed = errorOf(channel.connection);
    subscribe(channel, "single", { consumerTag: "taken" }).catch(() => {});
    expect(await failed).toMatchObject({ code: 530 });
  });

  test("hear that their queue is gone only if they asked to, and may still ack", async () => {
    const { node, channel } = await withQueue("a");
    const [told, untold] = [
      await RawClient.open(node.port, { can: ["consumer_cancel_notify"] }),
      await RawClient.open(node.port),
    ];
    await told.call("basic.consume", { queue: "q", consumerTag: "c" });
    await told.expect("basic.deliver");
    await told.content();
    await untold.call("basic.consume", { queue: "q", consumerTag: "c" });
    await channel.deleteQueue("q");
    await told.expect("basic.cancel", { consumerTag: "c", noWait: true });
    told.send(method(1, "basic.ack", { deliveryTag: 1 }));
    for (const client of [told, untold]) await client.call("basic.cancel", { consumerTag: "c" });
  });

  test("take an auto-delete queue with them before their cancel or close is answered, and a get does not", async () => {
    const { node, channel } = await withQueue("", { autoDelete: true });
    const queues = () => [...node.broker.queues.all("amqp")].length;
    const getting = await node.channel();
    await getting.get("q");
    await getting.close();
    await channel.cancel((await subscribe(channel, "q")).consumerTag);
    expect(queues()).toBe(0);
    await channel.assertQueue("q", { autoDelete: true });
    await subscribe(channel, "q");
    await channel.close();
    expect(queues()).toBe(0);
  });

  test("that do not read cost bounded memory, are still heard, and get everything in the end", async () => {
    const { node, channel } = await withQueue();
    for (let count = 0; count < 400; count++)
      channel.sendToQueue("q", Buffer.alloc(100_000, 65 + (count % 26)));
    await channel.waitForConfirms();
    const client = await RawClient.open(node.port);
    client.socket.pause();
    client.send(method(1, "basic.consume", { queue: "q", noAck: true, noWait: true }));
    const connection = [...node.listener.connections].at(-1);
    await expect.poll(() => connection.isBackedUp).toBe(true);
    client.send(method(1, "queue.declare", { queue: "heard", noWait: true }));
    await expect.poll(() => node.broker.topics.find("heard")).toBeDefined();
    expect(connection.unsentBytes).toBeLessThan(1024 * 1024);
    expect(await readyIn(channel, "q")).toBeGreaterThan(100);

    client.socket.resume();
    for (let count = 0; count < 400; count++) {
      await client.expect("basic.deliver", { deliveryTag: count + 1 });
      expect((await client.content()).body === String.fromCharCode(65 + (count % 26)).repeat(100_000)).toBe(
        true,
      );
    }
  });
});

describe("direct reply-to", () => {
  test("brings a reply to the channel that asked, for as long as it listens", async () => {
    const { node, channel: server } = await withQueue();
    const client = await node.channel();
    const replies = await subscribe(client, REPLY_QUEUE, { noAck: true });
    client.sendToQueue("q", Buffer.from("ping"), { replyTo: REPLY_QUEUE });
    const [
      {
        properties: { replyTo },
      },
    ] = await (await subscribe(server, "q")).until(1);
    expect(replyTo).toMatch(/^amq\.rabbitmq\.reply-to\../);
    expect(await server.checkQueue(replyTo)).toMatchObject({ consumerCount: 1 });
    await fill(server, replyTo, "pong", "again");
    await replies.until(2);
    expect(replies.bodies()).toEqual(["pong", "again"]);

    await client.cancel(replies.consumerTag);
    await fill(server, replyTo, "late");
    await expect(server.checkQueue(replyTo)).rejects.toMatchObject({ code: 404 });
  });

  test("needs no-ack, and one consumer on a channel", async () => {
    const { node, channel } = await withQueue();
    await expect(subscribe(await node.channel(), REPLY_QUEUE)).rejects.toThrow(
      "reply consumer cannot acknowledge",
    );
    await subscribe(channel, REPLY_QUEUE, { noAck: true });
    await expect(subscribe(channel, REPLY_QUEUE, { noAck: true })).rejects.toThrow(
      "reply consumer already set",
    );
  });
});
