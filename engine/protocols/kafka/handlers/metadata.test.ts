import { expect, test } from "vitest";
import { ERROR } from "../errors";
import { startKafka, versionsOf } from "../testing/kafka-fixture";

const namesIn = ({ topics }) => topics.map((topic) => topic.name);

test("null asks for all topics and an empty list for none, except in version 0", async () => {
  const { client, listener } = await startKafka();
  for (const version of versionsOf("Metadata")) {
    const answer = await client.call("Metadata", { topics: [] }, version);
    expect(answer.brokers).toMatchObject([{ host: "127.0.0.1", port: listener.port }]);
    expect(namesIn(answer)).toEqual(version === 0 ? ["t"] : []);
    expect(namesIn(await client.call("Metadata", { topics: null }, version))).toEqual(["t"]);
  }
});

test("the list of all topics leaves out names that Kafka does not allow, which still answer by name", async () => {
  const { broker, client } = await startKafka();
  await broker.topics.create({ name: "sensors/é" });
  const hidden = await broker.topics.create({ name: "state", namespace: "internal" });
  const all = await client.call("Metadata");
  expect(namesIn(all)).toEqual(["t"]);
  const topicId = all.topics[0].topicId.slice(0, 16) + hidden.id.toString(16).padStart(16, "0");
  const { topics } = await client.call("Metadata", { topics: [{ name: "sensors/é" }, { topicId }] });
  expect(topics.map((topic) => topic.errorCode)).toEqual([0, ERROR.UNKNOWN_TOPIC_ID]);
});

test("a topic is created only when the client allows it and the name is legal", async () => {
  const { broker, client } = await startKafka();
  async function ask(names, allowAutoTopicCreation) {
    const { topics } = await client.call("Metadata", {
      topics: names.map((name) => ({ name })),
      allowAutoTopicCreation,
    });
    return topics.map((topic) => topic.errorCode);
  }
  expect(await ask(["new"], false)).toEqual([ERROR.UNKNOWN_TOPIC_OR_PARTITION]);
  expect(await ask(["", "..", "../x", "a\n", "x".repeat(250)], true)).toEqual(
    Array(5).fill(ERROR.INVALID_TOPIC),
  );
  expect(broker.topics.count).toBe(1);
  expect(await ask(["new", "new"], true)).toEqual([0]);
  expect(broker.topics.count).toBe(2);
});

test("a topic's id finds it, and is new when its name is used again", async () => {
  const { client } = await startKafka();
  const describe = async (topic) => (await client.call("Metadata", { topics: [topic] })).topics[0];
  const { topicId } = await describe({ name: "t" });
  expect(await describe({ topicId })).toMatchObject({ name: "t", errorCode: 0 });
  expect((await client.call("DeleteTopics", { topics: [{ topicId }] })).topics).toMatchObject([
    { name: "t", errorCode: 0 },
  ]);
  expect((await describe({ name: "t" })).topicId).not.toBe(topicId);
  expect((await describe({ topicId })).errorCode).toBe(ERROR.UNKNOWN_TOPIC_ID);
});

test("thousands of topics are created in one request and listed in one answer", async () => {
  const { client } = await startKafka();
  const names = Array.from({ length: 3000 }, (_, index) => `device-${1000 + index}`);
  const configs = [{ name: "storage.engine", value: "kv" }];
  await client.call("CreateTopics", { topics: names.map((name) => ({ name, configs })) });
  for (const version of [1, 12])
    expect(namesIn(await client.call("Metadata", {}, version))).toEqual([...names, "t"]);
});
