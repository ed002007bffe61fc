import { describe, expect, test, vi } from "vitest";
import { ENGINE_NAMES } from "../../storage/types";
import { openTestBroker, restart } from "../../testing/broker";
import { openTestCluster } from "../../testing/cluster";
import { appendBatch, batchOf, consume, partitionOf, send } from "../../testing/messages";
import { directProducer, stableValues, transactionalBatch } from "./testing/batches";

const HOUR_MS = 60 * 60 * 1000;
const REFUSED = { code: "INVALID_TRANSACTION_STATE" };

async function setUp(storage, settings = {}) {
  let time = Date.now();
  const traffic = { onCommitted: vi.fn(), onTopicDeleted() {} };
  const options = { now: () => time, traffic };
  let broker = await openTestBroker(options);
  await broker.topics.create({ name: "t", storage, settings });
  const partition = () => partitionOf(broker, "t");
  return {
    partition,
    traffic,
    a: directProducer(partition, 1),
    b: directProducer(partition, 2),
    values: () => stableValues(partition()),
    aborted: () => partition().host.catalog.state.transactions.of(partition().id).aborted,
    switchTo: (engine) => broker.topics.change(broker.topics.find("t"), { storage: engine }),
    async restart() {
      broker = await restart(broker, options);
    },
    async pass(ms) {
      time += ms;
      await broker.runUpkeep();
    },
  };
}

describe.each(ENGINE_NAMES)("on %s", (engine) => {
  test("readers stop at the oldest open transaction, and skip aborted ones and markers", async () => {
    const { partition, a, b, values, traffic } = await setUp(engine);
    await send(partition(), "plain");
    expect(partition().hasTransactions).toBe(false);
    await a.send("a1");
    await b.send("b1");
    await b.end(true);
    await send(partition(), "later");
    expect([partition().lastStableOffset, await values()]).toEqual([1, ["plain"]]);
    await a.end(false);
    await a.send("a2");
    expect(await values()).toEqual(["plain", "b1", "later"]);
    await a.end(true);
    expect([partition().lastStableOffset, await values()]).toEqual([8, ["plain", "b1", "later", "a2"]]);
    expect(traffic.onCommitted).toHaveBeenCalledTimes(5);
  });

  test("compaction stops at an open transaction, and an aborted record neither supersedes nor stays", async () => {
    const settings = { cleanupPolicy: "compact", tombstoneRetentionMs: HOUR_MS };
    const { partition, a, b, values, pass, aborted } = await setUp(engine, settings);
    const offsets = async () => (await consume(partition())).map(({ offset }) => offset);
    await a.send({ key: "k", value: "old" });
    await a.end(true);
    await a.send({ key: "k", value: null }, { key: "other", value: "aborted" });
    await a.end(false);
    await b.send({ key: "k", value: "new" });
    await pass(10_000);
    expect([await values(), await offsets()]).toEqual([["old"], [0, 1, 4, 5]]);
    await b.end(true);
    await pass(2 * HOUR_MS);
    // The first marker has outlasted its retention, but its record goes only in this pass.
    expect([await values(), await offsets()]).toEqual([["new"], [1, 5, 6]]);
    await pass(10_000);
    expect([await values(), await offsets()]).toEqual([["new"], [5, 6]]);
    expect(aborted().first).toBe(aborted().end);
  });

  test("retention takes aborted ranges along, and an open transaction holds readers only while it has records", async () => {
    const { partition, a, b, values, pass, aborted } = await setUp(engine, { retentionMs: HOUR_MS });
    for (let count = 0; count < 300; count++) await Promise.all([a.send("x"), a.end(false)]);
    await a.send("a1");
    await b.send("b1");
    await pass(HOUR_MS / 2);
    // A background snapshot in the middle of the loop puts off the next.
    await partition().host.producers.snapshotNow(partition());
    expect(aborted().end - aborted().first).toBe(300);
    await a.send("a2");
    await send(partition(), "plain");
    await pass(HOUR_MS / 2 + 10_000);
    expect([partition().startOffset, partition().lastStableOffset]).toEqual([602, 602]);
    expect(aborted().end - aborted().first).toBe(0);
    await a.end(false);
    expect(await values()).toEqual(["plain"]);
  });
});

test.each(["kv", "segment"])(
  "open and aborted transactions outlast restarts on %s, from a snapshot or without",
  async (engine) => {
    const { partition, a, b, values, restart } = await setUp(engine);
    for (const aborts of [1, 300]) {
      await a.send("open");
      for (let count = 0; count < aborts; count++) await Promise.all([b.send("aborted"), b.end(false)]);
      const before = await values();
      await restart();
      const onPartitionChanged = vi.fn();
      partition().watch({ onPartitionChanged });
      expect(partition().lastStableOffset).toBeUndefined();
      expect(await values()).toEqual(before);
      expect(onPartitionChanged).toHaveBeenCalled();
      await a.end(true);
      expect(await values()).toEqual([...before, "open"]);
    }
  },
);

test("the last stable offset passes a marker only once that is committed, and a marker is always synced", async () => {
  const { partition, a } = await setUp("segment", { flush: "interval" });
  await a.send("a1");
  await send(partition(), "plain");
  const ending = a.end(true);
  await Promise.resolve();
  expect([partition().endOffset, partition().lastStableOffset]).toEqual([3, 0]);
  await ending;
  const { synced, appended } = partition().progress;
  expect([partition().lastStableOffset, synced]).toEqual([3, appended]);
});

test("a marker that comes again does not end the next transaction, even after a restart", async () => {
  const { partition, a, values, restart } = await setUp("kv");
  await a.send("first");
  await a.end(true);
  await a.send("second");
  await restart();
  await a.end(true, 1);
  expect([partition().endOffset, await values()]).toEqual([3, ["first"]]);
});

test("a marker that was lost with its memory span does not end the next transaction when it comes again", async () => {
  const { a, values, restart, switchTo } = await setUp("memory");
  await a.send("first");
  await a.end(true);
  await switchTo("kv");
  await a.send("second");
  await restart();
  await a.end(true, 1);
  await a.end(false);
  expect(await values()).toEqual([]);
});

test("nor does it where a follower of that time leads, after all replicas have lost the span", async () => {
  const cluster = await openTestCluster();
  await cluster.node(1).topics.create({ name: "t", storage: "memory" });
  await cluster.whenWhole();
  const partition = async () => (await cluster.leaderOf("t")).partition;
  const producer = directProducer(partition, 1);
  await producer.send("first");
  await producer.end(true);
  const { broker } = await cluster.leaderOf("t");
  await broker.topics.change(broker.topics.find("t"), { storage: "kv" });
  await producer.send("second");
  await Promise.all([1, 2, 3].map((nodeId) => cluster.stop(nodeId)));
  await cluster.wipe(broker.nodeId);
  await Promise.all([1, 2, 3].map((nodeId) => cluster.start(nodeId)));
  await cluster.whenWhole();
  await producer.end(true, 1);
  await producer.end(false);
  expect(await stableValues(await partition())).toEqual([]);
});

test("a write cannot open a transaction without its coordinator's word, or after its marker", async () => {
  const { partition, a } = await setUp("kv");
  const producer = { producerId: 1, producerEpoch: 0, baseSequence: 0 };
  await expect(appendBatch(partition(), transactionalBatch(["x"], producer))).rejects.toMatchObject(REFUSED);
  await a.end(false, 1);
  await expect(a.send("late")).rejects.toMatchObject(REFUSED);
  a.number = 2;
  await a.send("next");
  const outside = batchOf(["outside"], { ...producer, baseSequence: 1 });
  await expect(appendBatch(partition(), outside)).rejects.toMatchObject(REFUSED);
  await directProducer(partition, 1, 1).end(false, 2);
  await expect(a.send("fenced")).rejects.toMatchObject({ code: "STALE_PRODUCER_EPOCH" });
  expect(partition().lastStableOffset).toBe(partition().endOffset);
});

test("a transaction that lost its memory span holds no reader up, and cannot be joined", async () => {
  const { partition, a, b, values, restart, switchTo } = await setUp("kv");
  await send(partition(), "disk");
  await switchTo("memory");
  await a.send("lost");
  // Enough for a snapshot, which has the transaction open.
  for (let count = 0; count < 300; count++) await Promise.all([b.send("x"), b.end(true)]);
  await restart();
  await send(partition(), "after");
  expect(await values()).toEqual(["disk", "after"]);
  expect(partition().joinsTransaction(transactionalBatch(["x"], { producerId: 1, producerEpoch: 0 }))).toBe(
    false,
  );
});

test("a transaction that began on disk keeps its outcome, though its topic moved to memory", async () => {
  const { partition, a, b, values, restart, switchTo } = await setUp("segment");
  await a.send("committed");
  await b.send("aborted");
  await switchTo("memory");
  await a.send("volatile");
  await Promise.all([a.end(true), send(partition(), "volatile"), b.end(false)]);
  await restart();
  await send(partition(), "after");
  expect(await values()).toEqual(["committed", "after"]);
  expect(partition().spans.at(-1).engine).toBe("memory");
});

test("a replica that copies the log, after a restart or from nothing, knows what was aborted and what is open", async () => {
  const cluster = await openTestCluster();
  const leaderOf = async (name) => (await cluster.leaderOf(name)).partition;
  const producers = [];
  for (const name of ENGINE_NAMES) {
    await cluster.node(1).topics.create({ name, storage: name });
    const partition = await leaderOf(name);
    const early = directProducer(() => partition, 1);
    for (let count = 0; count < 300; count++)
      await Promise.all([early.send(`${count}`), early.end(count % 100 === 0)]);
    producers.push(directProducer(() => leaderOf(name), 2));
    await producers.at(-1).send("open");
  }
  for (const broker of cluster.brokers) await broker.runUpkeep();
  await cluster.wipe(2);
  await cluster.start(2);
  await cluster.whenWhole();
  await cluster.restart(3);
  await cluster.whenWhole();

  async function expectOn(nodeId, expected) {
    for (const name of ENGINE_NAMES) {
      const { id } = (await leaderOf(name)).replicaState;
      await cluster
        .node(1)
        .cluster.updateGroup(id, (state) =>
          state.leader === nodeId ? undefined : { ...state, handTo: nodeId },
        );
      await vi.waitFor(async () => expect((await cluster.leaderOf(name)).broker.nodeId).toBe(nodeId), 30_000);
      expect(await stableValues(await leaderOf(name)), name).toEqual(expected);
    }
  }
  await expectOn(2, ["0", "100", "200"]);
  await expectOn(3, ["0", "100", "200"]);
  for (const producer of producers) await producer.end(true);
  await expectOn(2, ["0", "100", "200", "open"]);
});
