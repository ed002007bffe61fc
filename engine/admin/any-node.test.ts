import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { openTestCluster } from "../testing/cluster";
import { startEtcd } from "../testing/etcd";
import { CommittedRanges } from "./messages/committed-ranges";
import { SharedCursors } from "./messages/shared-cursors";
import { allPages, itemsOf, times } from "./messages/testing/fixture";
import { openAdminCluster } from "./testing/admins";

let etcd: Awaited<ReturnType<typeof startEtcd>>;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

const PARTITIONS = 6;
const valuesOf = (items) => items.map(({ value }) => value);
const namesOf = ({ items }) => items.map(({ name }) => name);

/** Message `n` has that value and timestamp, and goes through each node in turn. */
async function fill({ cluster, on }, name, from, count) {
  const { brokers } = cluster;
  for (let n = from; n < from + count; n += 2) {
    const messages = [n, n + 1].map((at) => ({
      key: `k${at % 5}`,
      tag: `t${at % 3}`,
      id: `i${at}`,
      value: `v${at}.`,
      timestamp: at,
    }));
    await on(brokers[Math.floor(n / 14) % brokers.length].nodeId).publish({
      name,
      partition: (n / 2) % PARTITIONS,
      messages,
    });
  }
}

test("every node gives the same complete answers", async () => {
  const nodes = await openAdminCluster(etcd);
  const { cluster, on, onEach } = nodes;
  const same = async (ask) => {
    const [first, ...others] = await onEach(ask);
    expect(others).toEqual([first, first]);
    return first;
  };
  const name = "t";
  const made = await on(2).createTopic({ name, partitions: PARTITIONS, storage: "segment" });
  expect(made).toMatchObject({ replicas: 3, autoReplicas: true, unavailablePartitions: 0, warnings: [] });
  expect(new Set(made.partitions.map(({ leader }) => leader)).size).toBe(3);
  const { cursor: tailStart } = await on(1).tailMessages({ name, limit: 5 });
  for (const [round, storage] of ["segment", "kv", "memory"].entries()) {
    await on(3).updateTopic({ name, storage });
    await fill(nodes, name, round * 24, 24);
  }
  await cluster.whenWhole();

  const view = await same((admin) => admin.getTopic({ name }));
  expect(view).toMatchObject({ messages: 72, health: "healthy" });
  for (const partition of view.partitions) {
    expect(partition).toMatchObject({
      available: true,
      highWatermark: 12,
      target: null,
      spans: { length: 3 },
    });
    expect(partition.replicaStates.map(({ state, lagMessages }) => `${state} ${lagMessages}`).sort()).toEqual(
      ["in-sync 0", "in-sync 0", "leader 0"],
    );
  }
  expect((await same((admin) => admin.listTopics({ limit: 9 }))).items).toEqual([{ ...view, holds: null }]);

  for (const [query, wanted] of [
    [{}, () => true],
    [{ key: "k2" }, (n) => n % 5 === 2],
    [{ tag: "t1", from: 30 }, (n) => n % 3 === 1 && n >= 30],
    [{ id: "i41" }, (n) => n === 41],
    [{ contains: "7." }, (n) => n % 10 === 7],
  ]) {
    const values = times(72, (n) => n)
      .filter(wanted)
      .map((n) => `v${n}.`);
    for (const order of ["oldest", "newest"]) {
      const pages = await same((admin) => allPages(admin.readMessages, { name, limit: 25, order, ...query }));
      expect(valuesOf(itemsOf(pages))).toEqual(order === "oldest" ? values : values.toReversed());
    }
  }
  const tail = await same((admin) => admin.tailMessages({ name, limit: 2, cursor: tailStart }));
  expect(tail).toMatchObject({ items: [{ value: "v70." }, { value: "v71." }], skipped: 70 });

  const ref = { name, partition: 4, limit: 9 };
  const segments = await same((admin) => admin.listSegments(ref));
  expect([...new Set(segments.items.map(({ engine }) => engine))]).toEqual(["segment", "kv", "memory"]);
  const segment = segments.items[1].id;
  expect((await same((admin) => admin.listIndexEntries({ ...ref, segment }))).items).toMatchObject([
    { offset: 4 },
    { offset: 6 },
  ]);
  // Compaction of the catalog may write to the same file at any time.
  const caughtUpIndex = async () => {
    await Promise.all(cluster.brokers.map(({ keyIndex }) => keyIndex.catchUp()));
    return same((admin) => admin.getKeyIndex({ ...ref, segment }));
  };
  await expect.poll(caughtUpIndex).toMatchObject({ unindexedBytes: 0 });
  expect(valuesOf((await same((admin) => admin.getBatch({ ...ref, offset: 1 }))).messages)).toEqual([
    "v8.",
    "v9.",
  ]);

  const everything = { removes: { messages: 72, bytes: view.bytes }, warnings: [] };
  expect(await same((admin) => admin.deleteTopic({ name, dryRun: true }))).toMatchObject(everything);
  expect(await same((admin) => admin.updateTopic({ name, retentionMs: 0, dryRun: true }))).toMatchObject(
    everything,
  );
  for (const [change, warnings] of [
    [{ replicas: 1 }, [/one node, not 3/]],
    [{ replicas: 2 }, [/2 nodes, not 3/, /only 1 of them/]],
    [{ minInSyncReplicas: 1 }, [/only 1 of them/]],
    [{ replicas: 3, minInSyncReplicas: 2 }, []],
    [{ replicas: "auto" }, []],
  ]) {
    const planned = await on(1).updateTopic({ name, dryRun: true, ...change });
    expect(planned.warnings).toEqual(warnings.map((text) => expect.stringMatching(text)));
  }
});

test("traffic, rankings and alerts are those of all nodes", async () => {
  const { on, onEach, tick } = await openAdminCluster(etcd, (nodeId) => ({
    connectionCount: () => nodeId,
    anonymousListeners: nodeId === 2 ? ["kafka"] : [],
  }));
  const messages = Array(10).fill({ value: "v" });
  await on(1).createTopic({ name: "spread", partitions: 3 });
  await on(1).createTopic({ name: "narrow" });
  for (const partition of [0, 1, 2]) await on(1).publish({ name: "spread", partition, messages });
  await on(1).publish({ name: "narrow", messages: [...messages, ...messages] });
  tick();

  await onEach(async (admin) => {
    expect(await admin.overview()).toMatchObject({
      connections: 6,
      topics: 2,
      traffic: { messagesIn: 50, byProtocol: { http: { messagesIn: 50 } } },
      alerts: expect.arrayContaining([
        expect.objectContaining({
          id: "node:2:anonymous:kafka",
          message: expect.stringMatching(/^Node 2: /),
        }),
      ]),
    });
    const lastOf = async (request) =>
      (await admin.nodeHistory({ range: "5m", ...request })).at(-1).messagesIn;
    expect(await lastOf({})).toBe(50);
    expect((await Promise.all([1, 2, 3].map((node) => lastOf({ node })))).sort()).toEqual([10, 10, 30]);
    await expect(lastOf({ node: 9 })).rejects.toMatchObject({ code: "NODE_NOT_FOUND" });
    expect(await admin.topicHistory({ name: "spread", range: "5m" })).toMatchObject([{ messagesIn: 30 }]);
    expect(await admin.topicTraffic({ name: "spread" })).toMatchObject({ messagesIn: 30 });
    expect((await admin.listTopics({ limit: 9, sort: "rate" })).items).toMatchObject([
      { name: "spread", rates: { messagesIn: 6 }, sparkline: [30] },
      { name: "narrow", rates: { messagesIn: 4 }, sparkline: [20] },
    ]);
  });
});

test("a read goes on from any node across a failover, and what has no leader says so", async () => {
  const nodes = await openAdminCluster(etcd);
  const { cluster, on, onEach } = nodes;
  await on(1).createTopic({ name: "t", partitions: PARTITIONS, storage: "kv" });
  const lone = await on(1).createTopic({ name: "lone", partitions: 3, replicas: 1 });
  expect(lone.warnings).toEqual([expect.stringMatching(/one node, not 3/)]);
  const lost = lone.partitions.find(({ leader }) => leader === 3).id;
  const kept = (lost + 1) % 3;
  for (const partition of [lost, kept])
    await on(2).publish({ name: "lone", partition, messages: [{ value: "v" }] });
  await fill(nodes, "t", 0, 36);
  const query = { name: "t", limit: 7 };
  const firstPages = await onEach((admin) => admin.readMessages(query));

  await cluster.stop(3);
  const refusals = Promise.allSettled([
    on(1).readMessages({ name: "lone", limit: 9 }),
    on(1).tailMessages({ name: "lone", limit: 9 }),
    on(1).listSegments({ name: "lone", partition: lost, limit: 9 }),
    on(1).publish({ name: "lone", partition: lost, messages: [{ value: "v" }] }),
  ]);
  await onEach(async (admin) => {
    const rest = await allPages(admin.readMessages, { ...query, cursor: firstPages[2].nextCursor });
    expect(valuesOf(itemsOf([firstPages[2], ...rest]))).toEqual(times(36, (n) => `v${n}.`));
  });
  for (const { reason } of await refusals) {
    expect(reason).toMatchObject({
      code: "LEADER_NOT_READY",
      message: expect.stringContaining(`Partition ${lost} of "lone"`),
    });
  }

  await cluster.whenWhole();
  await onEach(async (admin) => {
    const view = await admin.deleteTopic({ name: "lone", dryRun: true });
    expect(view).toMatchObject({ health: "offline", unavailablePartitions: 1, messages: 1 });
    expect(view.partitions[lost]).toMatchObject({
      available: false,
      endOffset: null,
      replicaStates: [{ node: 3, state: "offline" }],
    });
    const shortened = await admin.updateTopic({ name: "lone", retentionMs: 0, dryRun: true });
    for (const { warnings } of [view, shortened])
      expect(warnings).toEqual([expect.stringMatching(/One partition is unavailable/)]);
    expect((await admin.readMessages({ name: "lone", partition: kept, limit: 9 })).items).toHaveLength(1);
    for (const [health, names] of Object.entries({
      offline: ["lone"],
      "under-replicated": ["t"],
      healthy: [],
    })) {
      const page = await admin.listTopics({ limit: 9, health });
      expect(page.items).toMatchObject(names.map((name) => ({ name, health })));
    }
    expect(await admin.prometheusText()).toMatch(
      /^braidmq_offline_groups 1\n(.*\n){2}braidmq_under_replicated_groups [1-9]/m,
    );
  });
});

test("a node that stops answering is left out of a page, which says so", async () => {
  const { cluster, on } = await openAdminCluster(etcd);
  await on(1).createTopic({ name: "t", partitions: 3 });
  for (const method of ["topics.report", "node.overview", "health.isSound"]) {
    cluster.node(3).cluster.serve(method, () => new Promise(() => {}));
  }
  const [view, { alerts }, offline] = await Promise.all([
    on(1).getTopic({ name: "t" }),
    on(1).overview(),
    on(1).listTopics({ limit: 9, health: "offline" }),
  ]);
  expect(view.partitions.filter(({ available }) => !available)).toMatchObject([{ leader: 3, bytes: null }]);
  expect(alerts).toContainEqual(expect.objectContaining({ id: "node:3:silent" }));
  expect(namesOf(offline)).toEqual(["t"]);
});

test("a cursor too long for a URL works on every node, after its maker has gone", async () => {
  const cluster = await openTestCluster({ etcd });
  const cursors = cluster.brokers.map((broker) => new SharedCursors(broker));
  const long = "x".repeat(5000);
  const standIn = await cursors[0].shorten(long);
  const restarted = new SharedCursors(await cluster.restart(1));
  await cluster.whenWhole();
  expect([await cursors[1].expand(standIn), await restarted.expand(standIn)]).toEqual([long, long]);
  await expect(restarted.expand(`${standIn}x`)).rejects.toThrow(/expired/);
});

test("a leader that may have been replaced unawares gives no read that would stop short", async () => {
  const { cluster, on } = await openAdminCluster(etcd);
  await on(1).createTopic({ name: "t" });
  const { broker, partition } = await cluster.leaderOf("t");
  const committed = new CommittedRanges(broker);
  vi.spyOn(partition.writer, "isCutOff", "get").mockReturnValue(true);
  await expect(committed.of(partition.topic, [partition])).rejects.toMatchObject({
    code: "LEADER_NOT_READY",
  });
});
