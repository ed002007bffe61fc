import { describe, expect, test, vi } from "vitest";
import { BrokerError } from "../../common/errors";
import { batchesIn, leaderEpochOf } from "../../records/batch-header";
import { buildBatch } from "../../records/build-batch";
import { recordsOf } from "../../records/read-records";
import { openTestBroker, restart, type TestBroker } from "../../testing/broker";
import { openTestCluster } from "../../testing/cluster";
import { verifyDataDir } from "../../verify";
import type { LocalPartition } from "../local-partition";
import type { Partition, TopicRequest } from "../types";

const batchOf = (value: string) =>
  buildBatch([{ key: Buffer.from("k"), value: Buffer.from(value), headers: [], timestamp: 5 }]);

function partitionsOf({ topics }: TestBroker, name: string): Partition[] {
  const topic = topics.find(name) ?? topics.find(name, "hidden:test");
  if (!topic) throw new Error(`No topic ${name}`);
  return Array.from({ length: topic.partitionCount }, (_, at) => topics.partition(topic, at) as Partition);
}

async function create(broker: TestBroker, request: TopicRequest): Promise<Partition> {
  await broker.topics.create({ storage: "kv", ...request });
  return partitionsOf(broker, request.name)[0] as Partition;
}

/** Resolves with each partition's base offset or error code. */
function fanOut({ topics }: TestBroker, partitions: Partition[], batch: Buffer, onAnswer = () => {}) {
  return new Promise<(number | string)[]>((resolve) => {
    const answers: (number | string)[] = [];
    let left = partitions.length;
    const answer = (token: number, outcome: number | string) => {
      answers[token] = outcome;
      onAnswer();
      if (--left === 0) resolve(answers);
    };
    topics.appendToMany(partitions, batch, "kafka", {
      onAppended: answer,
      onAppendFailed: (token, { code }) => answer(token, code),
    });
  });
}

async function storedIn(partition: Partition) {
  const stored = [];
  for (const { log, startOffset } of partition.spans) {
    for (const batch of batchesIn(await log.read(startOffset, 1e7))) {
      for (const record of await recordsOf(batch)) stored.push({ ...record, epoch: leaderEpochOf(batch) });
    }
  }
  return stored;
}

const valuesOf = async (partition: Partition) => (await storedIn(partition)).map(({ value }) => `${value}`);
const kvBytes = (broker: TestBroker) => broker.storageStatus().usedBytes.kv;

describe("appendToMany", () => {
  test("gives each partition its own offset and answer, on every engine, and stores one copy on kv", async () => {
    const onCommitted = vi.fn();
    const broker = await openTestBroker({ traffic: { onCommitted, onTopicDeleted() {} } });
    const first = await create(broker, { name: "first" });
    const second = await create(broker, { name: "second" });
    const memory = await create(broker, { name: "memory", storage: "memory" });
    const segment = await create(broker, { name: "segment", storage: "segment" });
    const small = await create(broker, { name: "small", settings: { maxMessageBytes: 2_000 } });
    const gone = await create(broker, { name: "gone" });
    await broker.topics.delete(gone.topic);
    await fanOut(broker, [second], batchOf("before"));
    onCommitted.mockClear();

    const value = "v".repeat(100_000);
    const batch = batchOf(value);
    const answers = fanOut(broker, [first, small, second, memory, gone, segment], batch);
    batch.fill(0);
    expect(await answers).toEqual([0, "MESSAGE_TOO_LARGE", 1, 0, "TOPIC_NOT_FOUND", 0]);
    expect(kvBytes(broker)).toBeLessThan(110_000);
    for (const each of [first, second, memory, segment]) expect((await valuesOf(each)).at(-1)).toBe(value);
    const copies = Object.fromEntries(onCommitted.mock.calls.map((call) => [call[0].name, call[6]]));
    expect(copies).toEqual({ first: false, second: true, memory: true, segment: true });
  });

  test("stamps the append time only where the topic asks for it, and leaves the caller's batch alone", async () => {
    const broker = await openTestBroker();
    const plain = await create(broker, { name: "plain" });
    const stamped = await create(broker, { name: "stamped", settings: { timestampType: "append" } });
    const batch = batchOf("a");
    await fanOut(broker, [stamped, plain], batch);
    await fanOut(broker, [stamped], batch);
    expect(batch).toEqual(batchOf("a"));
    expect((await storedIn(plain)).map(({ timestamp }) => timestamp)).toEqual([5]);
    expect((await storedIn(stamped)).map(({ timestamp }) => timestamp > 1e12)).toEqual([true, true]);
  });

  test("comes before whatever its listener appends, and takes a partition that is named twice", async () => {
    const broker = await openTestBroker();
    const memory = await create(broker, { name: "memory", storage: "memory" });
    const later = await create(broker, { name: "later", storage: "memory" });
    const kv = await create(broker, { name: "kv" });
    await fanOut(broker, [memory, later], batchOf("warm"));
    let second: Promise<unknown> | undefined;
    let hasAnswer = false;
    const first = fanOut(broker, [memory, kv, later, kv], batchOf("first"), () => {
      if (hasAnswer) return;
      hasAnswer = true;
      second = fanOut(broker, [kv, later], batchOf("second"));
    });
    expect([await first, await second]).toEqual([
      [1, 0, 1, 1],
      [2, 2],
    ]);
    expect(await valuesOf(kv)).toEqual(["first", "first", "second"]);
  });

  test("serves thousands of partitions, also after a restart", async () => {
    let broker = await openTestBroker();
    const names = ["a", "b", "c"];
    for (const name of names) await create(broker, { name, partitions: 1_000 });
    const all = () => names.flatMap((name) => partitionsOf(broker, name));
    expect(new Set(await fanOut(broker, all(), batchOf("small")))).toEqual(new Set([0]));
    expect(new Set(await fanOut(broker, all(), batchOf("L".repeat(500_000))))).toEqual(new Set([1]));
    expect(kvBytes(broker)).toBeLessThan(900_000);
    await broker.close();
    expect(
      await verifyDataDir({ dataDir: broker.dataDir, rebuildIndexes: false, onProgress() {} }),
    ).toMatchObject({ problems: [] });
    broker = await restart(broker);
    expect(new Set(all().map(({ endOffset }) => endOffset))).toEqual(new Set([2]));
    for (const at of [0, 255, 256, 2_999]) {
      expect((await valuesOf(all()[at] as Partition)).map(({ length }) => length)).toEqual([5, 500_000]);
    }
  });

  test("crosses to each follower once, which stores it once, with each group's own epoch", async () => {
    const cluster = await openTestCluster();
    await create(cluster.node(1), { name: "wide", partitions: 24, settings: { replicas: 3 } });
    await cluster.whenWhole();
    // The groups that it led are now in a later epoch than the others.
    await cluster.stop(3, { handOver: true });
    await cluster.whenWhole();
    const leader = cluster.node(1);
    for (let index = 0; index < 24; index++) await cluster.leaderOf("wide", index);
    const led = partitionsOf(leader, "wide").filter(({ role }) => role === "leader");
    expect(new Set(led.map(({ replicaState }) => replicaState.leaderEpoch)).size).toBeGreaterThan(1);
    // Until this is committed, a follower may still be opening its sessions.
    await fanOut(leader, led, batchOf("first"));
    expect(new Set(await fanOut(leader, led, batchOf("v".repeat(200_000))))).toEqual(new Set([1]));

    for (const broker of cluster.brokers) {
      expect(kvBytes(broker)).toBeLessThan(300_000);
      for (const { index, replicaState } of led) {
        const copy = partitionsOf(broker, "wide")[index] as LocalPartition;
        const epochs = (await storedIn(copy)).map(({ epoch }) => epoch);
        expect(epochs).toEqual([replicaState.leaderEpoch, replicaState.leaderEpoch]);
      }
    }
  }, 90_000);
});

describe("the write gate", () => {
  test("holds a partition's appends in order, is asked again, and leaves other partitions alone", async () => {
    const broker = await openTestBroker();
    const gated = await create(broker, { name: "gated" });
    const free = await create(broker, { name: "free" });
    const hidden = await create(broker, { name: "hidden", namespace: "hidden:test" });
    const opens: (() => void)[] = [];
    const asked = new Set<string>();
    broker.topics.setWriteGate(({ topic }) => {
      asked.add(topic.name);
      if (topic.name !== "gated" || opens.length === 2) return undefined;
      return new Promise<void>((resolve) => opens.push(resolve));
    });
    const answers = [
      fanOut(broker, [gated, free, hidden], batchOf("1")),
      fanOut(broker, [gated], batchOf("2")),
    ];
    await fanOut(broker, [free], batchOf("3"));
    opens[0]?.();
    await expect.poll(() => opens).toHaveLength(2);
    expect(gated.endOffset).toBe(0);
    opens[1]?.();
    expect(await Promise.all(answers)).toEqual([[0, 0, 0], [1]]);
    expect([...asked]).toEqual(["gated", "free"]);
  });

  test("fails the appends that wait for it when it rejects", async () => {
    const broker = await openTestBroker();
    const gated = await create(broker, { name: "gated" });
    broker.topics.setWriteGate(() => Promise.reject(new BrokerError("QUEUE_FULL", "full")));
    expect(await fanOut(broker, [gated], batchOf("1"))).toEqual(["QUEUE_FULL"]);
    expect(gated.endOffset).toBe(0);
  });
});
