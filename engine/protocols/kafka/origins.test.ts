import { expect, test } from "vitest";
import { partitionOf } from "../../testing/messages";
import { DEVICE, DURABLE, sendBy } from "../../topics/testing/origins";
import { ERROR } from "./errors";
import { groupClient } from "./groups/testing/group-client";
import { batchOf, startKafka, valuesIn } from "./testing/kafka-fixture";

test.each([
  ["fetches", (client) => client.fetch("t", 0, { maxWaitMs: 0 }), ERROR.NONE],
  ["writes", (client) => client.produce("t", batchOf(["a"])), ERROR.NONE],
  [
    "creates",
    async (client) =>
      (
        await client.call("CreateTopics", {
          topics: [{ name: "t", partitionCount: 1, replicationFactor: 1 }],
        })
      ).topics[0],
    ERROR.TOPIC_ALREADY_EXISTS,
  ],
])(
  "a queue's topic is an ordinary one by the time a client that %s it is answered",
  async (_, use, errorCode) => {
    const { client, topic } = await startKafka({ origin: DURABLE });
    await client.call("Metadata", { topics: [{ name: "t" }] });
    await client.call("ListOffsets", { topics: [{ name: "t", partitions: [{ timestamp: -1 }] }] });
    expect(topic.origin).toBe("queue");
    expect(await use(client)).toMatchObject({ errorCode });
    expect(topic).toMatchObject({ origin: undefined, settings: { retentionMs: 7 * 24 * 3_600_000 } });
  },
);

test("an MQTT topic is not listed, is served by name, and a group's offset refers to it", async () => {
  const { broker, client, topic } = await startKafka({ name: "a/b", origin: DEVICE });
  await sendBy("qos0", partitionOf(broker, "a/b"), "a");
  expect((await client.call("Metadata", { topics: null })).topics).toEqual([]);
  expect((await client.call("Metadata", { topics: [{ name: "a/b" }] })).topics).toMatchObject([
    { errorCode: ERROR.NONE },
  ]);
  await client.produce("a/b", batchOf(["b"]));
  expect(await valuesIn(await client.fetch("a/b", 0))).toEqual(["a"]);
  expect(await valuesIn(await client.fetch("a/b", 1))).toEqual(["b"]);

  const { holders } = broker.topics.upkeep;
  expect(holders.refersTo(topic)).toBe(false);
  await expect.poll(() => groupClient(client).commit(1, { name: "a/b" })).toBe(ERROR.NONE);
  const other = await broker.topics.create({ name: "a/c", origin: DEVICE });
  await expect.poll(() => [holders.refersTo(topic), holders.refersTo(other)]).toEqual([true, false]);
});

test("configs that a client replaces leave a topic's captures alone", async () => {
  const { client, topic } = await startKafka({ settings: { mqttFilters: ["a/#"] } });
  await client.call("AlterConfigs", {
    resources: [{ type: 2, name: "t", configs: [{ name: "retention.ms", value: "5" }] }],
  });
  expect(topic.settings).toMatchObject({ retentionMs: 5, mqttFilters: ["a/#"] });
});
