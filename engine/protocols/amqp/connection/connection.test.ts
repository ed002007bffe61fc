import { describe, expect, onTestFinished, test, vi } from "vitest";
import { recordingLogger } from "../../../testing/log";
import { seeded, seeds } from "../../../testing/random";
import { damage, encodeProperties, someProperties } from "../testing/fields";
import { drain, fill, listenOn, readyIn, startNode, subscribe } from "../testing/node";
import { capabilities, contentHeader, frame, method, publish, RawClient } from "../testing/raw-client";
import { encodeTable, textField, textOf } from "../wire/field-table";
import { FRAME, HEARTBEAT_FRAME, PROTOCOL_HEADER } from "../wire/frames";

/** The listener's ticks then come only from `vi.advanceTimersByTime`. */
async function startNodeWithFakeTicks() {
  const { broker } = await startNode().then(async (node) => (await node.close()) ?? node);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  return listenOn(broker);
}

describe("the handshake", () => {
  test("names the capabilities, and a product that clients know", async () => {
    const { port } = await startNode();
    const { serverProperties, mechanisms } = await (await RawClient.greet(port)).expect("connection.start");
    expect([...serverProperties.get("capabilities").value.keys()]).toEqual(
      expect.arrayContaining([
        "publisher_confirms",
        "basic.nack",
        "exchange_exchange_bindings",
        "consumer_cancel_notify",
        "connection.blocked",
        "authentication_failure_close",
        "per_consumer_qos",
        "direct_reply_to",
      ]),
    );
    expect(["product", "version", "platform"].map((name) => textOf(serverProperties.get(name)))).toEqual([
      "RabbitMQ",
      "4.2.0",
      "BraidMQ 0.0.0",
    ]);
    expect(mechanisms.toString()).toBe("PLAIN AMQPLAIN");
  });

  test("takes guest by either mechanism, and tells of a refusal only those who asked", async () => {
    const { port } = await startNode();
    async function logIn(mechanism, response, ...can) {
      const client = await RawClient.greet(port);
      await client.expect("connection.start");
      client.send(
        method(0, "connection.start-ok", { mechanism, response, clientProperties: capabilities(...can) }),
      );
      return client.next().then(
        (next) => next.replyCode ?? next.name,
        () => "cut off",
      );
    }
    const table = encodeTable(
      new Map([
        ["LOGIN", textField("guest")],
        ["PASSWORD", textField("guest")],
      ]),
    );
    const wrong = Buffer.from("\0guest\0wrong");
    expect(await logIn("AMQPLAIN", table)).toBe("connection.tune");
    expect(await logIn("PLAIN", wrong, "authentication_failure_close")).toBe(403);
    expect(await logIn("PLAIN", wrong)).toBe("cut off");
    expect(await logIn("EXTERNAL", wrong, "authentication_failure_close")).toBe(503);
  });

  test("takes any login where the listener is anonymous, and lists the client", async () => {
    const node = await startNode({}, { takesAnyLogin: true });
    await node.connect({ username: "app", password: "anything" });
    expect([...node.listener.connections].map(({ client }) => client.softwareName)).toEqual(["amqplib"]);
  });

  test("refuses another protocol, a missing virtual host and tuning out of range", async () => {
    const { port, connect } = await startNode();
    const stranger = await RawClient.dial(port);
    stranger.send(Buffer.from("GET / HTTP/1.1\r\n\r\n"));
    await stranger.closed;
    expect(stranger.unparsed).toEqual(PROTOCOL_HEADER);
    await expect(connect({ vhost: "nowhere" })).rejects.toThrow();

    for (const tuning of [{ frameMax: 0 }, { frameMax: 4095 }, { frameMax: 131_073 }, { channelMax: 0 }]) {
      const client = await RawClient.greet(port);
      client.send(...RawClient.handshake([], tuning));
      await client.expect("connection.start");
      await client.expect("connection.tune", { frameMax: 131_072, channelMax: 2047, heartbeat: 60 });
      await client.expect("connection.close", { replyCode: 530, classId: 10, methodId: 31 });
    }
  });

  test("has limits of size and time", async () => {
    const { port, listener } = await startNodeWithFakeTicks();
    const greedy = await RawClient.greet(port);
    await greedy.expect("connection.start");
    greedy.send(frame(FRAME.method, 0, Buffer.alloc(9000)).subarray(0, 7));
    await greedy.expect("connection.close", { replyCode: 501 });

    const [silent, opened] = [await RawClient.dial(port), await RawClient.open(port)];
    await expect.poll(() => listener.connections.size).toBe(2);
    vi.advanceTimersByTime(10_000);
    await silent.closed;
    await opened.call("basic.qos");
    opened.socket.destroy();
  });
});

test("heartbeats go out every half timeout, any traffic counts as one, and two missed end the connection", async () => {
  const { port } = await startNodeWithFakeTicks();
  const client = await RawClient.open(port, { heartbeat: 10 });
  for (let round = 0; round < 6; round++) {
    vi.advanceTimersByTime(5000);
    await client.expect("heartbeat", { channel: 0 });
    await client.call("basic.qos");
  }
  client.send(HEARTBEAT_FRAME);
  await client.call("basic.qos");
  vi.advanceTimersByTime(20_250);
  await client.closed;
});

describe("frames", () => {
  const start = method(1, "basic.publish", { routingKey: "q" });
  test.each([
    ["a wrong end", 501, [Buffer.from([1, 0, 1, 0, 0, 0, 0, 0])]],
    ["too much", 501, [Buffer.from([3, 0, 1, 0xff, 0xff, 0xff, 0xff])]],
    ["an unknown type", 501, [frame(9, 1, Buffer.alloc(0))]],
    ["an unknown method", 501, [frame(1, 1, Buffer.from([0, 99, 0, 1]))]],
    ["a body beyond its size", 501, [start, contentHeader(1, 1), frame(3, 1, Buffer.from("xx"))]],
    ["cut properties", 501, [start, contentHeader(1, 0, Buffer.from([0x80, 0, 9]))]],
    ["a heartbeat on a channel", 505, [frame(8, 1, Buffer.alloc(0))]],
    ["content with no method", 505, [contentHeader(1, 0)]],
    ["a method inside content", 505, [start, method(1, "basic.qos")]],
    ["a channel that is not open", 504, [method(2, "basic.qos")]],
    ["a second open", 504, [method(1, "channel.open")]],
    ["a method of the broker's", 503, [method(1, "basic.qos-ok")]],
    ["immediate", 540, [publish(1, { immediate: true }, "")]],
    ["flow off", 540, [method(1, "channel.flow")]],
    ["a prefetch size", 540, [method(1, "basic.qos", { prefetchSize: 1 })]],
    ["a recover with no requeue", 540, [method(1, "basic.recover")]],
    ["too many channels", 530, [method(2, "channel.open"), method(3, "channel.open")]],
  ])("%s closes the connection with %i", async (_, replyCode, frames) => {
    const client = await RawClient.open((await startNode()).port, { channelMax: 2 });
    client.send(...frames);
    let next = await client.next();
    if (next.name === "channel.open-ok") next = await client.next();
    expect(next).toMatchObject({ name: "connection.close", replyCode });
    client.send(method(0, "connection.close-ok"));
    await client.closed;
  });

  test("may come a byte at a time, with channels interleaved, and go out within the frame size", async () => {
    const client = await RawClient.open((await startNode()).port, { frameMax: 4096 });
    await client.call("queue.declare", { queue: "q" });
    await client.call("channel.open", {}, 2);
    const half = frame(FRAME.body, 1, Buffer.alloc(3000, "x"));
    client.send(method(1, "basic.publish", { routingKey: "q" }), contentHeader(1, 6000), half);
    for (const byte of publish(2, { routingKey: "q" }, "")) {
      await new Promise((resolve) => client.socket.write(Buffer.of(byte), () => setImmediate(resolve)));
    }
    await client.call("channel.close", {}, 2);
    client.send(half);

    await client.call("basic.get", { queue: "q" });
    expect((await client.content()).frames).toEqual([]);
    await client.call("basic.get", { queue: "q" });
    const { frames, body } = await client.content();
    expect([frames.map(({ length }) => length), body]).toEqual([[4088, 1912], "x".repeat(6000)]);
  });

  test("that are damaged at random cost no more than their connection", async () => {
    const logger = recordingLogger();
    const node = await startNode({ logger });
    const witness = await node.channel();
    await witness.assertQueue("q", { durable: false });
    for (const seed of seeds(150)) {
      const random = seeded(seed);
      const { "user-id": _, expiration, ...properties } = someProperties(random);
      const frames = [
        method(1, random.pick(["confirm.select", "tx.select"])),
        publish(1, { routingKey: "q", mandatory: true }, "body", encodeProperties(properties)),
        method(1, "basic.consume", { queue: "q", consumerTag: "c" }),
        method(1, "basic.get", { queue: "q" }),
        method(1, "basic.nack", { multiple: true }),
        method(1, "basic.cancel", { consumerTag: "c" }),
        method(1, "channel.close"),
      ];
      const victim = random.chance(0.5) ? 1 : random.below(frames.length);
      frames[victim] = damage(random, frames[victim]);
      const client = await RawClient.open(node.port);
      client.socket.end(Buffer.concat(frames));
      await client.closed;
    }
    await witness.assertQueue("after");
    await fill(witness, "after", "fine");
    expect(await drain(witness, "after")).toEqual(["fine"]);
    expect(logger.lines.filter((line) => line.includes("internal error"))).toEqual([]);
  });
});

describe("a channel", () => {
  test("that fails names the method, discards its frames until the answer, and can be opened again", async () => {
    const client = await RawClient.open((await startNode()).port);
    await client.call("queue.declare", { queue: "q" });
    client.send(
      method(1, "queue.declare", { queue: "missing", passive: true, noWait: true }),
      publish(1, { routingKey: "q" }, "discarded"),
      method(1, "basic.qos"),
    );
    const replyText = "NOT_FOUND - no queue 'missing' in vhost '/'";
    await client.expect("channel.close", { replyCode: 404, replyText, classId: 50, methodId: 10 });
    client.send(publish(1, { routingKey: "q" }, "discarded"));
    await client.call("channel.close");
    client.send(method(1, "channel.close-ok"));
    await client.call("channel.open");
    expect(await client.call("queue.declare", { queue: "q" })).toMatchObject({ messageCount: 0 });
  });

  test("runs what was sent without waiting in order, and an empty name means its last queue", async () => {
    const client = await RawClient.open((await startNode()).port);
    const toQueue = publish(1, { exchange: "amq.direct", routingKey: "q" }, "m");
    client.send(
      method(1, "queue.declare", { queue: "q", durable: true, noWait: true }),
      method(1, "queue.bind", { exchange: "amq.direct", noWait: true }),
      ...[toQueue, toQueue, method(1, "queue.purge")],
      ...[toQueue, toQueue, method(1, "basic.get", { noAck: true })],
      ...[toQueue, method(1, "channel.close"), method(1, "channel.open")],
      method(1, "queue.declare", { queue: "q", passive: true }),
      method(2, "channel.open"),
    );
    await client.expect("channel.open-ok", { channel: 2 });
    await client.expect("queue.purge-ok", { messageCount: 2 });
    await client.expect("basic.get-ok", { messageCount: 1, exchange: "amq.direct", routingKey: "q" });
    await client.content();
    await client.expect("channel.close-ok");
    await client.expect("channel.open-ok");
    await client.expect("queue.declare-ok", { messageCount: 2 });
    client.send(method(2, "basic.get"));
    await client.expect("channel.close", { replyText: "NOT_FOUND - no previously declared queue" });
  });
});

describe("the end of a connection", () => {
  test("is answered when its publishes are stored and its exclusive queues are gone", async () => {
    const node = await startNode();
    const [client, other] = [await RawClient.open(node.port), await node.channel()];
    await client.call("queue.declare", { queue: "mine", exclusive: true });
    client.send(
      method(1, "queue.declare", { queue: "q", durable: true, noWait: true }),
      publish(1, { routingKey: "q" }, "m"),
    );
    await client.call("connection.close", {}, 0);
    expect(await readyIn(other, "q")).toBe(1);
    await expect(other.checkQueue("mine")).rejects.toMatchObject({ code: 404 });
  });

  test("with no close still runs what was sent, requeues, and deletes exclusive queues", async () => {
    const node = await startNode();
    const [client, other] = [await RawClient.open(node.port), await node.channel()];
    await other.assertQueue("q");
    await fill(other, "q", "taken");
    await client.call("basic.get", { queue: "q" });
    const declare = method(1, "queue.declare", { queue: "mine", exclusive: true, noWait: true });
    client.socket.end(Buffer.concat([declare, publish(1, { routingKey: "q" }, "last")]));
    await expect.poll(() => readyIn(other, "q")).toBe(2);
    await expect.poll(() => [...node.broker.queues.all("amqp")].map(({ data }) => data.name)).toEqual(["q"]);
  });

  test("by a stop is 320, after the confirms, and keeps the acks", async () => {
    const node = await startNode();
    const connection = await node.connect();
    const channel = await node.channel(connection);
    await channel.assertQueue("q");
    await fill(channel, "q", "acked", "kept");
    channel.ack((await (await subscribe(channel, "q")).until(2))[0]);
    await readyIn(channel, "q");
    const closed = new Promise((resolve) => connection.on("close", resolve));
    await node.close();
    expect(await closed).toMatchObject({ code: 320 });
    expect(await drain(await (await listenOn(node.broker)).channel(), "q")).toEqual(["kept"]);
  });
});
