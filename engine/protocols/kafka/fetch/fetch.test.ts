import { expect, test } from "vitest";
import { BATCH, baseOffsetOf } from "../../../records/batch-header";
import { ERROR } from "../errors";
import { batchOf, startKafka, valuesIn, versionsOf } from "../testing/kafka-fixture";

const LONG = { maxWaitMs: 25_000 };

/** Starts a long poll. Its promise is returned once the broker has taken the request. */
async function startPoll({ dial }, offset, options) {
  const consumer = dial();
  consumer.socket.cork();
  const marker = consumer.call("ApiVersions");
  const answer = consumer.fetch("t", offset, { ...LONG, ...options });
  consumer.socket.uncork();
  await marker;
  return { answer };
}

test("every version returns the whole batch that holds the offset, and the partition's bounds", async () => {
  const { client, topic, onFetched } = await startKafka({ storage: "kv" });
  for (const values of [["a"], ["b", "c"]]) await client.produce("t", batchOf(values));
  for (const version of versionsOf("Fetch")) {
    const answer = await client.fetch("t", 2, { version, isolationLevel: 1 });
    expect(answer).toMatchObject({
      highWatermark: 3,
      lastStableOffset: 3,
      logStartOffset: version < 5 ? -1 : 0,
    });
    expect([baseOffsetOf(answer.records), await valuesIn(answer)]).toEqual([1, ["b", "c"]]);
    expect(onFetched).toHaveBeenLastCalledWith(topic, "kv", 2, answer.records.length);
  }
});

test("the first batch of the first partition with data passes any limit, and no other does", async () => {
  const { client } = await startKafka({ partitions: 3 });
  const records = batchOf(["x".repeat(1000)]);
  await client.call("Produce", {
    acks: 1,
    topics: [{ name: "t", partitions: [1, 2].map((index) => ({ index, records })) }],
  });
  async function batchCounts(maxBytes, partitionMaxBytes) {
    const partitions = [0, 2, 1].map((index) => ({ index, maxBytes: partitionMaxBytes }));
    const { topics } = await client.call("Fetch", {
      ...LONG,
      minBytes: 1,
      maxBytes,
      topics: [{ name: "t", partitions }],
    });
    return topics[0].partitions.map((partition) => partition.records.length / records.length);
  }
  expect(await batchCounts(0, 0)).toEqual([0, 1, 0]);
  expect(await batchCounts(1e6, 10)).toEqual([0, 1, 0]);
  expect(await batchCounts(1500, 1e6)).toEqual([0, 1, 0]);
  expect(await batchCounts(2 * records.length, 1e6)).toEqual([0, 1, 1]);
});

test("a long poll gathers appends until it has its minimum", async () => {
  const kafka = await startKafka();
  const { answer } = await startPoll(kafka, 0, { minBytes: 3 * batchOf(["a"]).length });
  for (const value of "abc") await kafka.client.produce("t", batchOf([value]));
  expect(await valuesIn(await answer)).toEqual(["a", "b", "c"]);
});

test("a long poll returns what it has when the time is up, and the request behind it waits", async () => {
  const { client } = await startKafka();
  await client.produce("t", batchOf(["a"]));
  const answers = [
    client.fetch("t", 0, { minBytes: 1e6, maxWaitMs: 50 }),
    client.produce("t", batchOf(["b"])),
  ];
  expect(await valuesIn(await answers[0])).toEqual(["a"]);
  expect((await answers[1]).baseOffset).toBe(1);
});

test("a long poll ends when its topic is deleted", async () => {
  const kafka = await startKafka();
  const { answer } = await startPoll(kafka, 0);
  await kafka.broker.topics.delete(kafka.topic);
  expect((await answer).errorCode).toBe(ERROR.UNKNOWN_TOPIC_OR_PARTITION);
});

test("closing the listener answers a long poll", async () => {
  const kafka = await startKafka();
  const { answer } = await startPoll(kafka, 0);
  await kafka.listener.close();
  expect(await answer).toMatchObject({ errorCode: 0, highWatermark: 0 });
});

test("a bad offset, topic or session is an error", async () => {
  const { client } = await startKafka();
  for (const offset of [-1, 1])
    expect((await client.fetch("t", offset, LONG)).errorCode).toBe(ERROR.OFFSET_OUT_OF_RANGE);
  expect((await client.fetch("missing", 0, LONG)).errorCode).toBe(ERROR.UNKNOWN_TOPIC_OR_PARTITION);
  expect((await client.call("Fetch", { sessionId: 5, sessionEpoch: 1 })).errorCode).toBe(
    ERROR.FETCH_SESSION_ID_NOT_FOUND,
  );
});

test("the leader epoch agrees between Metadata, Fetch and the stored batch", async () => {
  const { client } = await startKafka();
  await client.produce("t", batchOf(["a"]));
  const { leaderEpoch } = (await client.call("Metadata")).topics[0].partitions[0];
  const fetchAt = (currentLeaderEpoch) => client.fetch("t", 0, { partition: { currentLeaderEpoch } });
  expect((await fetchAt(leaderEpoch)).records.readInt32BE(BATCH.leaderEpoch)).toBe(leaderEpoch);
  expect((await fetchAt(leaderEpoch + 1)).errorCode).toBe(ERROR.UNKNOWN_LEADER_EPOCH);
});

test("a client from before zstd reads up to the first such batch, and is then told", async () => {
  const { client } = await startKafka();
  for (const compression of ["gzip", "zstd"])
    await client.produce("t", batchOf([compression], { compression }));
  expect(await valuesIn(await client.fetch("t", 0, { version: 9 }))).toEqual(["gzip"]);
  expect((await client.fetch("t", 1, { version: 9, ...LONG })).errorCode).toBe(
    ERROR.UNSUPPORTED_COMPRESSION_TYPE,
  );
  expect(await valuesIn(await client.fetch("t", 0, { version: 10 }))).toEqual(["gzip", "zstd"]);
});
