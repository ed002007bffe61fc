import { describe, expect, onTestFinished, test, vi } from "vitest";
import { lasting, numbers, startTestMqtt } from "../testing/fixture";
import { field, packet } from "../testing/packets";
import { Replays } from "./replays";

describe("subscriptions", () => {
  test("[MQTT-3.8.4-6] each filter gets its own code, and packets that come together their own answers", async () => {
    const { connect } = await startTestMqtt();
    const bad = [
      "a/#/b",
      "a+",
      "",
      "$share/g",
      "$share//a",
      "$share/+/a",
      "$share/g/",
      "/".repeat(200),
      "x".repeat(1025),
    ];
    for (const protocolVersion of [4, 5] as const) {
      const client = await connect({ protocolVersion });
      const subscriptions = [...bad, "a"].map((topic) => ({ topic, qos: 1 as const }));
      client.send(
        { cmd: "subscribe", messageId: 1, subscriptions },
        { cmd: "subscribe", messageId: 2, subscriptions: [{ topic: "b", qos: 2 }] },
        { cmd: "unsubscribe", messageId: 3, unsubscriptions: ["a", "a", "c", "a+"] },
        client.publishPacket("a", "unsubscribed"),
        client.publishPacket("b", "subscribed"),
      );
      expect((await client.next("suback")).granted).toEqual([
        ...bad.map(() => (protocolVersion === 5 ? 0x8f : 0x80)),
        1,
      ]);
      expect(await client.next("suback")).toMatchObject({ messageId: 2, granted: [2] });
      expect((await client.next("unsuback")).granted).toEqual(
        protocolVersion === 5 ? [0, 0x11, 0x11, 0x8f] : undefined,
      );
      expect(await client.payloads(1)).toEqual(["subscribed"]);
    }
  });

  test("a session may have 100,000, and can still replace one", async () => {
    const client = await (await startTestMqtt()).connect();
    for (let messageId = 1; messageId <= 10; messageId++) {
      const subscriptions = numbers(10_000).map((text) => ({
        topic: `${messageId}/${text}`,
        qos: 0 as const,
        rh: 2,
      }));
      client.send({ cmd: "subscribe", messageId, subscriptions });
      expect(new Set((await client.next("suback")).granted as number[])).toEqual(new Set([0]));
    }
    expect(await client.subscribe("one/more")).toEqual([0x97]);
    expect(await client.subscribe("1/1", { qos: 1 })).toEqual([1]);
  });

  test("[MQTT-4.7.2-1] a leading wildcard matches no topic that starts with $", async () => {
    const client = await (await startTestMqtt()).connect();
    await client.subscribe("#");
    client.send(client.publishPacket("$private/a", "hidden"), client.publishPacket("/", "shown"));
    expect(await client.payloads(1)).toEqual(["shown"]);
  });

  test("[MQTT-3.3.4-2 to -4] overlapping filters give one copy, at the highest grant, with every identifier", async () => {
    const { connect } = await startTestMqtt();
    const [client, publisher] = [await connect(), await connect()];
    await client.subscribe("a/#", { qos: 0 }, { subscriptionIdentifier: 268_435_455 });
    await client.subscribe("a/+", { qos: 1 }, { subscriptionIdentifier: 2 });
    for (const qos of [0, 1, 2] as const) {
      await publisher.publish("a/b", `${qos}`, { qos });
      const { payload, qos: delivered, properties } = await client.message();
      expect([payload, delivered]).toEqual([`${qos}`, Math.min(qos, 1)]);
      expect(new Set(properties?.subscriptionIdentifier as number[])).toEqual(new Set([2, 268_435_455]));
    }
    await publisher.publish("a", "only one matches", { qos: 1 });
    expect(await client.message()).toMatchObject({
      qos: 0,
      properties: { subscriptionIdentifier: 268_435_455 },
    });
  });

  test.each([0, 1, 2] as const)(
    "[MQTT-3.8.3-3] No Local keeps back a client's own messages at QoS %i",
    async (qos) => {
      const { connect } = await startTestMqtt();
      const [client, other] = [await connect(), await connect()];
      await client.subscribe("t", { qos, nl: true });
      await other.subscribe("t");
      await client.publish("t", "own", { qos });
      expect(await other.payloads(1)).toEqual(["own"]);
      other.send(other.publishPacket("t", "other's", { qos }));
      expect(await client.payloads(1)).toEqual(["other's"]);
    },
  );

  test("an MQTT 3 bridge gets No Local and Retain As Published", async () => {
    const { open, connect } = await startTestMqtt();
    const bridge = open(4);
    bridge.send(packet(0x10, field("MQTT"), 0x84, 2, 0, 0, field("bridge")));
    await bridge.next("connack");
    await bridge.subscribe("t");
    await bridge.publish("t", "own", { qos: 1 });
    await (await connect()).publish("t", "other's", { retain: true });
    expect(await bridge.message()).toMatchObject({ payload: "other's", retain: true });
  });

  test.each([0, 1] as const)(
    "a share's members take turns at QoS %i, and get no retained messages",
    async (qos) => {
      const { connect } = await startTestMqtt();
      const [publisher, ...members] = [await connect(), await connect(), await connect()];
      await publisher.publish("t", "retained", { qos: 1, retain: true });
      for (const [at, member] of members.entries())
        await member.subscribe("$share/g/t", { qos }, { subscriptionIdentifier: at + 1 });
      publisher.send(...numbers(10).map((text) => publisher.publishPacket("t", text, { qos })));
      const payloads: string[] = [];
      for (const [at, member] of members.entries()) {
        const message = await member.message();
        expect(message).toMatchObject({ qos, properties: { subscriptionIdentifier: at + 1 } });
        payloads.push(message.payload, ...(await member.payloads(4)));
      }
      expect(payloads.sort()).toEqual(numbers(10));
    },
  );
});

describe("retained messages", () => {
  test.each([0, 1, 2] as const)("[MQTT-3.3.1-5 to -8, -12, -13] at QoS %i", async (qos) => {
    const { connect } = await startTestMqtt();
    const [publisher, plain, faithful] = [await connect(), await connect(), await connect()];
    await plain.subscribe("t/#", { qos: Math.min(qos, 1) as 0 | 1 });
    await faithful.subscribe("t/#", { qos: Math.min(qos, 1) as 0 | 1, rap: true });
    const sent = [
      ["t/a", "old", true],
      ["t/a", "kept", true],
      ["t/a", "passing", false],
      ["t/b", "x", true],
      ["t/b", "", true],
    ] as const;
    for (const [topic, payload, retain] of sent) {
      await publisher.publish(topic, payload, { qos, retain });
      expect(await plain.message()).toMatchObject({ payload, retain: false });
      expect(await faithful.message()).toMatchObject({ payload, retain });
    }
    const late = await connect();
    await late.subscribe("t/#", { qos: 2 }, { subscriptionIdentifier: 5 });
    expect(await late.message()).toMatchObject({
      topic: "t/a",
      payload: "kept",
      qos,
      retain: true,
      properties: { subscriptionIdentifier: 5 },
    });
    await publisher.publish("t/c", "marker", { qos });
    expect(await late.payloads(1)).toEqual(["marker"]);
  });

  test("[MQTT-3.8.4-4, 3.3.1-9 to -11] Retain Handling decides when they are sent again", async () => {
    const client = await (await startTestMqtt()).connect();
    await client.publish("t", "retained", { qos: 1, retain: true });
    const steps = [
      ["t", 1, true],
      ["t", 1, false],
      ["t", 0, true],
      ["t", 0, true],
      ["+", 2, false],
    ] as const;
    for (const [filter, rh, isSent] of steps) {
      await client.subscribe(filter, { rh });
      await client.publish("t", "marker");
      expect(await client.payloads(isSent ? 2 : 1)).toEqual(isSent ? ["retained", "marker"] : ["marker"]);
    }
  });

  test.each(["vanish", "disconnect", "stay"] as const)(
    "the session's next connection gets the rest, each once, if the first does %s",
    async (ending) => {
      const { connect, listener } = await startTestMqtt();
      const will = { topic: "wills", payload: Buffer.from("gone") };
      const [publisher, first] = [await connect(), await connect({ ...lasting("a"), will })];
      const names = numbers(40);
      publisher.send(
        ...names.map((name) => publisher.publishPacket(`t/${name}`, name, { qos: 1, retain: true })),
      );
      for (const _ of names) await publisher.next("puback");
      const { page } = listener.retained;
      let isStuck = false;
      const reads = vi.spyOn(listener.retained, "page").mockImplementation((shard, request) => {
        isStuck = shard === 6;
        return isStuck ? new Promise(() => {}) : page(shard, request);
      });
      await first.subscribe("t/#", { qos: 1 });
      await vi.waitUntil(() => isStuck, 30_000);
      reads.mockRestore();
      if (ending !== "stay") await first[ending]();

      const second = await connect(lasting("a"));
      expect((await second.payloads(names.length)).sort()).toEqual(names.sort());
      await second.publish("t/live", "after the replay");
      expect(await second.payloads(1)).toEqual(["after the replay"]);
      await second.disconnect();
      const third = await connect(lasting("a"));
      await third.publish("t/live", "no replay");
      await publisher.publish("t/live", "nor in the queue", { qos: 1 });
      expect((await third.payloads(2)).sort()).toEqual(["no replay", "nor in the queue"]);
    },
  );

  test("a connection that gets no last write, as in a crash, still leaves them owed", async () => {
    const { connect, listener } = await startTestMqtt();
    const first = await connect(lasting("a"));
    await first.publish("t", "retained", { qos: 1, retain: true });
    const reads = vi.spyOn(listener.retained, "page").mockImplementationOnce(() => new Promise(() => {}));
    const lastWrite = vi.spyOn(Replays.prototype, "bequeath").mockImplementation(() => {});
    onTestFinished(() => lastWrite.mockRestore());
    await first.subscribe("t");
    await vi.waitUntil(() => reads.mock.calls.length > 0, 30_000);
    await first.vanish();
    const second = await connect(lasting("a"));
    await second.publish("t", "live");
    expect(await second.payloads(1)).toEqual(["retained"]);
  });

  /** A client with room for one message, which it has, and the retained "old" behind that in its queue. */
  async function withOldValueQueued() {
    const { connect, broker } = await startTestMqtt();
    const options = lasting("a", { receiveMaximum: 1 });
    const [publisher, client] = [await connect(), await connect(options)];
    await publisher.publish("t", "old", { qos: 1, retain: true });
    await client.subscribe("other", { qos: 1 });
    await publisher.publish("other", "first", { qos: 1 });
    const { messageId } = await client.message();
    await client.subscribe("t", { qos: 1 });
    const [queue] = broker.queues.all("session");
    await expect.poll(() => broker.queues.status(queue), { timeout: 30_000 }).toMatchObject({ ready: 1 });
    return { publisher, client, messageId, reconnect: () => connect(options) };
  }

  test("one that waits in the queue does not follow a later value at QoS 0", async () => {
    const { publisher, client, messageId } = await withOldValueQueued();
    await publisher.publish("t", "new", { retain: true });
    expect(await client.payloads(1)).toEqual(["new"]);
    client.send({ cmd: "puback", messageId });
    await publisher.publish("other", "last", { qos: 1 });
    expect(await client.payloads(1)).toEqual(["last"]);
  });

  test.each([
    ["unchanged", undefined, 1, ["old"]],
    ["replaced at QoS 0", "new", 0, ["new"]],
    ["replaced at QoS 1", "new", 1, ["new"]],
    ["deleted", "", 0, []],
  ] as const)(
    "the next connection gets no old value of one that is %s",
    async (_, payload, qos, expected) => {
      const { publisher, client, reconnect } = await withOldValueQueued();
      await client.disconnect();
      if (payload !== undefined) await publisher.publish("t", payload, { qos, retain: true });
      await publisher.publish("other", "last", { qos: 1 });
      const next = await reconnect();
      expect(await next.payloads(expected.length + 2)).toEqual(["first", ...expected, "last"]);
    },
  );

  test.each([0, 1] as const)(
    "at QoS %i, more than any buffer holds wait for a client that is not reading",
    async (qos) => {
      const { connect, listener } = await startTestMqtt();
      const [publisher, client] = [await connect(), await connect()];
      const names = numbers(600);
      publisher.send(
        ...names.map((name) =>
          publisher.publishPacket(`t/${name}`, name.padEnd(40_000), { qos: 1, retain: true }),
        ),
      );
      for (const _ of names) await publisher.next("puback");
      await client.subscribe("t/#", { qos });
      client.socket.pause();
      const { socket } = listener.connections()[1];
      await expect.poll(() => socket.isBackedUp).toBe(true);
      expect(socket.unsentBytes).toBeLessThan(2 ** 21);
      client.socket.resume();
      expect((await client.payloads(names.length)).map((text) => text.trim()).sort()).toEqual(names.sort());
      expect(listener.drops.slow).toBe(0);
    },
  );
});
