import kafkajs from "kafkajs";
import Cluster from "kafkajs/src/cluster";
import socketFactory from "kafkajs/src/network/socketFactory";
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

/** KafkaJS's consumer always joins a group, so this reads through the layer beneath it. */
async function consume(topic) {
  const cluster = await connected(
    new Cluster({
      brokers,
      logger: kafka.logger(),
      socketFactory: socketFactory(),
      connectionTimeout: 10_000,
    }),
  );
  await cluster.addTargetTopic(topic);
  const broker = await cluster.findBroker({ nodeId: cluster.findTopicPartitionMetadata(topic)[0].leader });
  const partitions = [{ partition: 0, fetchOffset: "0", maxBytes: 2 ** 20 }];
  const { responses } = await broker.fetch({ topics: [{ topic, partitions }] });
  return responses[0].partitions[0].messages.map(({ key, value }) => `${key} ${value}`);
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

test("the stock consumer, which needs a group, fails instead of hanging", async () => {
  const consumer = await connected(kafka.consumer({ groupId: "group" }));
  const crashed = new Promise((resolve) => consumer.on(consumer.events.CRASH, resolve));
  await consumer.subscribe({ topic: "grouped" });
  await consumer.run({ eachMessage: async () => {} });
  expect(await crashed).toMatchObject({
    payload: { restart: false, error: { message: expect.stringMatching(/group coordinator/) } },
  });
});
