import { expect, test } from "vitest";
import { ERROR } from "../errors";
import { startKafka, versionsOf } from "../testing/kafka-fixture";

const configs = (values) => ({ configs: Object.entries(values).map(([name, value]) => ({ name, value })) });

async function create(client, topic, { validateOnly = false, version } = {}) {
  return (await client.call("CreateTopics", { topics: [{ name: "new", ...topic }], validateOnly }, version))
    .topics[0];
}

test("configs become settings, and the answer reports the real values", async () => {
  const { broker, client } = await startKafka();
  const given = configs({
    "retention.ms": "-1",
    "retention.bytes": "5000000",
    "segment.bytes": "2097152",
    "cleanup.policy": "delete, compact",
    "delete.retention.ms": "1000",
    "max.message.bytes": "4096",
    "storage.engine": "kv",
    "flush.messages": "1",
    "message.timestamp.type": "CreateTime",
  });
  const answer = await create(client, { partitionCount: 3, ...given });
  expect(answer).toMatchObject({ errorCode: 0, partitionCount: 3, replicationFactor: 1 });
  expect(answer.configs.find(({ name }) => name === "cleanup.policy")).toMatchObject({
    value: "delete, compact",
    source: 1,
  });
  const { storage, settings } = broker.topics.find("new");
  expect(storage).toMatchObject({ engine: "kv", source: "override" });
  expect(settings).toMatchObject({
    retentionMs: -1,
    retentionBytes: 5_000_000,
    segmentBytes: 2_097_152,
    cleanupPolicy: "compact,delete",
    tombstoneRetentionMs: 1000,
    maxMessageBytes: 4096,
  });
});

test.each([false, true])("a bad topic is refused with its cause (validateOnly: %s)", async (validateOnly) => {
  const { broker, client } = await startKafka();
  for (const [topic, errorCode, cause] of [
    [{ name: "t" }, ERROR.TOPIC_ALREADY_EXISTS, /exists/],
    [{ name: "a/b" }, ERROR.INVALID_TOPIC, /ASCII/],
    [{ partitionCount: 0 }, ERROR.INVALID_PARTITIONS, /partition/i],
    [{ partitionCount: 2 ** 31 - 1 }, ERROR.INVALID_PARTITIONS, /partition/i],
    [{ replicationFactor: 3 }, ERROR.INVALID_REPLICATION_FACTOR, /replica/i],
    [{ assignments: [{ index: 0, nodeIds: [99] }] }, ERROR.INVALID_REPLICA_ASSIGNMENT, /node/],
    [{ replicationFactor: 0 }, ERROR.INVALID_REPLICATION_FACTOR, /at least 1/],
    [configs({ constructor: "1" }), ERROR.INVALID_CONFIG, /constructor/],
    [configs({ "remote.storage.enable": "true" }), ERROR.INVALID_CONFIG, /enable must be "false"/],
    [
      configs({ "flush.messages": "1", "storage.flush": "interval" }),
      ERROR.INVALID_CONFIG,
      /flush\.messages/,
    ],
    [configs({ "retention.ms": "1e3" }), ERROR.INVALID_CONFIG, /retention\.ms/],
    [configs({ "retention.ms": "-5" }), ERROR.INVALID_CONFIG, /retention/i],
    [configs({ "retention.ms": null }), ERROR.INVALID_CONFIG, /no value/],
    [configs({ "storage.engine": "é".repeat(16_383) }), ERROR.INVALID_CONFIG, /storage\.engine/],
  ]) {
    expect(await create(client, topic, { validateOnly })).toMatchObject({
      errorCode,
      errorMessage: expect.stringMatching(cause),
    });
  }
  expect(broker.topics.count).toBe(1);
});

test("validateOnly, and a name given twice, create nothing", async () => {
  const { broker, client } = await startKafka();
  const assignments = [1, 0].map((index) => ({ index, nodeIds: [broker.nodeId] }));
  expect(await create(client, { assignments }, { validateOnly: true })).toMatchObject({
    errorCode: 0,
    partitionCount: 2,
  });
  const { topics } = await client.call("CreateTopics", { topics: [{ name: "new" }, { name: "new" }] });
  expect(topics).toMatchObject([{ errorCode: ERROR.INVALID_REQUEST }]);
  expect(broker.topics.find("new")).toBeUndefined();
});

test("every version creates and deletes", async () => {
  const { client } = await startKafka();
  for (const version of versionsOf("CreateTopics")) {
    expect((await create(client, {}, { version })).errorCode).toBe(0);
    const names = ["new", "missing"];
    const { topics } = await client.call(
      "DeleteTopics",
      { names, topics: names.map((name) => ({ name })) },
      version - 1,
    );
    expect(topics.map((topic) => topic.errorCode)).toEqual([0, ERROR.UNKNOWN_TOPIC_OR_PARTITION]);
  }
});
