import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { detachDataDir } from "../detach";
import { openTestCluster, TestCluster } from "../testing/cluster";
import { startEtcd } from "../testing/etcd";
import { copyOn, send, valuesOf } from "../testing/messages";
import { openBucket } from "./bucket/open";
import { Faults } from "./testing/faults";
import { withFaults } from "./testing/faulty-bucket";
import { Site } from "./testing/site";

const etcd = await startEtcd();
afterAll(() => etcd.stop());
const ENGINES = ["kv", "segment"];

async function mirrored(sync) {
  const site = new Site();
  const faults = new Faults();
  const broker = {
    mirror: { url: site.url, sync, roundMs: 50, onFenced() {} },
    openBucket: async (where) => withFaults(await openBucket(where), faults),
  };
  const cluster = await openTestCluster({ etcd, broker });
  for (const storage of ENGINES) await cluster.node(1).topics.create({ name: storage, storage });
  await cluster.whenWhole();
  const write = (value) =>
    Promise.all(ENGINES.map(async (name) => send((await cluster.leaderOf(name)).partition, value)));
  await write("a");
  await Promise.all(cluster.brokers.map(({ mirror }) => mirror.catchUp()));
  return {
    site,
    broker,
    cluster,
    faults,
    write,
    async restore(nodeIds) {
      faults.fault = "down";
      const dataDirs = nodeIds.map((nodeId) => cluster.node(nodeId).dataDir);
      await Promise.all(nodeIds.map((nodeId) => cluster.wipe(nodeId)));
      faults.fault = undefined;
      for (const [at, nodeId] of nodeIds.entries()) await site.restore({ nodeId, dataDir: dataDirs[at] });
      await Promise.all(nodeIds.map((nodeId) => cluster.start(nodeId)));
    },
  };
}

test("replicas elect a leader with the bucket down, though a partition's files are due to be cold", async () => {
  const { cluster, faults } = await mirrored(false);
  const settings = { localRetentionMs: 0, segmentBytes: 2_048 };
  await cluster.node(1).topics.change(cluster.node(1).topics.find("segment"), { settings });
  const { partition, broker } = await cluster.leaderOf("segment");
  for (const value of ["b", "c"]) await send(partition, value.repeat(1_500));
  await broker.topics.change(partition.topic, { storage: "kv" });
  for (const each of cluster.brokers)
    await expect.poll(() => each.storageStatus().usedBytes.segment).toBeLessThan(2_500);
  faults.fault = "down";
  await cluster.stop(broker.nodeId);
  await expect.poll(async () => send((await cluster.leaderOf("segment")).partition, "d")).toBeGreaterThan(2);
});

test("a restored node catches up from the others, and is never trusted over them", async () => {
  const { cluster, faults, write, restore } = await mirrored(false);
  faults.fault = "down";
  await write("b");
  const { nodeId } = (await cluster.leaderOf("segment")).broker;
  await restore([nodeId]);
  await cluster.whenWhole();
  expect(await write("c")).toEqual([2, 2]);
  for (const name of ENGINES)
    expect((await copyOn(cluster.node(nodeId), name)).map(({ value }) => value)).toEqual(["a", "b", "c"]);
});

test("with sync, a cluster that has lost every disk loses nothing", async () => {
  const { cluster, write, restore } = await mirrored(true);
  await write("b");
  await restore([1, 2, 3]);
  await cluster.whenWhole();
  await write("c");
  for (const name of ENGINES)
    expect(await valuesOf((await cluster.leaderOf(name)).partition)).toEqual(["a", "b", "c"]);
});

test("without it, one restored node founds a new cluster, and uses no offset again", async () => {
  const { site, cluster, faults, write, restore, broker } = await mirrored(false);
  faults.fault = "down";
  await write("b");
  await restore([1, 2, 3]);
  const { dataDir } = cluster.node(1);
  await Promise.all([1, 2, 3].map((nodeId) => cluster.stop(nodeId)));
  await detachDataDir(dataDir);
  rmSync(join(site.folder, "node-2"), { recursive: true });

  const next = new TestCluster(etcd, { broker });
  await next.start(1, { dataDir });
  await next.start(2);
  await next.whenWhole();
  for (const name of ENGINES) {
    expect(await send((await next.leaderOf(name)).partition, "c")).toBeGreaterThan(2);
    await expect
      .poll(async () => (await copyOn(next.node(2), name)).map(({ value }) => value))
      .toEqual(["a", "c"]);
  }
});
