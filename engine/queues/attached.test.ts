import { expect, test, vi } from "vitest";
import { buildBatch } from "../records/build-batch";
import { MAX_DECOMPRESSED_BYTES } from "../records/compression";
import { openTestBroker } from "../testing/broker";
import { recordingLogger } from "../testing/log";
import { malformedBatch } from "../testing/messages";
import { directProducer } from "../topics/transactions/testing/batches";
import { appendAsLeader } from "../topics/writes/publish";
import { holdIn, NEW_STATE, toRuns } from "./state/stored-state";
import { batchOf, consume, declare, numbered, registerKinds, WAIT } from "./testing/queues";

async function open(request = {}, options = {}) {
  const broker = await openTestBroker(options);
  registerKinds(broker);
  const topic = await broker.topics.create({ name: "jobs", ...request });
  const write = (index, batch) => appendAsLeader(broker.topics.partition(topic, index), batch, "kafka");
  return { broker, topic, write };
}

test.each([
  [undefined, ["new"]],
  ["first", ["0", "1", "2", "new"]],
  ["last", ["2", "new"]],
  [{ offset: 1 }, ["1", "2", "new"]],
  [{ timestamp: 9e14 }, ["new"]],
])("a queue on a topic that exists starts at %o", async (start, texts) => {
  const { broker, write } = await open();
  await write(0, batchOf(numbered(3)));
  const queue = await declare(broker, { start });
  await write(0, batchOf(["new"]));
  expect(await (await consume(broker, queue)).whenReceived(texts.length)).toEqual(texts);
});

test("it reads every partition, later ones and compressed batches too, and leaves the topic as it is", async () => {
  const { broker, topic, write } = await open({ partitions: 2 });
  const queue = await declare(broker);
  const receiver = await consume(broker, queue, { acksAtOnce: true });
  await broker.topics.change(topic, { partitions: 3 });
  for (const index of [0, 1, 2]) {
    const record = { key: null, value: Buffer.from(`${index}`), headers: [], timestamp: Date.now() };
    await write(index, buildBatch([record], { compression: "gzip" }));
  }
  expect((await receiver.whenReceived(3)).toSorted()).toEqual(numbered(3));
  await broker.queues.purge(queue);
  await broker.queues.delete(queue);
  await broker.runUpkeep();
  expect(broker.topics.partition(broker.topics.find("jobs"), 0).startOffset).toBe(0);
});

test("retention waits for the queue", async () => {
  const { broker, topic, write } = await open({ settings: { retentionMs: 0 } });
  const queue = await declare(broker);
  for (const text of numbered(3)) await write(0, batchOf([text]));
  const receiver = await consume(broker, queue);
  await receiver.whenReceived(3);
  receiver.settle("ack", "0", "2");
  const partition = broker.topics.partition(topic, 0);
  await vi.waitFor(() => expect(partition.startOffset).toBe(1), WAIT);
  receiver.settle("ack", "1");
  await vi.waitFor(() => expect(partition.startOffset).toBe(3), WAIT);
});

test.each([{}, { maxLength: 10 }])("with %o it steps over what an operator has deleted", async (rules) => {
  const { broker, topic, write } = await open();
  const queue = await declare(broker, { rules });
  for (const text of numbered(5)) await write(0, batchOf([text]));
  const first = await consume(broker, queue, { prefetch: 1 });
  await first.whenReceived(1);
  await first.consumer.close();
  await broker.topics.partition(topic, 0).deleteBefore(3);
  expect(await (await consume(broker, queue)).whenReceived(2)).toEqual(["3", "4"]);
  expect(await broker.queues.status(queue)).toMatchObject({ ready: 0, unacked: 2 });
});

test.each([{}, { maxPriority: 1 }])("with %o it steps over a malformed compressed batch", async (rules) => {
  const logger = recordingLogger();
  const { broker, write } = await open({}, { logger });
  const queue = await declare(broker, { rules });
  for (const batch of [batchOf(["a"]), malformedBatch(), malformedBatch(), batchOf(["b"])])
    await write(0, batch);
  const receiver = await consume(broker, queue, { acksAtOnce: true });
  expect(await receiver.whenReceived(2)).toEqual(["a", "b"]);
  expect(await broker.queues.status(queue)).toMatchObject({ ready: 0, unacked: 0, problem: undefined });
  expect(logger.lines).toEqual([1, 2].map((offset) => expect.stringContaining(`"baseOffset":${offset},`)));
});

test("it stops before a sound batch that is too large to open, and says so", async () => {
  const logger = recordingLogger();
  const { broker, write } = await open({}, { logger });
  const queue = await declare(broker);
  const record = { key: null, value: Buffer.alloc(MAX_DECOMPRESSED_BYTES), headers: [], timestamp: 1 };
  for (const batch of [batchOf(["a"]), buildBatch([record], { compression: "zstd" }), batchOf(["b"])])
    await write(0, batch);
  const receiver = await consume(broker, queue, { acksAtOnce: true });
  await vi.waitUntil(() => logger.lines.length > 0, WAIT);
  expect(await broker.queues.status(queue)).toMatchObject({
    ready: 2,
    problem: expect.stringContaining("offset 1"),
  });
  expect(logger.lines).toEqual([expect.stringContaining("offset 1")]);
  await broker.queues.purge(queue);
  await write(0, batchOf(["c"]));
  expect(await receiver.whenReceived(2)).toEqual(["a", "c"]);
});

test("it can start at a time that falls in a malformed batch", async () => {
  const { broker, write } = await open();
  for (const batch of [malformedBatch(), batchOf(["a"])]) await write(0, batch);
  const queue = await declare(broker, { start: { timestamp: 0 } });
  expect(await (await consume(broker, queue)).whenReceived(1)).toEqual(["a"]);
});

test("its count leaves out markers and aborted records, from the topic's first transaction on", async () => {
  const { broker, topic, write } = await open();
  const queue = await declare(broker);
  await write(0, batchOf(["a", "b"]));
  await (await consume(broker, queue, { prefetch: 1 })).whenReceived(1);
  const producer = directProducer(() => broker.topics.partition(topic, 0), 1);
  for (const commits of [true, false, true]) {
    await producer.send({ value: `${commits}` }, { value: `${commits}` });
    await producer.end(commits);
  }
  expect(await broker.queues.status(queue)).toMatchObject({ ready: 5, unacked: 1 });
  const receiver = await consume(broker, queue, { prefetch: 2 });
  expect(await receiver.whenReceived(2)).toEqual(["b", "true"]);
  expect(await broker.queues.purge(queue)).toBe(3);
  await producer.send({ value: "false" });
  await producer.end(false);
  await receiver.consumer.cancel();
  expect(await broker.queues.status(queue)).toMatchObject({ ready: 0, unacked: 3 });
});

test("its count leaves out what compaction has removed", async () => {
  const { broker, write } = await open({ settings: { cleanupPolicy: "compact", maxCompactionLagMs: 1 } });
  const keyed = (key) => ({ key: Buffer.from(key), value: Buffer.from(key), headers: [], timestamp: 1 });
  for (const keys of ["ab", "bc", "cb", "b"]) await write(0, buildBatch([...keys].map(keyed)));
  await vi.waitFor(async () => {
    await broker.runUpkeep();
    const queue = await declare(broker, { start: "first" });
    expect(await broker.queues.delete(queue)).toBe(3);
  }, WAIT);
});

test("it goes with its topic", async () => {
  const { broker, topic } = await open();
  const receiver = await consume(broker, await declare(broker));
  await broker.topics.delete(topic);
  await vi.waitFor(() => expect(receiver.ended?.code).toBe("QUEUE_NOT_FOUND"), WAIT);
});

test("a hold spares what lies between the unsettled messages of all priorities", () => {
  const lane = (next, ...offsets) => ({
    next,
    runs: toRuns(offsets.map((offset) => ({ offset, returns: 0 }))),
  });
  const state = {
    ...NEW_STATE,
    partitions: [{ doubtfulBelow: 0, lanes: [lane(50, 3, 4, 20), lane(90, 5, 70)] }],
  };
  expect(holdIn(state, { starts: [] }, 0)).toEqual({
    offset: 3,
    spare: [
      [6, 20],
      [21, 50],
    ],
  });
  expect(holdIn(state, { starts: [0, 7] }, 1)).toEqual({ offset: 7 });
});
