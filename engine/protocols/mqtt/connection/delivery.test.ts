import { describe, expect, onTestFinished, test, vi } from "vitest";
import { BrokerError } from "../../../common/errors";
import { publishTo } from "../publishing/parcel";
import { SessionShard } from "../sessions/session-shard";
import { lasting, numbers, startTestMqtt } from "../testing/fixture";
import { MAX_UNSENT_BYTES } from "./live-sender";

describe("QoS 1 and 2", () => {
  test("a PUBREC that could not be stored still gets its PUBREL, in order, when a later one was stored", async () => {
    const { connect } = await startTestMqtt();
    const [first, publisher] = [await connect(lasting("a")), await connect()];
    await first.subscribe("t", { qos: 2 });
    const ids: number[] = [];
    for (const payload of numbers(2)) {
      await publisher.publish("t", payload, { qos: 2 });
      ids.push((await first.message()).messageId);
    }
    const writes = vi.spyOn(SessionShard.prototype, "writeValues").mockImplementationOnce(async () => {
      first.send({ cmd: "pubrec", messageId: ids[1] });
      await first.ping();
      throw new BrokerError("DISK_FULL", "The disk is full");
    });
    onTestFinished(() => writes.mockRestore());
    first.send({ cmd: "pubrec", messageId: ids[0] });
    await expect.poll(() => writes.mock.settledResults[1]?.type).toBe("fulfilled");

    const client = await connect(lasting("a"));
    for (const id of ids) expect((await client.next("pubrel")).messageId).toBe(id);
  });

  test("[MQTT-4.4.0-1] a reconnect resends in order, with the first ids and DUP, and PUBREL after PUBREC", async () => {
    const before = await startTestMqtt();
    const [first, publisher] = [await before.connect(lasting("a")), await before.connect()];
    await first.subscribe("t", { qos: 2 });
    const ids: number[] = [];
    for (const qos of [1, 1, 2, 2] as const) {
      await publisher.publish("t", `${ids.length}`, { qos });
      ids.push((await first.message()).messageId);
    }
    first.send({ cmd: "puback", messageId: ids[0] }, { cmd: "pubrec", messageId: ids[2] });
    await first.next("pubrel");

    const expectResent = async (client) => {
      expect(await client.message()).toMatchObject({ payload: "1", messageId: ids[1], qos: 1, dup: true });
      expect((await client.next("pubrel")).messageId).toBe(ids[2]);
      expect(await client.message()).toMatchObject({ payload: "3", messageId: ids[3], qos: 2, dup: true });
    };
    await expectResent(await before.connect(lasting("a")));
    const { connect } = await before.restart();
    const client = await connect(lasting("a"));
    await expectResent(client);
    client.send(
      { cmd: "puback", messageId: ids[1] },
      { cmd: "pubcomp", messageId: ids[2] },
      { cmd: "pubrec", messageId: ids[3] },
    );
    await client.next("pubrel");
    client.send({ cmd: "pubcomp", messageId: ids[3] });
    await client.disconnect();

    await (await connect()).publish("t", "marker", { qos: 1 });
    expect(await (await connect(lasting("a"))).payloads(1)).toEqual(["marker"]);
  });

  test("a client that answers out of order is still sent the message that it passed over", async () => {
    const { connect } = await startTestMqtt();
    const [client, publisher] = [await connect(lasting("a")), await connect()];
    await client.subscribe("t", { qos: 2 });
    for (const text of numbers(2)) await publisher.publish("t", text, { qos: 2 });
    const [, { messageId }] = [await client.message(), await client.message()];
    client.send({ cmd: "pubrec", messageId });
    await client.next("pubrel");
    const next = await connect(lasting("a"));
    expect(await next.payloads(1)).toEqual(["0"]);
    expect(await next.next("pubrel")).toMatchObject({ messageId });
  });

  test("a reference that a relay repeats is passed over, on a later connection too", async () => {
    const { connect, broker } = await startTestMqtt();
    const [client, publisher] = [await connect(lasting("a")), await connect()];
    await client.subscribe("t", { qos: 2 });
    await publisher.publish("t", "once", { qos: 2 });
    const { messageId } = await client.message();
    const [queue] = broker.queues.all("session");
    const batch = Buffer.from(await broker.topics.partition(broker.queues.topicOf(queue), 0).read(0, 1000));
    const expectNoRepeat = async (subscriber) => {
      await publishTo(broker.queues.outlet("mqtt"), batch, { partitions: [], queues: [queue] });
      await publisher.publish("t", "marker", { qos: 1 });
      expect(await subscriber.payloads(1)).toEqual(["marker"]);
    };
    await expectNoRepeat(client);
    client.send({ cmd: "pubrec", messageId });
    await client.next("pubrel");
    client.send({ cmd: "pubcomp", messageId });
    await client.disconnect();
    await expectNoRepeat(await connect(lasting("a")));
  });

  test("[MQTT-4.4.0-2] a message that the client refuses is not sent again", async () => {
    const { connect } = await startTestMqtt();
    const [client, publisher] = [await connect(lasting("a")), await connect()];
    await client.subscribe("t", { qos: 2 });
    for (const qos of [1, 2] as const) {
      await publisher.publish("t", "refused", { qos });
      client.send({
        cmd: qos === 1 ? "puback" : "pubrec",
        messageId: (await client.message()).messageId,
        reasonCode: 0x80,
      });
    }
    await client.ping();
    await client.disconnect();
    await publisher.publish("t", "marker", { qos: 1 });
    expect(await (await connect(lasting("a"))).payloads(1)).toEqual(["marker"]);
  });

  test("[MQTT-3.3.4-9, -10] Receive Maximum holds, also when resending, and holds back nothing else", async () => {
    const { connect } = await startTestMqtt();
    const [first, publisher] = [await connect(lasting("a")), await connect()];
    await first.subscribe("t", { qos: 1 });
    for (const text of numbers(4)) await publisher.publish("t", text, { qos: 1 });
    for (const _ of numbers(4)) await first.message();
    const client = await connect(lasting("a", { receiveMaximum: 2 }));
    const sent = [await client.message(), await client.message()];
    await client.publish("other", "answered", { qos: 1 });
    await publisher.publish("t", "at QoS 0");
    expect(await client.payloads(1)).toEqual(["at QoS 0"]);
    client.send({ cmd: "puback", messageId: sent[1].messageId });
    expect((await client.message()).payload).toBe("2");
    await client.ping();
  });

  test("an MQTT 3 client may hold thousands before it acknowledges any", async () => {
    const { connect, listener } = await startTestMqtt();
    const [client, publisher] = [await connect({ protocolVersion: 4 }), await connect()];
    await client.subscribe("t", { qos: 1 });
    publisher.send(...numbers(5000).map((text) => publisher.publishPacket("t", text, { qos: 1 })));
    for (let count = 0; count < 4096; count++) await client.message();
    await client.ping();
    expect(listener.connections()[0]?.inFlight).toBe(4096);
  });

  test("[MQTT-2.2.1-4] a packet id is not used again while its message is in flight", async () => {
    const { connect } = await startTestMqtt();
    const [client, publisher] = [
      await connect({ protocolVersion: 4 }),
      await connect({ protocolVersion: 4 }),
    ];
    await client.subscribe("t", { qos: 1 });
    const one = publisher.encode(publisher.publishPacket("t", "", { qos: 1 }));
    publisher.socket.removeAllListeners("data");
    publisher.send(Buffer.concat(Array(65_536).fill(one)));
    const stuck = await client.message();
    for (let count = 1; count < 65_535; count++) {
      const { messageId = 0 } = await client.next("publish");
      if (messageId === stuck.messageId || messageId === 0)
        throw new Error(`Message ${count} has id ${messageId}`);
      if (!client.socket.writableCorked) {
        client.socket.cork();
        setImmediate(() => client.socket.uncork());
      }
      client.socket.write(Buffer.of(0x40, 2, messageId >> 8, messageId));
    }
    await client.publish("other", "marker", { qos: 1 });
    client.send({ cmd: "puback", messageId: stuck.messageId });
    expect((await client.message()).messageId).toBe(stuck.messageId);
  });

  test("a share's message at QoS 2 stays with its client [MQTT-4.8.2-4, -5]", async () => {
    const { connect } = await startTestMqtt();
    const [first, other, publisher] = [await connect(lasting("a")), await connect(), await connect()];
    await first.subscribe("$share/g/t", { qos: 2 });
    await publisher.publish("t", "owed", { qos: 2 });
    await first.message();
    await other.subscribe("$share/g/t", { qos: 2 });
    await first.vanish();
    expect(await (await connect(lasting("a"))).message()).toMatchObject({ payload: "owed", dup: true });
    await other.ping();
  });
});

describe("limits of the client", () => {
  test.each([0, 1, 2] as const)(
    "[MQTT-3.1.2-24, -25] at QoS %i, a packet above its maximum is dropped and counted",
    async (qos) => {
      const { connect, listener } = await startTestMqtt();
      const client = await connect({ properties: { maximumPacketSize: 60, receiveMaximum: 1 } });
      const [other, publisher] = [await connect(), await connect()];
      for (const each of [client, other]) await each.subscribe("t", { qos });
      const fitting = "x".repeat(qos === 0 ? 54 : 52);
      for (const payload of [`${fitting}x`, fitting]) await publisher.publish("t", payload, { qos });
      expect(await client.payloads(1)).toEqual([fitting]);
      expect(await other.payloads(2)).toEqual([`${fitting}x`, fitting]);
      expect([listener.drops.tooLarge, listener.connections()[0]?.drops.tooLarge]).toEqual([1, 1]);
    },
  );

  test("[MQTT-3.1.2-26, -27] it is sent no more topic aliases than it allows", async () => {
    const { connect } = await startTestMqtt();
    const [client, plain] = [await connect({ properties: { topicAliasMaximum: 1 } }), await connect()];
    for (const each of [client, plain]) await each.subscribe("#");
    const seen: unknown[] = [];
    for (const name of ["a", "b", "a", "b"]) {
      await plain.publish(name, "x");
      const [{ topic, properties }, unaliased] = [await client.message(), await plain.message()];
      seen.push([topic, properties?.topicAlias]);
      expect([unaliased.topic, unaliased.properties]).toEqual([name, undefined]);
    }
    expect(seen).toEqual([
      ["a", 1],
      ["b", undefined],
      ["", 1],
      ["b", undefined],
    ]);
  });

  test.each([4, 5] as const)(
    "a level %i stream arrives whole, however reads cut it and whatever is mixed in",
    async (protocolVersion) => {
      const { connect } = await startTestMqtt();
      const [old, modern, tagged] = [await connect({ protocolVersion: 4 }), await connect(), await connect()];
      for (const client of [old, modern]) await client.subscribe("t");
      await tagged.subscribe("t", {}, { subscriptionIdentifier: 1 });
      const [publisher, clock] = [await connect({ protocolVersion }), await connect()];
      const sent = numbers(400).map((text, at) => text.padEnd(at % 150, "."));
      const stream = Buffer.concat(
        sent.map((text, at) =>
          publisher.encode(publisher.publishPacket("t", text, { retain: at % 37 === 36 })),
        ),
      );
      for (let at = 0; at < stream.length; at += 997) {
        publisher.socket.write(stream.subarray(at, at + 997));
        // Time for the node to read this piece by itself.
        await clock.ping();
      }
      for (const payload of sent) {
        expect(await modern.message()).toMatchObject({ payload, retain: false });
        expect(await tagged.message()).toMatchObject({ payload, properties: { subscriptionIdentifier: 1 } });
      }
      expect(await old.payloads(sent.length)).toEqual(sent);
    },
  );

  test("subscribers of every kind get the same messages, small and large", async () => {
    const { connect } = await startTestMqtt();
    const clients = await Promise.all(
      ([3, 4, 5, 5] as const).map((protocolVersion) => connect({ protocolVersion })),
    );
    for (const client of clients) await client.subscribe("t");
    const payloads = [0, 1, 127, 5000, 20_000, 3, 2_100_000].map((size, at) => `${at}`.repeat(size));
    const publisher = await connect();
    publisher.send(
      ...payloads.map((payload) =>
        publisher.publishPacket("t", payload, { properties: { contentType: "c" } }),
      ),
    );
    for (const client of clients) expect(await client.payloads(payloads.length)).toEqual(payloads);
  });
});

test("[MQTT-3.3.2-5, -6, 4.3.3-7] expiry counts down through a restart, and spares a QoS 2 exchange under way", async () => {
  const before = await startTestMqtt();
  const [first, publisher] = [
    await before.connect(lasting("a", { sessionExpiryInterval: 0xffff_ffff })),
    await before.connect(),
  ];
  const expiring = (seconds: number) => ({ properties: { messageExpiryInterval: seconds } });
  const YEAR = 365 * 86_400;
  await first.subscribe("t/#", { qos: 2 });
  await publisher.publish("t/0", "started", { qos: 2, ...expiring(100) });
  await first.message();
  await first.disconnect();
  for (const qos of [1, 2] as const) {
    await publisher.publish(`t/short${qos}`, "short", { qos, retain: true, ...expiring(100) });
    await publisher.publish(`t/long${qos}`, "long", { qos, retain: true, ...expiring(YEAR) });
  }
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 1_000_000);
  onTestFinished(() => clock.mockRestore());
  const { connect } = await before.restart();
  const [client, late] = [await connect(lasting("a")), await connect()];
  await late.subscribe("t/#", { qos: 1 });
  expect(await client.message()).toMatchObject({ payload: "started", dup: true });
  for (const each of [client, client, late, late]) {
    const { payload, properties } = await each.message();
    expect(payload).toBe("long");
    expect(YEAR - 1000 - (properties?.messageExpiryInterval ?? 0)).toSatisfy(
      (waited) => waited >= 0 && waited < 60,
    );
  }
});

test("a subscriber that does not read costs bounded memory, holds up nobody, and loses only QoS 0", async () => {
  const { connect, listener } = await startTestMqtt();
  const [slow, queued, publisher] = [await connect(), await connect(), await connect()];
  await slow.subscribe("t");
  await queued.subscribe("t", { qos: 1 });
  for (const client of [slow, queued]) client.socket.pause();
  const sent = numbers(120).map((text) => text.padEnd(250_000));
  for (const payload of sent) await publisher.publish("t", payload, { qos: 1 });
  const [slowStatus, queuedStatus] = listener.connections();
  expect(slowStatus.socket.unsentBytes).toBeLessThan(MAX_UNSENT_BYTES + 2 ** 20);
  expect(queuedStatus.socket.unsentBytes).toBeLessThan(2 ** 20);
  expect(slowStatus.drops.slow).toBeGreaterThan(0);
  expect(listener.drops.slow).toBe(slowStatus.drops.slow);

  for (const client of [slow, queued]) client.socket.resume();
  await slow.payloads(sent.length - slowStatus.drops.slow);
  await slow.ping();
  expect((await queued.payloads(sent.length)).map((text) => text.trim())).toEqual(numbers(120));
});

test("a message at QoS 2 that was sent, and then deleted, still has its packet id released", async () => {
  const { connect, broker, listener } = await startTestMqtt();
  const [first, publisher] = [await connect(lasting("a")), await connect()];
  await first.subscribe("t", { qos: 2 });
  await publisher.publish("t", "x", { qos: 2 });
  const { messageId } = await first.message();
  await first.vanish();
  await broker.topics.delete(broker.topics.find("t"));
  const second = await connect(lasting("a"));
  expect(await second.next("pubrel")).toMatchObject({ messageId });
  expect(listener.drops.gone).toBe(1);
});
