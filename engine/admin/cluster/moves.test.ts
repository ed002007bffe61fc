import { expect, test } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { openTestBroker } from "../../testing/broker";
import { send, valuesOf } from "../../testing/messages";
import { adminOf } from "../testing/admins";
import { ALL, clustersOnOneEtcd, eventually, refusal } from "./testing/operated";

const open = clustersOnOneEtcd();
const othersThan = (nodes) => [1, 2, 3].filter((node) => !nodes.includes(node));

test("a partition of any engine moves with its data, and a shared group takes its other topics along", async () => {
  const { cluster, on, create, finish, groupsOf, expectIntact } = await open();
  await create({
    orders: { replicas: 1, storage: "segment" },
    scratch: { replicas: 2, storage: "memory" },
    device: { replicas: 1, storage: "kv" },
    wide: { replicas: 1, storage: "kv", partitions: 64 },
  });
  for (const name of ["orders", "scratch", "device"]) {
    const [before] = await groupsOf(name);
    const replicas = [...othersThan(before.replicas), before.replicas[1]].slice(0, before.replicas.length);
    const planned = await on(1).moveReplicas({ name, partition: 0, replicas, dryRun: true });
    expect(planned.bytes).toBeGreaterThan(0);
    expect(planned.warnings).toEqual(
      name === "device" ? [expect.stringMatching(/2 partitions move.*"wide"/)] : [],
    );
    expect(await groupsOf(name)).toMatchObject([{ replicas: before.replicas, target: null }]);

    await finish(await on(2).moveReplicas({ name, partition: 0, replicas }), on(3));
    await cluster.whenWhole();
    expect(await groupsOf(name)).toMatchObject([{ replicas, leader: replicas[0], health: "healthy" }]);
  }
  await expectIntact();

  const [{ id, replicas }] = await groupsOf("scratch");
  const move = (request) => expect(on(1).moveReplicas({ id, replicas, ...request })).rejects;
  await move({ replicas: [1] }).toMatchObject(refusal(/name 2 nodes/, "INVALID_REPLICAS"));
  await move({ replicas: [1, 1] }).toMatchObject(refusal(/more than once/, "INVALID_REPLICAS"));
  await move({ replicas: [1, 9] }).toMatchObject({ code: "NODE_NOT_FOUND" });
  await move({ id: 1 }).toMatchObject(refusal(/catalog/));
  await move({ id: 999_999 }).toMatchObject({ code: "REPLICA_GROUP_NOT_FOUND" });
  await cluster.stop(3);
  await move({ replicas: [1, 3] }).toMatchObject(refusal(/Node 3 is down/));
  for (const jobId of ["drain", "drain-01", "move-1-to-", "remove-1-2", ""])
    await expect(on(1).getJob({ id: jobId })).rejects.toMatchObject({ code: "JOB_NOT_FOUND" });
});

test("a move that cannot end shows its progress, and is cancelled", async () => {
  const { cluster, on, create, groupsOf, expectIntact } = await open();
  await create({ orders: { replicas: 1 } });
  const [{ id, replicas }] = await groupsOf("orders");
  // A node whose disk is full copies nothing.
  await cluster.add({ minFreeDiskBytes: Number.MAX_SAFE_INTEGER });
  await eventually(async () => expect((await on(1).cluster()).nodes).toHaveLength(4));

  const { jobId } = await on(1).moveReplicas({ id, replicas: [4] });
  expect(await on(2).getJob({ id: jobId })).toMatchObject({ state: "running", groupsLeft: 1 });
  expect((await on(2).listReplicaGroups({ moving: true, ...ALL })).items).toContainEqual(
    expect.objectContaining({
      id,
      health: "moving",
      members: [
        expect.objectContaining({ move: "leaving" }),
        expect.objectContaining({ node: 4, move: "joining" }),
      ],
    }),
  );
  await expect(on(1).moveReplicas({ id, replicas: othersThan(replicas).slice(1) })).rejects.toMatchObject(
    refusal(/already moving to node 4/),
  );

  expect(await on(3).cancelMove({ name: "orders", partition: 0 })).toMatchObject({ replicas, target: null });
  expect(await on(2).getJob({ id: jobId })).toMatchObject({ state: "cancelled" });
  await expect(on(3).cancelMove({ id })).rejects.toMatchObject(refusal(/not moving/));
  await cluster.restart(4);
  await expectIntact();
});

test("a topic of any engine changes its replica count, and keeps its data", async () => {
  const { cluster, on, create, groupsOf, expectIntact } = await open();
  const names = ["segment", "kv", "memory"];
  await create(
    Object.fromEntries(names.map((storage) => [storage, { storage, replicas: 1, partitions: 2 }])),
  );
  for (const count of [3, 2]) {
    for (const name of names) await on(2).updateTopic({ name, replicas: count });
    await eventually(async () => {
      for (const name of names)
        expect((await groupsOf(name)).map(({ isr, target }) => [isr.length, target])).toEqual(
          Array(2).fill([count, null]),
        );
    });
    await expectIntact();
  }
  await cluster.stop(1);
  await expectIntact();
});

test("an election is forced only when the safe replicas are gone, and no offset is used twice", async () => {
  const { cluster, on, finish, groupsOf } = await open();
  await cluster.add();
  await cluster.add();
  await cluster.whenWhole();
  await on(1).createTopic({ name: "orders", replicas: 2 });
  const [{ id }] = await groupsOf("orders");
  await finish(await on(1).moveReplicas({ id, replicas: [4, 5] }));
  await cluster.whenWhole();
  await send((await cluster.leaderOf("orders")).partition, "on both");
  await expect(on(1).forceElection({ id })).rejects.toMatchObject(refusal(/not offline/));

  await cluster.stop(5);
  await cluster.whenWhole();
  const lostOffset = await send((await cluster.leaderOf("orders")).partition, "on node 4 alone");
  await cluster.stop(4);
  await cluster.restart(5);
  await eventually(async () => {
    expect(await on(1).forceElection({ id, dryRun: true })).toMatchObject({
      leader: 5,
      candidates: [{ node: 5 }],
      warnings: [expect.stringMatching(/"orders" is lost for good.*start node 4 again/)],
    });
  });
  await expect(on(1).forceElection({ id, node: 1 })).rejects.toMatchObject(refusal(/Only node 5/));
  expect(await groupsOf("orders")).toMatchObject([{ health: "offline" }]);

  await on(1).forceElection({ id });
  const { partition } = await cluster.leaderOf("orders");
  expect(await send(partition, "after")).toBeGreaterThan(lostOffset);
  expect(await valuesOf(partition)).toEqual(["on both", "after"]);
});

test("a single node describes itself, and refuses what needs a cluster", async () => {
  const metrics = new Metrics(0);
  const admin = adminOf(await openTestBroker({ traffic: metrics }), metrics);
  await admin.createTopic({ name: "orders" });
  expect(await admin.cluster()).toMatchObject({ etcd: null, controller: 1, nodes: [{ id: 1, alive: true }] });
  expect((await admin.listReplicaGroups({ topic: "orders", ...ALL })).items).toMatchObject([
    { health: "healthy", members: [{ node: 1, state: "leader" }] },
  ]);
  expect(await admin.clusterHistory(ALL)).toEqual({ items: [], nextCursor: null });
  expect(await admin.safeToStop({ id: 1 })).toMatchObject({ safe: false });
  for (const call of [
    "drainNode",
    "removeNode",
    "rebalanceLeaders",
    "spreadReplicas",
    "forceElection",
    "cancelMove",
  ])
    await expect(admin[call]({ id: 1 })).rejects.toMatchObject(refusal(/single node/));
});
