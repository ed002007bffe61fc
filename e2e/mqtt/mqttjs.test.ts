import { describe, expect, test } from "vitest";
import { connect, numbered, persistent, QOS_LEVELS, startSharedNode } from "./fixtures";

const node = await startSharedNode();

describe.each([
  { name: "3.1", options: { protocolId: "MQIsdp", protocolVersion: 3 } },
  { name: "3.1.1", options: { protocolVersion: 4 } },
  { name: "5", options: {} },
  { name: "3.1 over WebSocket", options: { protocolId: "MQIsdp", protocolVersion: 3, protocol: "ws" } },
  { name: "5 over WebSocket", options: { protocol: "ws" } },
])("MQTT $name", ({ name, options }) => {
  test("a message comes at the lower of its QoS and the subscription's, in order", async () => {
    const publisher = await connect(node, options);
    for (const granted of QOS_LEVELS) {
      const subscriber = await (await connect(node, options)).subscribe(`${name}/${granted}/+`, {
        qos: granted,
      });
      for (const qos of QOS_LEVELS) {
        const topic = `${name}/${granted}/${qos}`;
        await Promise.all(numbered(50).map((text) => publisher.client.publishAsync(topic, text, { qos })));
        await subscriber.received(50);
        expect(
          subscriber.packets.splice(0).map(({ topic, payload, qos }) => [topic, String(payload), qos]),
        ).toEqual(numbered(50).map((text) => [topic, text, Math.min(qos, granted)]));
      }
    }
  });

  test("a session keeps its subscription, and gets what came while it was away", async () => {
    const session = { ...options, ...persistent(name) };
    const first = await (await connect(node, session)).subscribe(`${name}/mail`, { qos: 2 });
    await first.client.endAsync();
    const publisher = await connect(node, options);
    for (const qos of [1, 2]) await publisher.client.publishAsync(`${name}/mail`, `${qos}`, { qos });

    const second = await connect(node, session);
    expect(await second.received(2)).toEqual([`${name}/mail 1`, `${name}/mail 2`]);
  });

  test("a retained will is published when the connection breaks, and kept for later subscribers", async () => {
    const topic = `${name}/status`;
    const watcher = await (await connect(node, options)).subscribe(topic, { qos: 1 });
    (await connect(node, { ...options, will: { topic, payload: "gone", qos: 1, retain: true } })).vanish();
    await watcher.received(1);
    const late = await (await connect(node, options)).subscribe(topic, { qos: 1 });
    await late.received(1);
    expect([...watcher.packets, ...late.packets]).toMatchObject([
      { payload: Buffer.from("gone"), retain: false },
      { payload: Buffer.from("gone"), retain: true },
    ]);
  });
});

test.each(QOS_LEVELS)("properties, identifiers and subscription options hold at QoS %i", async (qos) => {
  const topic = `options/${qos}`;
  const properties = {
    payloadFormatIndicator: true,
    contentType: "text/plain",
    responseTopic: "replies/1",
    correlationData: Buffer.from([0, 255]),
    userProperties: { unit: ["°C", "K"], "mqtt.publish-id": "mine" },
  };
  const subscriber = await connect(node);
  await subscriber.subscribe(topic, { qos, rap: true, properties: { subscriptionIdentifier: 7 } });
  const publisher = await (await connect(node)).subscribe(topic, { qos, nl: true });
  await publisher.client.publishAsync(topic, "own", { qos, retain: true, properties });
  await subscriber.received(1);
  expect(subscriber.packets[0].retain).toBe(true);
  expect(subscriber.packets[0].properties).toEqual({ ...properties, subscriptionIdentifier: 7 });

  await subscriber.client.publishAsync(topic, "other", { qos });
  expect(await publisher.received(1)).toEqual([`${topic} other`]);
});

test.each(QOS_LEVELS)("a shared subscription gives each message to one member at QoS %i", async (qos) => {
  const members = [await connect(node), await connect(node)];
  for (const member of members) await member.subscribe(`$share/g/jobs/${qos}`, { qos });
  const { client } = await connect(node);
  await Promise.all(numbered(100).map((text) => client.publishAsync(`jobs/${qos}`, text, { qos })));
  const payloads = () => members.flatMap(({ packets }) => packets.map(({ payload }) => String(payload)));
  await expect.poll(() => payloads().sort()).toEqual(numbered(100).sort());
  expect(members.every(({ packets }) => packets.length > 0)).toBe(true);
});

test.each([0, 1])(
  "a will comes before what its client publishes after reconnecting, at QoS %i",
  async (qos) => {
    const topic = `availability/${qos}`;
    const watcher = await (await connect(node)).subscribe(topic, { qos });
    const expected = [];
    for (const round of numbered(20)) {
      const { client } = await connect(node, { clientId: topic, will: { topic, payload: "offline", qos } });
      client.on("error", () => {}).publish(topic, "online", { qos });
      if (round !== "0") expected.push(`${topic} offline`);
      await watcher.received(expected.push(`${topic} online`));
    }
    expect(watcher.lines).toEqual(expected);
  },
);
