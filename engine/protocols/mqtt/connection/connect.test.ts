import { describe, expect, onTestFinished, test, vi } from "vitest";
import { lasting, startTestMqtt } from "../testing/fixture";
import { field, packet, sized } from "../testing/packets";
import { TICK_MS } from "./connection";

const will = (payload: string, more = {}) => ({ topic: "wills/a", payload: Buffer.from(payload), ...more });
const reasonOf = (reasonCode: number) => [expect.objectContaining({ cmd: "disconnect", reasonCode })];

/** The listener's clock moves only when the test says so. */
function ownTicks() {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  return (ms: number) => vi.advanceTimersByTime(ms);
}

describe("CONNECT", () => {
  test.each([3, 4, 5] as const)("level %i publishes and subscribes at every QoS", async (protocolVersion) => {
    const { connect } = await startTestMqtt();
    const [subscriber, publisher] = [await connect({ protocolVersion }), await connect({ protocolVersion })];
    expect(await subscriber.subscribe("a/+", { qos: 2 })).toEqual([2]);
    for (const qos of [0, 1, 2] as const) {
      await publisher.publish("a/b", `at ${qos}`, { qos });
      expect(await subscriber.message()).toMatchObject({
        topic: "a/b",
        payload: `at ${qos}`,
        qos,
        dup: false,
      });
    }
  });

  test("[MQTT-3.2.2-16] an empty client id gets an assigned one, and the limits are told", async () => {
    const { connect } = await startTestMqtt();
    const [one, other] = [await connect({ clientId: "" }), await connect({ clientId: "" })];
    expect(one.connack?.properties).toEqual({
      assignedClientIdentifier: expect.stringMatching(/^auto-/),
      maximumPacketSize: 16 * 2 ** 20,
      receiveMaximum: 32_768,
      topicAliasMaximum: 1024,
    });
    await Promise.all([one.ping(), other.ping()]);
  });

  test("a refusal is worded for the client's level, and [MQTT-3.1.4-6] nothing behind it is done", async () => {
    const { open, broker } = await startTestMqtt();
    const v4 = (flags: number, ...rest: Buffer[]) => packet(0x10, field("MQTT"), 4, flags, 0, 0, ...rest);
    const v5 = (flags: number, ...rest: Buffer[]) => packet(0x10, field("MQTT"), 5, flags, 0, 0, ...rest);
    const id = field("id");
    const cases = [
      ["[MQTT-3.1.2-2] level 6", 4, packet(0x10, field("MQTT"), 6, 2, 0, 0, id), 1],
      ["3.1's name at level 4", 4, packet(0x10, field("MQIsdp"), 4, 2, 0, 0, id), 1],
      ["[MQTT-3.1.2-1] another name", 4, packet(0x10, field("AMQP"), 4, 2, 0, 0, id), undefined],
      ["[MQTT-3.1.0-1] no CONNECT", 4, packet(0xc0), undefined],
      ["3.1.1 [MQTT-3.1.3-8] no id, not clean", 4, v4(0, field("")), 2],
      ["3.1 with no id", 3, packet(0x10, field("MQIsdp"), 3, 2, 0, 0, field("")), 2],
      ["3.1.1 [MQTT-3.1.2-22] a password alone", 4, v4(0x42, id, field("secret")), undefined],
      ["a long id", 5, v5(2, sized(), field("x".repeat(513))), 0x85],
      ["[MQTT-3.1.2-3] the reserved flag", 5, v5(3, sized(), id), 0x81],
      ["[MQTT-3.1.2-11] a QoS with no will", 5, v5(0x0a, sized(), id), 0x81],
      ["[MQTT-3.1.2-12] will QoS 3", 5, v5(0x1e, sized(), id, sized(), field("t"), field("")), 0x81],
      ["a will with a wildcard", 5, v5(6, sized(), id, sized(), field("a/#"), field("")), 0x90],
      ["a will that no topic could hold", 5, v5(6, sized(), id, sized(), field(".."), field("")), 0x90],
      ["Receive Maximum 0", 5, v5(2, sized(0x21, 0, 0), id), 0x82],
      ["[MQTT-4.12.0-1] an authentication method", 5, v5(2, sized(0x15, field("SCRAM")), id), 0x8c],
      ["bytes after the last field", 5, v5(2, sized(), id, id), 0x81],
      ["[MQTT-1.5.4-2] a null in the id", 5, v5(2, sized(), field([0])), 0x81],
      ["a size beyond the limit", 4, Buffer.of(0x10, 0x80, 0x80, 0x20), undefined],
    ] as const;
    for (const [name, version, connect, code] of cases) {
      const client = open(version);
      client.send(connect, client.publishPacket("behind", "x"));
      const codes = (await client.rest()).map(
        (each) => each.cmd === "connack" && (each.reasonCode ?? each.returnCode),
      );
      expect(codes, name).toEqual(code === undefined ? [] : [code]);
    }
    expect(broker.topics.count).toBe(0);
  });

  test("packets sent behind CONNECT, and before the client's end of the stream, are all served", async () => {
    const { open, connect } = await startTestMqtt();
    const watcher = await connect();
    await watcher.subscribe("#");
    const client = open();
    client.send(client.connectPacket({ will: will("gone") }), client.publishPacket("a", "1"), {
      cmd: "disconnect",
    });
    await client.vanish();
    await (await connect()).publish("b", "marker", { qos: 2 });
    expect(await watcher.payloads(2)).toEqual(["1", "marker"]);
  });

  test("[MQTT-3.2.2-2, -3] Session Present says whether state was resumed", async () => {
    const { connect } = await startTestMqtt();
    const present = async (options: object) => {
      const client = await connect({ clientId: "a", ...options });
      await client.disconnect();
      return client.connack?.sessionPresent;
    };
    expect(await present(lasting("a"))).toBe(false);
    expect(await present(lasting("a"))).toBe(true);
    expect(await present({ ...lasting("a"), clean: true })).toBe(false);
    expect(await present({ clean: false })).toBe(true);
    expect(await present({ clean: false, protocolVersion: 4 })).toBe(false);
    expect(await present({ clean: false, protocolVersion: 4 })).toBe(true);
    expect(await present({ clean: false, protocolVersion: 3 }), "3.1 has no such flag").toBe(false);
  });

  test("[MQTT-3.1.4-3] a takeover ends the old connection with 0x8E, and its will is published", async () => {
    const { connect } = await startTestMqtt();
    const watcher = await connect();
    await watcher.subscribe("wills/#");
    const old = await connect({ clientId: "a", will: will("replaced") });
    const successor = await connect({ clientId: "a" });
    expect(await old.rest()).toEqual(reasonOf(0x8e));
    expect(await watcher.payloads(1)).toEqual(["replaced"]);
    await successor.subscribe("x", { qos: 1 });
    await watcher.publish("x", "still here", { qos: 1 });
    expect(await successor.payloads(1)).toEqual(["still here"]);
  });
});

describe("the end of a connection", () => {
  test("[MQTT-3.1.2-8, -10] a will follows every close but DISCONNECT with reason 0", async () => {
    const { connect } = await startTestMqtt();
    const watcher = await connect();
    await watcher.subscribe("wills/#");
    await (await connect({ will: will("normal") })).disconnect();
    await (await connect({ will: will("vanished") })).vanish();
    expect(await watcher.payloads(1)).toEqual(["vanished"]);
    (await connect({ will: will("asked") })).send({ cmd: "disconnect", reasonCode: 4 });
    expect(await watcher.payloads(1)).toEqual(["asked"]);
    (await connect({ will: will("malformed") })).send(packet(0xe1));
    expect(await watcher.payloads(1)).toEqual(["malformed"]);
  });

  test("[MQTT-3.1.2-15] a will keeps its QoS, RETAIN and properties, and follows the last publish", async () => {
    const { connect } = await startTestMqtt();
    const watcher = await connect();
    await watcher.subscribe("wills/#", { qos: 2, rap: true });
    const properties = { contentType: "text/plain", userProperties: { a: "1" } };
    const client = await connect({
      will: will("offline", { qos: 1, retain: true, properties: { willDelayInterval: 0, ...properties } }),
    });
    client.send(client.publishPacket("wills/a", "online", { qos: 1, retain: true }));
    await client.vanish();
    expect(await watcher.payloads(1)).toEqual(["online"]);
    const expected = { payload: "offline", qos: 1, retain: true, properties };
    expect(await watcher.message()).toMatchObject(expected);
    const late = await connect();
    await late.subscribe("wills/a", { qos: 1 });
    expect(await late.message()).toMatchObject(expected);
  });

  test("a will does not wait without end for a publish that is held back", async () => {
    const { connect, broker } = await startTestMqtt();
    const [watcher, client] = [await connect(), await connect({ will: will("gone") })];
    await watcher.subscribe("wills/#");
    vi.spyOn(broker.topics, "appendToMany").mockImplementationOnce(() => {});
    client.send(client.publishPacket("full", "x", { qos: 1 }));
    await client.vanish();
    expect(await watcher.payloads(1)).toEqual(["gone"]);
  });

  test("DISCONNECT may change a session's expiry interval, but not from 0", async () => {
    const { connect } = await startTestMqtt();
    const fleeting = await connect();
    fleeting.send({ cmd: "disconnect", properties: { sessionExpiryInterval: 5 } });
    expect(await fleeting.rest()).toEqual(reasonOf(0x82));
    const client = await connect(lasting("a"));
    client.send({ cmd: "disconnect", properties: { sessionExpiryInterval: 0 } });
    await client.closed;
    expect((await connect(lasting("a"))).connack?.sessionPresent).toBe(false);
  });

  test("a stop answers what is in flight, and then says 0x8B", async () => {
    const { connect, stop, broker } = await startTestMqtt();
    const client = await connect();
    await client.publish("a", "first", { qos: 1 });
    const { appendToMany } = broker.topics;
    vi.spyOn(broker.topics, "appendToMany").mockImplementationOnce((...args) => {
      appendToMany.apply(broker.topics, args);
      void stop();
    });
    client.send(client.publishPacket("a", "in flight", { qos: 1 }));
    expect(await client.rest()).toEqual([expect.objectContaining({ cmd: "puback" }), ...reasonOf(0x8b)]);
  });

  test("an operator ends one with 0x98", async () => {
    const { connect, listener } = await startTestMqtt();
    const client = await connect({ clientId: "a", username: "u", keepalive: 60 });
    expect(listener.connections()).toMatchObject([
      { clientId: "a", userName: "u", keepAliveSeconds: 60, version: 5 },
    ]);
    listener.connections()[0]?.socket.dismiss();
    expect(await client.rest()).toEqual(reasonOf(0x98));
    expect(listener.connections()).toEqual([]);
  });
});

describe("keep-alive", () => {
  test("[MQTT-3.1.2-22] closes after one and a half periods with no packet of any kind, and 0 never does", async () => {
    const pass = ownTicks();
    const { connect } = await startTestMqtt();
    const [client, timeless] = [await connect({ keepalive: 10, will: will("silent") }), await connect()];
    await timeless.subscribe("wills/#");
    for (let round = 0; round < 3; round++) {
      pass(15_000);
      await client.publish("a", "no ping", { qos: 1 });
    }
    pass(15_000 + TICK_MS);
    expect(await client.rest()).toEqual(reasonOf(0x8d));
    expect(await timeless.payloads(1)).toEqual(["silent"]);
  });

  test("a maximum replaces a longer one or none, for clients that can be told", async () => {
    const pass = ownTicks();
    const { connect } = await startTestMqtt(undefined, { maxKeepAliveSeconds: 10 });
    const clients = await Promise.all([0, 11, 10].map((keepalive) => connect({ keepalive })));
    const older = await connect({ protocolVersion: 4, keepalive: 60 });
    expect(clients.map(({ connack }) => connack?.properties?.serverKeepAlive)).toEqual([10, 10, undefined]);
    pass(15_000 + TICK_MS);
    for (const client of clients) expect(await client.rest()).toEqual(reasonOf(0x8d));
    await older.ping();
  });

  test("the time for which the node has paused the socket does not count", async () => {
    const pass = ownTicks();
    const { connect, broker, listener } = await startTestMqtt();
    const client = await connect({ keepalive: 1 });
    const congested = vi.spyOn(broker.backpressure, "congested", "get").mockReturnValue(true);
    const whenClear = vi.spyOn(broker.backpressure, "whenClear").mockImplementation(() => {});
    client.send(client.publishPacket("a", "x", { qos: 1 }));
    await vi.waitUntil(() => whenClear.mock.calls.length > 0, 30_000);
    pass(60_000);
    expect(listener.connections()).toHaveLength(1);
    congested.mockRestore();
    whenClear.mock.calls[0]?.[0]();
    await client.next("puback");
  });

  test("a socket that dribbles its CONNECT is closed after ten seconds", async () => {
    const pass = ownTicks();
    const { open, listener } = await startTestMqtt();
    const client = open();
    client.send(Buffer.of(0x10, 100));
    for (let sent = 2; sent < 4; sent++) {
      await vi.waitUntil(() => [...listener.sockets.connections][0]?.traffic.bytesIn === sent, {
        timeout: 30_000,
        interval: 1,
      });
      pass(5_000);
      client.send(Buffer.of(0));
    }
    expect(await client.rest()).toEqual([]);
  });
});

test("a CONNECT that its client gave up takes nothing over, and leaves no will", async () => {
  const { open, connect, listener } = await startTestMqtt();
  let goOn = (): void => {};
  const ready = new Promise<void>((resolve) => {
    goOn = resolve;
  });
  const whenCurrent = vi.spyOn(listener.subscriptions, "whenCurrent").mockReturnValueOnce(ready);
  const first = open();
  first.send(first.connectPacket({ clientId: "a", will: will("gone") }));
  await vi.waitUntil(() => whenCurrent.mock.calls.length > 0, 30_000);
  first.socket.end();
  await vi.waitUntil(() => [...listener.sockets.connections][0].isEnding, 30_000);
  const second = await connect({ clientId: "a" });
  await second.subscribe("wills/#");
  goOn();
  expect(await first.rest()).toEqual([]);
  await second.ping();
});

test("a will that is tried again is not retained over what its client has retained since", async () => {
  const { connect, listener } = await startTestMqtt();
  const { topic } = will("");
  const [device, other] = [await connect({ will: { ...will("offline"), retain: true } }), await connect()];
  const publishWill = listener.relay.publishWill.bind(listener.relay);
  const attempts = vi.spyOn(listener.relay, "publishWill").mockImplementationOnce(async (...args) => {
    await publishWill(...args);
    await other.publish(topic, "online", { qos: 1, retain: true });
    throw new Error("The answer was lost");
  });
  await device.vanish();
  await vi.waitUntil(() => attempts.mock.settledResults[1]?.type === "fulfilled", 30_000);
  await other.subscribe(topic);
  expect(await other.payloads(1)).toEqual(["online"]);
});
