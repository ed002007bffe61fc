import { expect, onTestFinished, test, vi } from "vitest";
import { BrokerError } from "../../common/errors";
import { startEtcd } from "../../testing/etcd";
import { openAdminCluster } from "../testing/admins";
import { ALL, clustersOnOneEtcd, eventually, ON_EVERY_ENGINE, refusal } from "./testing/operated";

const open = clustersOnOneEtcd();
const nodeOf = async (admin, id) => (await admin.cluster()).nodes.find((node) => node.id === id);

test("a node is added and given its share, and another is drained and removed", async () => {
  const { cluster, on, onEach, create, write, finish, groupsOf, expectIntact } = await open();
  await create({ ...ON_EVERY_ENGINE, single: { partitions: 3, replicas: 1 } });
  await cluster.add();
  await cluster.whenWhole();

  const planned = await on(1).spreadReplicas({ dryRun: true });
  expect(planned).toMatchObject({ jobId: null, warnings: [] });
  expect(planned.bytes).toBeGreaterThan(0);
  expect(await nodeOf(on(1), 4)).toMatchObject({ replicas: 1 });
  const spread = await on(1).spreadReplicas({});
  expect(spread.groups).toBe(planned.groups);
  await finish(spread, on(4));
  const held = (await on(4).cluster()).nodes.map(({ replicas }) => replicas);
  expect(Math.max(...held) - Math.min(...held)).toBeLessThanOrEqual(1);
  await expectIntact();

  const drain = await on(2).drainNode({ id: 1 });
  expect(drain.warnings).toEqual([]);
  for (const job of await onEach((admin) => admin.getJob({ id: drain.jobId })))
    expect(job.state).not.toBe("cancelled");
  await finish(drain, on(3));
  expect(await nodeOf(on(3), 1)).toMatchObject({ status: "draining", leaders: 0, replicas: 1 });
  expect(await on(3).safeToStop({ id: 1 })).toEqual({ safe: true, reasons: [] });
  await write();

  await finish(await on(2).removeNode({ id: 1 }), on(2));
  await expect.poll(() => cluster.expelled.has(1)).toBe(true);
  await cluster.stop(1);
  expect(await on(2).cluster()).toMatchObject({ controller: 2, nodes: [{ id: 2 }, { id: 3 }, { id: 4 }] });
  expect((await groupsOf("orders")).map(({ replicas }) => replicas.toSorted())).toEqual(
    Array(6).fill([2, 3, 4]),
  );
  await expectIntact();
});

test("with no spare node a drain gives up only leaderships, outlives a restart, and can be undone", async () => {
  const { cluster, on, create, finish, expectIntact } = await open();
  await create(ON_EVERY_ENGINE);
  expect(await on(1).drainNode({ id: 2, dryRun: true })).toMatchObject({ jobId: null, bytes: 0 });
  expect(await nodeOf(on(1), 2)).toMatchObject({ status: "active" });

  const drain = await on(1).drainNode({ id: 2 });
  expect(drain.warnings).toEqual([expect.stringMatching(/^Node 2 keeps \d+ replicas.*"orders"/)]);
  await finish(drain);
  await cluster.restart(2);
  await finish(drain, on(2));
  expect(await nodeOf(on(2), 2)).toMatchObject({ status: "draining", leaders: 0 });
  expect((await on(2).overview()).alerts).toContainEqual(
    expect.objectContaining({ id: "cluster:node-drained:2" }),
  );

  await on(3).activateNode({ id: 2 });
  expect(await on(1).getJob({ id: drain.jobId })).toMatchObject({ state: "cancelled" });
  await cluster.whenWhole();
  await finish(await on(1).rebalanceLeaders({}));
  const led = (await on(1).cluster()).nodes.map(({ leaders }) => leaders);
  expect(Math.max(...led) - Math.min(...led)).toBeLessThanOrEqual(1);
  expect(await on(1).rebalanceLeaders({ dryRun: true })).toMatchObject({ groups: 0 });
  await expectIntact();
});

test("a dead node is removed, once nothing depends on it", async () => {
  const { cluster, on, create, finish, groupsOf, expectIntact } = await open();
  await create(ON_EVERY_ENGINE);
  await on(1).createTopic({ name: "three", replicas: 3, storage: "kv" });
  await on(1).createTopic({ name: "one", partitions: 3, replicas: 1, storage: "kv" });
  await on(1).createTopic({ name: "strict", minInSyncReplicas: 3 });
  await cluster.stop(3);
  await eventually(async () => expect((await groupsOf("one"))[0]).toMatchObject({ leader: -1 }));

  await expect(on(1).removeNode({ id: 3 })).rejects.toMatchObject(refusal(/replica count of "three"\./));
  await on(1).deleteTopic({ name: "three" });
  await expect(on(1).removeNode({ id: 3 })).rejects.toMatchObject(refusal(/only complete copy of "one"\./));
  await on(1).deleteTopic({ name: "one" });
  expect((await on(1).removeNode({ id: 3, dryRun: true })).warnings).toEqual([
    expect.stringMatching(/one copy fewer.*"orders"/),
    expect.stringMatching(/minInSyncReplicas of "strict"/),
  ]);
  expect(await nodeOf(on(1), 3)).toMatchObject({ alive: false, status: "active" });

  await finish(await on(1).removeNode({ id: 3 }));
  expect(await on(1).cluster()).toMatchObject({
    nodes: [{ id: 1 }, { id: 2 }],
    groups: { underReplicated: 0 },
  });
  await create({ later: { partitions: 64, replicas: 1, storage: "kv" } });
  await expectIntact();

  await on(1).drainNode({ id: 2 });
  await expect(on(1).removeNode({ id: 1 })).rejects.toMatchObject(refusal(/No other node/));
  await expect(on(1).drainNode({ id: 3 })).rejects.toMatchObject({ code: "NODE_NOT_FOUND" });
});

test("a node's death shows in the counts, the grid, the alerts and the history, and so does the healing", async () => {
  const { cluster, on, create, groupsOf, expectIntact } = await open();
  await create({ orders: ON_EVERY_ENGINE.orders, strict: { storage: "kv", minInSyncReplicas: 3 } });
  await on(1).createTopic({ name: "volatile", partitions: 3, replicas: 1, storage: "memory" });
  await cluster.whenWhole();
  expect((await on(1).overview()).alerts).toEqual([]);
  expect((await on(1).safeToStop({ id: 3 })).reasons).toEqual([
    expect.stringMatching(/^1 replica group would go offline.*"volatile"/),
    expect.stringMatching(/^1 replica group would have too few.*"strict"/),
    expect.stringMatching(/only its memory.*"volatile"/),
  ]);

  await cluster.stop(3);
  await eventually(async () => {
    expect((await groupsOf()).every(({ isr }) => !isr.includes(3))).toBe(true);
  });
  expect(await on(1).cluster()).toMatchObject({
    nodes: [{ alive: true }, { alive: true }, { alive: false, leaders: 0, replicas: 9, outOfSync: 9 }],
    groups: { total: 11, offline: 1, underMinIsr: 1, underReplicated: 8, moving: 0 },
  });
  const groups = await groupsOf();
  expect(groups.map(({ health }) => health)).toEqual([
    "offline",
    "under-min-isr",
    ...Array(7).fill("under-replicated"),
    ...Array(2).fill("healthy"),
  ]);
  expect(groups[1]).toMatchObject({
    kind: "shared",
    minIsr: 3,
    partitions: [{ topic: "strict", partition: 0 }],
  });
  expect(groups[2].members.map(({ state }) => state).toSorted()).toEqual(["in-sync", "leader", "offline"]);
  expect((await on(1).overview()).alerts).toMatchObject([
    { id: "cluster:offline", severity: "critical", message: expect.stringContaining('"volatile"') },
    { id: "cluster:under-min-isr", severity: "critical", message: expect.stringContaining('"strict"') },
    { id: "cluster:node-down:3" },
    { id: "cluster:under-replicated" },
  ]);
  expect((await on(1).safeToStop({ id: 2 })).reasons[1]).toMatch(/too few.*"orders"/);
  expect(await on(1).safeToStop({ id: 3 })).toEqual({ safe: true, reasons: [] });

  await cluster.restart(3);
  await expectIntact();
  expect((await on(1).overview()).alerts).toEqual([]);
  const history = (await on(1).clusterHistory({ topic: "orders", ...ALL })).items;
  const groupsWith = (kind) =>
    history.reduce((sum, row) => sum + (row.kind === kind ? row.groupCount : 0), 0);
  expect(history[0].kind).toBe("expand");
  expect(history.find(({ kind }) => kind === "election").cause).toMatch(/^Node 3 /);
  expect(["election", "shrink", "expand"].map(groupsWith)).toEqual([2, 4, 6]);

  await on(1).createTopic({ name: "newer", storage: "kv", partitions: 64 });
  expect((await on(1).clusterHistory({ topic: "newer", ...ALL })).items).toEqual([]);

  for (const list of ["listReplicaGroups", "clusterHistory"]) {
    const paged = [];
    let cursor: string | undefined;
    do {
      const page = await on(2)[list]({ limit: 2, cursor });
      paged.push(...page.items);
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
    const names = (items) => items.map(({ id, time, cause }) => id ?? `${time} ${cause}`);
    expect(names(paged)).toEqual(names((await on(2)[list](ALL)).items));
    await expect(on(2)[list]({ limit: 1, cursor: "x" })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  }
});

test("a node that has died within its session is not counted on, and an unanswered change is not called refused", async () => {
  const { cluster, on, create } = await open();
  await create({ orders: ON_EVERY_ENGINE.orders });
  await cluster.whenWhole();
  const first = cluster.node(1).cluster;
  const call = first.call.bind(first);
  vi.spyOn(first, "call").mockImplementation((node, ...rest) =>
    node === 3 ? Promise.reject(new BrokerError("NODE_UNREACHABLE", "refused")) : call(node, ...rest),
  );
  expect((await on(1).safeToStop({ id: 2 })).reasons).toEqual([
    expect.stringMatching(/too few.*"orders"/),
    expect.stringMatching(/no answer from node 3/),
  ]);
  expect(await on(1).safeToStop({ id: 3 })).toEqual({ safe: true, reasons: [] });

  vi.spyOn(first, "setNodeStatus").mockRejectedValue(new BrokerError("COORDINATOR_UNAVAILABLE", "no answer"));
  await expect(on(1).drainNode({ id: 2 })).rejects.toMatchObject(refusal(/may still/, "OUTCOME_UNKNOWN"));
});

test("while etcd is down the views still answer, and say so", async () => {
  const etcd = await startEtcd();
  onTestFinished(() => etcd.stop());
  const { on } = await openAdminCluster(etcd);
  await etcd.kill();
  await eventually(async () => expect((await on(2).cluster()).etcd).toMatchObject({ reachable: false }));
  expect((await on(2).overview()).alerts).toMatchObject([{ id: "cluster:etcd", severity: "critical" }]);
  expect((await on(2).safeToStop({ id: 1 })).reasons).toEqual([
    expect.stringMatching(/^etcd is unreachable/),
  ]);
  expect((await on(2).listReplicaGroups(ALL)).items).toMatchObject([{ kind: "catalog", health: "healthy" }]);
  await expect(on(2).drainNode({ id: 1 })).rejects.toMatchObject({ code: "COORDINATOR_UNAVAILABLE" });
  await etcd.restart();
  await eventually(async () => expect((await on(2).overview()).alerts).toEqual([]));
});

test("a replica that is up and cannot copy shows as lagging, and for how long", async () => {
  const { cluster, on, create, write, groupsOf } = await open();
  await create({ orders: {} });
  await cluster.stop(3);
  await cluster.whenWhole();
  await write();
  await cluster.restart(3, { minFreeDiskBytes: Number.MAX_SAFE_INTEGER });
  await eventually(async () => {
    const member = (await groupsOf("orders"))[0].members.find(({ node }) => node === 3);
    expect(member.state).toBe("lagging");
    expect(member.lagMs).toBeGreaterThan(500);
  });
  expect((await nodeOf(on(2), 3)).outOfSync).toBeGreaterThan(0);
});
