/** Faults of one node's own storage, and leftovers in etcd, as the rest of a cluster meets them. */
import { cpSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { newGroup } from "./cluster/group-state";
import { realDisk } from "./storage/files/disk";
import { temporaryFolder } from "./testing/broker";
import { openTestCluster } from "./testing/cluster";
import { startEtcd, type TestEtcd } from "./testing/etcd";
import { copyOn, partitionOf, send } from "./testing/messages";

let etcd: TestEtcd;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

const WAIT = { timeout: 20_000, interval: 20 };
const DAY_MS = 24 * 60 * 60 * 1000;
const lead = async (cluster, name) => (await cluster.leaderOf(name)).partition;
const catalogLeader = async (cluster) => (await cluster.leaderOf("catalog", 0, "internal")).broker;

/** After `failSyncsIn(folder)`, the syncs of the files in it fail. */
async function openWithFailingDisks() {
  const paths = new Map();
  let failing: string | undefined;
  const noting = (open) => (path) => {
    const fd = open(path);
    paths.set(fd, path);
    return fd;
  };
  const disk = {
    ...realDisk,
    create: noting(realDisk.create),
    open: noting(realDisk.open),
    sync: (fd) =>
      failing && paths.get(fd).startsWith(failing) ? Promise.reject(new Error("EIO")) : realDisk.sync(fd),
  };
  const cluster = await openTestCluster({ etcd, maxLagMs: 1_000, broker: { disk } });
  return { cluster, failSyncsIn: (folder) => (failing = folder) };
}

test("a leader whose shared log has failed hands over the groups that had no write in flight too", async () => {
  const { cluster, failSyncsIn } = await openWithFailingDisks();
  const topic = await cluster.node(1).topics.create({ name: "t", storage: "kv", partitions: 12 });
  await cluster.whenWhole();
  const { broker, partition: first } = await cluster.leaderOf("t");
  const second = Array.from({ length: topic.partitionCount }, (_, at) => partitionOf(broker, "t", at)).find(
    ({ index, role }) => index > 0 && role === "leader",
  );
  failSyncsIn(`${broker.dataDir}/kv/`);
  for (const partition of [first, second])
    await expect(send(partition, "a")).rejects.toMatchObject({ code: "STORAGE_FAILED" });
  await vi.waitFor(async () => send((await cluster.leaderOf("t", second.index)).partition, "b"), WAIT);
});

test("topics can still be changed after the catalog's leader has lost its own catalog", async () => {
  const { cluster, failSyncsIn } = await openWithFailingDisks();
  const failed = await catalogLeader(cluster);
  const { topics } = cluster.brokers.find((broker) => broker !== failed);
  failSyncsIn(`${failed.dataDir}/catalog/`);
  await topics.create({ name: "first", storage: "kv" });
  await topics.create({ name: "second", storage: "kv" });
  expect(await catalogLeader(cluster)).not.toBe(failed);
});

test("a group that is left of a failed attempt to add a partition has no claim on the later one", async () => {
  const cluster = await openTestCluster({ etcd });
  const topic = await cluster.node(1).topics.create({ name: "t", storage: "segment" });
  const partition = await lead(cluster, "t");
  await send(partition, "a");
  const id = topic.id + 1_000;
  const fields = { id, replicas: [1], wanted: 1, leaderEpoch: 0, partition: { topicId: topic.id, index: 0 } };
  const state = newGroup(fields, (node) => cluster.node(node).cluster.nodes.get(node).presence.incarnation);
  await partition.host.coordinator.writeGroup({ id, version: 0, state });
  await vi.waitUntil(() => cluster.brokers.every((broker) => !broker.cluster.stateOf(id)), WAIT);
  for (const broker of cluster.brokers) expect(await copyOn(broker, "t")).toHaveLength(1);
});

test("followers close their segment files at the topic's segmentMs too", async () => {
  let skippedMs = 0;
  const cluster = await openTestCluster({ etcd, broker: { now: () => Date.now() + skippedMs } });
  await cluster.node(1).topics.create({ name: "t", storage: "segment", settings: { segmentMs: 60_000 } });
  await send(await lead(cluster, "t"), "a");
  skippedMs = 100_000;
  await send(await lead(cluster, "t"), "b");
  for (const broker of cluster.brokers)
    expect(await partitionOf(broker, "t").spans[0].log.segments(0, 10)).toHaveLength(2);
});

test("a restored backup keeps no key and no topic whose tombstone has gone since", async () => {
  let skippedMs = 0;
  const cluster = await openTestCluster({ etcd, broker: { now: () => Date.now() + skippedMs } });
  const { topics } = cluster.node(1);
  await topics.create({ name: "compacted", settings: { cleanupPolicy: "compact" } });
  for (const name of ["gone", "again", "stays"])
    await topics.create({ name, storage: "kv", settings: { retentionMs: -1 } });
  await send(await lead(cluster, "compacted"), { key: "gone", value: "1" }, { key: "stays", value: "2" });
  await send(await lead(cluster, "stays"), "a");
  const backup = temporaryFolder();
  const { dataDir } = cluster.node(3);
  await cluster.stop(3);
  cpSync(dataDir, backup, { recursive: true });
  await cluster.start(3);
  await cluster.whenWhole();

  await send(await lead(cluster, "compacted"), { key: "gone", value: null });
  for (const name of ["gone", "again"]) await topics.delete(topics.find(name));
  const again = await topics.create({ name: "again", storage: "kv" });
  await vi.waitFor(async () => {
    skippedMs += DAY_MS;
    for (const broker of cluster.brokers) {
      await broker.runUpkeep();
      expect(await copyOn(broker, "compacted")).toHaveLength(1);
    }
  }, WAIT);

  const restored = await cluster.restart(3, { dataDir: backup });
  await cluster.whenWhole();
  expect(await copyOn(restored, "compacted")).toEqual([{ offset: 1, key: "stays", value: "2" }]);
  expect(Array.from(restored.topics.all(), ({ name }) => name)).toEqual(["again", "compacted", "stays"]);
  expect(restored.topics.find("again").id).toBe(again.id);
  expect(await copyOn(restored, "stays")).toHaveLength(1);
});

test("a replica that restarts between its leader's compaction and its own keeps no deleted value", async () => {
  const skippedMs = { 1: 0, 2: 0, 3: 0 };
  const cluster = await openTestCluster({
    etcd,
    broker: (id) => ({ now: () => Date.now() + skippedMs[id] }),
  });
  const settings = { cleanupPolicy: "compact", tombstoneRetentionMs: 0 };
  await cluster.node(1).topics.create({ name: "t", settings });
  const { broker, partition } = await cluster.leaderOf("t");
  await send(partition, { key: "gone", value: "1" });
  await send(partition, { key: "stays", value: "2" });
  await send(partition, { key: "gone", value: null });
  skippedMs[broker.nodeId] = 60_000;
  await broker.runUpkeep();
  await cluster.restart((broker.nodeId % 3) + 1);
  await cluster.whenWhole();
  await vi.waitFor(async () => {
    for (const each of cluster.brokers) {
      skippedMs[each.nodeId] += 60_000;
      await each.runUpkeep();
    }
    for (const each of cluster.brokers)
      expect(await copyOn(each, "t")).toEqual([{ offset: 1, key: "stays", value: "2" }]);
  }, WAIT);
});
