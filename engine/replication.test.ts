import { rmSync, truncateSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { detachDataDir } from "./detach";
import { ENGINE_NAMES } from "./storage/types";
import { openTestCluster } from "./testing/cluster";
import { startEtcd, type TestEtcd } from "./testing/etcd";
import { flipByte, locate } from "./testing/folders";
import { appendBatch, batchOf, consume, copyOn, partitionOf, send, valuesOf } from "./testing/messages";
import { verifyDataDir } from "./verify";

let etcd: TestEtcd;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

const WAIT = { timeout: 30_000, interval: 20 };
const open = (options = {}) => openTestCluster({ etcd, ...options });
const lead = async (cluster, name) => (await cluster.leaderOf(name)).partition;
const leaderId = async (cluster, name) => (await cluster.leaderOf(name)).broker.nodeId;
const followerIds = async (cluster, name) => {
  const { leader, replicas } = (await lead(cluster, name)).replicaState;
  return replicas.filter((node) => node !== leader);
};

async function expectSameEverywhere(cluster, name, values) {
  await cluster.whenWhole();
  const messages = await consume(await lead(cluster, name));
  expect(messages.map(({ value }) => value)).toEqual(values);
  for (const nodeId of (await lead(cluster, name)).replicaState.isr) {
    await vi.waitFor(async () => expect(await copyOn(cluster.node(nodeId), name)).toEqual(messages), WAIT);
  }
}

test("a deletion of records is acknowledged only when every follower has made it", async () => {
  const cluster = await open();
  await cluster.node(1).topics.create({ name: "t", storage: "segment" });
  const partition = await lead(cluster, "t");
  await cluster.whenWhole();
  await send(partition, "a", "b");
  const copies = (await followerIds(cluster, "t")).map((nodeId) => partitionOf(cluster.node(nodeId), "t"));
  for (const { host, id } of copies) void host.upkeep.run(id, () => sleep(300));
  await partition.deleteBefore(2);
  expect(copies.map(({ startOffset }) => startOffset)).toEqual([2, 2]);
});

describe.each(ENGINE_NAMES)("a replicated %s topic", (storage) => {
  test("keeps all through the loss of each node in turn, and of a data folder", async () => {
    const cluster = await open();
    await cluster.node(2).topics.create({ name: "t", storage });
    const values = [];
    const write = async () => {
      values.push(`v${values.length}`);
      await send(await lead(cluster, "t"), values.at(-1));
    };
    for (const nodeId of [1, 2, 3]) {
      await write();
      await (nodeId === 2 ? cluster.wipe(nodeId) : cluster.stop(nodeId));
      await write();
      await cluster.start(nodeId);
      await expectSameEverywhere(cluster, "t", values);
    }
  });

  test("cuts off what a leader took and could not commit", async () => {
    const cluster = await open();
    await cluster.node(1).topics.create({ name: "t", storage });
    const { broker, partition } = await cluster.leaderOf("t");
    await send(partition, "kept");
    // The followers never get this one.
    partition.host.groups.leaderOf(partition.groupId).feeds = [];
    const lost = send(partition, "lost", "lost too").catch((error) => error.code);
    await partition.progress.sync();
    expect(await valuesOf(partition)).toEqual(["kept"]);
    await cluster.stop(broker.nodeId);
    expect(await lost).toBe("NOT_LEADER");
    await send(await lead(cluster, "t"), "new");
    await cluster.start(broker.nodeId);
    await expectSameEverywhere(cluster, "t", ["kept", "new"]);
  });

  test("answers a retry after a failover with the first offset", async () => {
    const cluster = await open();
    await cluster.node(1).topics.create({ name: "t", storage });
    const batch = (baseSequence) =>
      batchOf([`v${baseSequence}`], { producerId: 7, producerEpoch: 0, baseSequence });
    for (const sequence of [0, 1]) await appendBatch(await lead(cluster, "t"), batch(sequence));
    await cluster.stop(await leaderId(cluster, "t"));
    const partition = await lead(cluster, "t");
    expect([await appendBatch(partition, batch(1)), await appendBatch(partition, batch(2))]).toEqual([1, 2]);
    expect(await valuesOf(partition)).toEqual(["v0", "v1", "v2"]);
  });

  test("takes another replica count, and the nodes that no longer hold it free it", async () => {
    const cluster = await open();
    const topic = await cluster.node(1).topics.create({ name: "t", storage });
    await send(await lead(cluster, "t"), "a");
    for (const replicas of [1, 2]) {
      await cluster.node(1).topics.change(topic, { settings: { replicas } });
      await vi.waitFor(
        async () => expect((await lead(cluster, "t")).replicaState.isr).toHaveLength(replicas),
        WAIT,
      );
      await expectSameEverywhere(cluster, "t", ["a"]);
      const holding = () => cluster.brokers.filter((broker) => partitionOf(broker, "t").endOffset > 0);
      await vi.waitFor(() => expect(holding()).toHaveLength(replicas), WAIT);
    }
  });
});

test("a producer's second batch does not overtake a first that went astray", async () => {
  const cluster = await open({ size: 1 });
  await cluster.node(1).topics.create({ name: "t" });
  const partition = await lead(cluster, "t");
  const answers = [];
  for (const [producerId, baseSequence] of [
    [7, 1],
    [7, 2],
    [7, 0],
    [7, 1],
    [8, 50],
    [8, 51],
    [8, 50],
  ]) {
    const batch = batchOf(["v"], { producerId, producerEpoch: 0, baseSequence });
    answers.push(await appendBatch(partition, batch).catch((error) => error.code));
  }
  const again = "NOT_ENOUGH_REPLICAS";
  // The second producer was only forgotten, and goes on after one retry.
  expect(answers).toEqual([again, again, 0, 1, again, again, 2]);
});

test("a single node's folder founds a cluster, and its topics outlive it", async () => {
  const cluster = await open({ size: 0 });
  const alone = await cluster.start(1, { cluster: undefined });
  for (const storage of ENGINE_NAMES) {
    await alone.topics.create({ name: storage, storage });
    await send(partitionOf(alone, storage), "old");
  }
  await cluster.restart(1);
  await cluster.add();
  await cluster.add();
  await cluster.whenWhole();
  await cluster.wipe(1);
  for (const storage of ["kv", "segment"])
    expect(await valuesOf(await lead(cluster, storage))).toEqual(["old"]);
  expect(await send(await lead(cluster, "memory"), "new")).toBeGreaterThan(0);
});

test("every span of a switched topic, the closed memory one too, survives a rolling restart", async () => {
  const cluster = await open();
  await cluster.node(1).topics.create({ name: "t", storage: "memory" });
  const values = [];
  for (const storage of ["kv", "memory", "segment", "memory"]) {
    values.push(`before ${values.length}`);
    await send(await lead(cluster, "t"), values.at(-1));
    const { topics } = cluster.node(3);
    await topics.change(topics.find("t"), { storage });
  }
  for (const nodeId of [1, 2, 3]) {
    await cluster.stop(nodeId, { handOver: true });
    await cluster.start(nodeId);
    await expectSameEverywhere(cluster, "t", values);
  }
  const { spans } = await lead(cluster, "t");
  expect(spans.map(({ engine }) => engine)).toEqual(["memory", "kv", "memory", "segment", "memory"]);
});

test("a cold start keeps what was on disk, and uses no memory offset again", async () => {
  const cluster = await open();
  for (const storage of ENGINE_NAMES) {
    await cluster.node(1).topics.create({ name: storage, storage });
    await send(await lead(cluster, storage), "a", "b");
  }
  for (const nodeId of [1, 2, 3]) await cluster.stop(nodeId);
  await Promise.all([1, 2, 3].map((nodeId) => cluster.start(nodeId)));
  for (const storage of ["kv", "segment"]) await expectSameEverywhere(cluster, storage, ["a", "b"]);
  expect(await send(await lead(cluster, "memory"), "c")).toBeGreaterThanOrEqual(2);
  await expectSameEverywhere(cluster, "memory", ["c"]);
});

test("with one of three replicas left, writes are refused and what is committed is still read", async () => {
  const cluster = await open();
  await cluster.node(1).topics.create({ name: "t" });
  await cluster.node(1).topics.create({ name: "lax", storage: "kv", settings: { minInSyncReplicas: 1 } });
  await cluster.node(1).topics.create({ name: "strict", storage: "kv", settings: { minInSyncReplicas: 3 } });
  await send(await lead(cluster, "t"), "a");
  const refusal = (name) =>
    vi.waitFor(async () => {
      const partition = await lead(cluster, name);
      expect(partition.replicaState.isr).toHaveLength(cluster.brokers.length);
      return send(partition, "b").catch((error) => error.code);
    }, WAIT);
  const [first, second] = await followerIds(cluster, "t");
  await cluster.stop(first);
  expect(await refusal("strict")).toBe("NOT_ENOUGH_REPLICAS");
  await cluster.stop(second);
  expect([await refusal("t"), await refusal("lax")]).toEqual(["NOT_ENOUGH_REPLICAS", 0]);
  expect(await valuesOf(await lead(cluster, "t"))).toEqual(["a"]);
});

test("a node that was away learns of deleted records, deleted topics and tombstones", async () => {
  let skippedMs = 0;
  const cluster = await open({ broker: { now: () => Date.now() + skippedMs } });
  const { topics } = cluster.node(1);
  const settings = { cleanupPolicy: "compact", tombstoneRetentionMs: 0 };
  await topics.create({ name: "compacted", storage: "kv", settings });
  for (const name of ["cut", "again"]) await topics.create({ name });
  await send(await lead(cluster, "compacted"), { key: "gone", value: "1" }, { key: "stays", value: "2" });
  await send(await lead(cluster, "again"), "first life");
  await cluster.stop(3);

  await send(await lead(cluster, "cut"), "a", "b", "c");
  await (await lead(cluster, "cut")).deleteBefore(2);
  await topics.delete(topics.find("again"));
  await topics.create({ name: "again" });
  await send(await lead(cluster, "again"), "second life");
  await send(await lead(cluster, "compacted"), { key: "gone", value: null });
  await cluster.start(3);
  await expectSameEverywhere(cluster, "cut", ["c"]);
  await expectSameEverywhere(cluster, "again", ["second life"]);
  const compacted = async (broker) => (await copyOn(broker, "compacted")).map(({ value }) => value);
  await vi.waitFor(async () => {
    skippedMs += 10_000;
    for (const broker of cluster.brokers) await broker.runUpkeep();
    expect(await Promise.all(cluster.brokers.map(compacted))).toEqual([["2"], ["2"], ["2"]]);
  }, WAIT);
});

test("a tombstone in memory takes effect on disk though its sender reuses the batch before the commit", async () => {
  const cluster = await open({ size: 2 });
  const { topics } = cluster.node(1);
  await topics.create({ name: "t", storage: "segment", settings: { cleanupPolicy: "compact" } });
  await send(await lead(cluster, "t"), { key: "deleted", value: "old" });
  await topics.change(topics.find("t"), { storage: "memory" });
  await cluster.whenWhole();
  const partition = await lead(cluster, "t");
  await vi.waitFor(() => expect(partition.topic.storage.engine).toBe("memory"), WAIT);
  // The first write to `memory` waits, and is copied for that.
  await send(partition, { key: "kept", value: "new" });
  const batch = batchOf([{ key: "deleted", value: null }]);
  const appended = appendBatch(partition, batch);
  batchOf([{ key: "another", value: "" }]).copy(batch);
  await appended;
  expect(await valuesOf(partition)).toEqual(["new", null]);
});

test("a node that was away catches up with a catalog in which all that it held was compacted away", async () => {
  let skippedMs = 0;
  const cluster = await open({ broker: { now: () => Date.now() + skippedMs } });
  await cluster.node(1).topics.create({ name: "t" });
  // With the catalog's leader gone, the changes below have a later epoch.
  const { nodeId } = (await cluster.leaderOf("catalog", 0, "internal")).broker;
  await cluster.stop(nodeId);
  const { topics } = (await cluster.leaderOf("catalog", 0, "internal")).broker;
  for (const retentionMs of [1e9, 2e9]) await topics.change(topics.find("t"), { settings: { retentionMs } });
  skippedMs = 60_000;
  for (const broker of cluster.brokers) await broker.runUpkeep();
  await cluster.start(nodeId);
  await cluster.whenWhole();
  expect(cluster.node(nodeId).topics.find("t").settings.retentionMs).toBe(2e9);
});

describe.each(["kv", "segment"])("damage on %s", (storage) => {
  const harms = {
    "a flipped bit": ({ path, position }) => flipByte(path, position),
    "a file cut short": ({ path, position }) => truncateSync(path, position),
    "a missing file": ({ path }) => rmSync(path),
  };

  test.each(Object.keys(harms))(
    "%s is repaired from the leader, and harms no other replica",
    async (harm) => {
      const cluster = await open();
      await cluster.node(1).topics.create({ name: "t", storage });
      const values = ["first", "the damaged one", "last"];
      for (const value of values) await send(await lead(cluster, "t"), value);
      const { broker } = await cluster.leaderOf("t");
      for (const nodeId of [1, 2, 3]) await cluster.stop(nodeId);
      harms[harm](locate(broker.dataDir, "the damaged one"));
      await Promise.all([1, 2, 3].map((nodeId) => cluster.start(nodeId)));

      const damaged = cluster.node(broker.nodeId);
      await vi.waitFor(async () => {
        expect((await copyOn(damaged, "t")).map(({ value }) => value)).toEqual(values);
        expect(damaged.storageStatus().damage).toEqual([]);
      }, WAIT);
      await expectSameEverywhere(cluster, "t", values);
      await cluster.stop(broker.nodeId);
      expect((await verifyDataDir({ dataDir: broker.dataDir, onProgress() {} })).problems).toEqual([]);
    },
  );
});

test("a node that cannot copy the catalog is in sync in no group, however empty", async () => {
  const cluster = await open({ size: 2 });
  await cluster.node(1).topics.create({ name: "before" });
  const full = await cluster.add({ minFreeDiskBytes: Number.MAX_SAFE_INTEGER });
  const groups = () => [...cluster.node(1).cluster.groups()];
  const isAsking = ({ id, leader }) =>
    cluster
      .node(leader)
      .cluster.lagsOf(id)
      .some((lag) => lag.nodeId === 3 && lag.connected);
  await vi.waitFor(
    () =>
      expect(
        groups()
          .filter(({ id }) => id > 1)
          .every(isAsking),
      ).toBe(true),
    WAIT,
  );
  await cluster.node(1).topics.create({ name: "after" });
  const { leader } = partitionOf(cluster.node(1), "after").replicaState;
  await send(partitionOf(cluster.node(leader), "after"), "a");
  expect(groups().filter(({ isr }) => isr.includes(full.nodeId))).toEqual([]);
});

test.each(ENGINE_NAMES)(
  "a %s replica that steps over compacted offsets starts where the others do",
  async (storage) => {
    let skippedMs = 0;
    const cluster = await open({ broker: { now: () => Date.now() + skippedMs } });
    await cluster.node(1).topics.create({ name: "t", storage, settings: { cleanupPolicy: "compact" } });
    for (const value of ["1", "2"]) await send(await lead(cluster, "t"), { key: "k", value });
    const away = await leaderId(cluster, "t");
    await cluster.stop(away);
    for (const value of ["3", "4"]) await send(await lead(cluster, "t"), { key: "k", value });
    skippedMs = 60_000;
    await (await cluster.leaderOf("t")).broker.runUpkeep();
    await cluster.start(away);
    await cluster.whenWhole();
    await cluster.node(away).runUpkeep();
    expect(await copyOn(cluster.node(away), "t")).toEqual([{ offset: 3, key: "k", value: "4" }]);
    expect(partitionOf(cluster.node(away), "t").startOffset).toBe(0);

    await (await lead(cluster, "t")).deleteBefore(1);
    await vi.waitFor(() => expect(partitionOf(cluster.node(away), "t").startOffset).toBe(1), WAIT);
  },
);

test("a folder that is detached from its cluster founds a new one, with all that it held", async () => {
  const old = await open();
  await old.node(1).topics.create({ name: "t" });
  for (const nodeId of [1, 3]) {
    await send(await lead(old, "t"), `before ${nodeId} restarted`);
    await old.restart(nodeId);
    await old.whenWhole();
  }
  const { dataDir } = old.node(2);
  const producerId = await old.node(3).allocateProducerId();
  await expect(detachDataDir(dataDir)).rejects.toThrow("in use");
  for (const nodeId of [1, 2, 3]) await old.stop(nodeId);
  expect(await detachDataDir(dataDir)).toBe(2);
  await expect(detachDataDir(dataDir)).rejects.toThrow("belongs to no cluster");

  const fresh = await open({ size: 0 });
  await fresh.start(2, { dataDir });
  for (const nodeId of [1, 3]) await fresh.start(nodeId);
  await fresh.whenWhole();
  await send(await lead(fresh, "t"), "after");
  await expectSameEverywhere(fresh, "t", ["before 1 restarted", "before 3 restarted", "after"]);
  expect(await fresh.node(2).allocateProducerId()).toBeGreaterThan(producerId);
});
