import { expect, test } from "vitest";
import { lowerLimit } from "../../testing/limits";
import { lasting, startTestMqtt } from "./testing/fixture";
import { REASON } from "./wire/constants";

async function answerTo(client, topic, payload, options = {}) {
  client.send(client.publishPacket(topic, payload, { qos: 1, ...options }));
  return (await client.next("puback")).reasonCode ?? 0;
}

test("a publish that would make one topic too many is refused, and the connection goes on", async () => {
  const client = await (await startTestMqtt()).connect();
  await client.publish("old", "a", { qos: 1 });
  lowerLimit("topics", 1);
  expect(await answerTo(client, "new", "a")).toBe(REASON.quotaExceeded);
  expect(await answerTo(client, "old", "a")).toBe(0);
});

test("at their limits, known sessions and subscriptions go on, and new ones are refused", async () => {
  const mqtt = await startTestMqtt();
  const first = await mqtt.connect(lasting("old"));
  await first.subscribe("a");
  await first.disconnect();
  lowerLimit("MQTT sessions", 0);
  lowerLimit("MQTT subscriptions", 1);
  expect((await mqtt.open().connect(lasting("new"))).reasonCode).toBe(REASON.quotaExceeded);
  const client = await mqtt.connect(lasting("old"));
  expect([await client.subscribe("a"), await client.subscribe("b")]).toEqual([[0], [REASON.quotaExceeded]]);
});

test.each(["retained messages", "bytes of retained messages"])(
  "at the limit of %s, one can still be replaced or removed",
  async (what) => {
    const mqtt = await startTestMqtt();
    const client = await mqtt.connect();
    const retain = (topic, payload) => answerTo(client, topic, payload, { retain: true });
    expect([await retain("r/old", "one"), await retain("r/gone", "one")]).toEqual([0, 0]);
    lowerLimit(what, 0);
    expect(await retain("r/new", "two")).toBe(REASON.quotaExceeded);
    expect([await retain("r/old", "two"), await retain("r/gone", "")]).toEqual([0, 0]);
    const reader = await mqtt.connect();
    await reader.subscribe("r/#");
    expect(await reader.message()).toMatchObject({ topic: "r/old", payload: "two" });
    await reader.ping();
  },
);
