import kafkajs from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { CASES, expectStored, LINES, RECORDS, startNodeWithCases } from "./fixtures";

const { CompressionTypes, Kafka, logLevel, Partitioners } = kafkajs;
const node = await startNodeWithCases();
const brokers = [node.kafkaAddress];
const kafka = new Kafka({ brokers, logLevel: logLevel.NOTHING });
const BUILT_IN_CODECS = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP };

async function connected(client) {
  await client.connect();
  onTestFinished(() => client.disconnect());
  return client;
}

const openProducer = (options = {}) =>
  connected(kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner, ...options }));

async function consume(topic) {
  // A short wait only lets it disconnect sooner.
  const consumer = await connected(kafka.consumer({ groupId: topic, maxWaitTimeInMs: 100 }));
  const lines = [];
  await consumer.subscribe({ topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ message }) => void lines.push(`${message.key} ${message.value}`),
  });
  await expect.poll(() => lines.length).toBe(LINES.length);
  return lines;
}

test.each(CASES.filter(({ codec }) => codec in BUILT_IN_CODECS))(
  "$codec on $engine with acks=$acks",
  async ({ topic, codec, acks }) => {
    const producer = await openProducer();
    const compression = BUILT_IN_CODECS[codec];
    await producer.send({ topic, messages: RECORDS, compression, acks: acks === "all" ? -1 : Number(acks) });
    await expectStored(node, topic, codec);
    expect(await consume(topic)).toEqual(LINES);
  },
);

test("an idempotent producer creates its topic and counts on from each send", async () => {
  const producer = await openProducer({ idempotent: true });
  const send = async () => (await producer.send({ topic: "fresh", messages: RECORDS }))[0].baseOffset;
  expect([await send(), await send()]).toEqual(["0", "500"]);
});

test("the admin client creates, inspects and deletes a topic", async () => {
  const admin = await connected(kafka.admin());
  const topics = [
    { topic: "made", numPartitions: 2, configEntries: [{ name: "retention.ms", value: "60000" }] },
  ];
  expect([await admin.createTopics({ topics }), await admin.createTopics({ topics })]).toEqual([true, false]);
  expect((await admin.fetchTopicOffsets("made")).map(({ high }) => high)).toEqual(["0", "0"]);
  await admin.deleteTopics({ topics: ["made"] });
  expect(await admin.listTopics()).not.toContain("made");
});

test("the admin client sets, fetches and deletes a group's offsets", async () => {
  const admin = await connected(kafka.admin());
  const place = { groupId: "seeded", topic: "kv-none" };
  await admin.setOffsets({ ...place, partitions: [{ partition: 0, offset: "7" }] });
  expect(await admin.fetchOffsets({ groupId: "seeded" })).toMatchObject([{ partitions: [{ offset: "7" }] }]);
  expect((await admin.describeGroups(["seeded"])).groups).toMatchObject([{ state: "Empty" }]);
  await admin.deleteGroups(["seeded"]);
  expect((await admin.listGroups()).groups.map(({ groupId }) => groupId)).not.toContain("seeded");
});
