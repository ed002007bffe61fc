import { cpSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { startProxy } from "../../testing/proxy";
import type { CoordinatorChange, SharedCoordinator } from "../coordinator";
import type { GroupEvent } from "../group-state";
import { put } from "./layout";
import { clusterOn, create, groupOf, ownEtcd, portOf, sharedEtcd, soon } from "./testing/members";

const etcd = sharedEtcd();
const UNAVAILABLE = { code: "COORDINATOR_UNAVAILABLE" };

const idsOf = (node: SharedCoordinator) => [...node.groups()].map(({ id }) => id).sort((a, b) => a - b);
const versionOf = (node: SharedCoordinator, id: number) => node.stateOf(id)?.version as number;
const remove = (node: SharedCoordinator, id: number) =>
  node.writeGroup({ id, version: versionOf(node, id), state: undefined });

/** Node 1 reaches etcd through a proxy, and node 2 directly. */
async function proxiedPair({ leaseSeconds = 30 } = {}) {
  const cluster = clusterOn(etcd());
  const proxy = await startProxy(portOf(etcd()));
  const direct = await cluster.join(2);
  const folder = {};
  const proxied = await cluster.join(1, folder, { endpoints: [proxy.url], leaseSeconds });
  await soon(() => direct.nodes.size).toBe(2);
  return { ...cluster, proxy, proxied, folder, direct };
}

describe("writing groups", () => {
  test("of rival writes one wins, and both writers see it by then", async () => {
    const { direct, proxied } = await proxiedPair();
    for (let round = 0; round < 20; round++) {
      const version = versionOf(direct, 1);
      const outcomes = await Promise.all(
        [direct, proxied, direct].map(async (node, rival) => {
          const applied = await node.writeGroup({ id: 1, version, state: groupOf(1, rival) });
          return { applied, seen: node.stateOf(1) };
        }),
      );
      expect(outcomes.filter(({ applied }) => applied)).toHaveLength(1);
      const winner = outcomes.findIndex(({ applied }) => applied);
      for (const { seen } of outcomes)
        expect(seen).toEqual({ ...groupOf(1, winner), version: versionOf(direct, 1) });
      expect(versionOf(direct, 1)).toBeGreaterThan(version);
    }
  });

  test("writes made together act as if made in turn", async () => {
    const node = await clusterOn(etcd()).join(1);
    const guard = { id: 1, version: versionOf(node, 1) };
    const outcomes = await Promise.all([
      node.writeGroup({ id: 2, version: 0, state: groupOf(2), guard }),
      create(node, 1),
      remove(node, 1),
      node.writeGroup({ id: 3, version: 0, state: groupOf(3), guard }),
      create(node, 4),
    ]);
    expect(outcomes).toEqual([true, false, true, false, true]);
    expect(idsOf(node)).toEqual([2, 4]);
  });

  test.each([
    [3000, 10],
    [100, 10_000],
  ])("%i writes with a cause of %i characters share a few requests", async (count, causeLength) => {
    const { proxied, direct } = await proxiedPair();
    const events = [{ cause: "é".repeat(causeLength) } as GroupEvent];
    const steps: CoordinatorChange[] = [];
    proxied.subscribe((change) => steps.push(change));
    const outcomes = await Promise.all(
      Array.from({ length: count }, (_, id) =>
        proxied.writeGroup({ id, version: 0, state: { ...groupOf(id), events } }),
      ),
    );
    expect(outcomes).toEqual(outcomes.map((_, id) => id !== 1));
    expect(steps.flatMap(({ groupIds }) => groupIds)).toHaveLength(count - 1);
    expect(new Set([...proxied.groups()].map(({ version }) => version)).size).toBeLessThan(30);
    await soon(() => idsOf(direct).length).toBe(count);
    expect(direct.stateOf(2)?.events).toEqual(events);
  });

  test("a write that is too large for etcd fails alone", async () => {
    const node = await clusterOn(etcd()).join(1);
    const state = { ...groupOf(2), events: [{ cause: "x".repeat(1_700_000) } as GroupEvent] };
    const outcomes = await Promise.allSettled([
      node.writeGroup({ id: 2, version: 0, state }),
      create(node, 3),
      create(node, 3),
    ]);
    expect(outcomes).toMatchObject([{ reason: UNAVAILABLE }, { value: true }, { value: false }]);
  });

  test("a refusal resolves though the last revision lies outside the prefix", async () => {
    const node = await clusterOn(etcd()).join(1);
    await clusterOn(etcd()).visit(1);
    expect(await create(node, 1)).toBe(false);
  });

  test("a write whose answer is lost is not sent again, to any member", async () => {
    const proxy = await startProxy(portOf(etcd()));
    const node = await clusterOn(etcd(), { endpoints: [proxy.url, etcd().url] }).join(1);
    proxy.mutes = (sent) => sent.includes("request_put");
    const outcome = create(node, 2).catch((error) => error);
    await soon(() => node.hasGroup(2)).toBe(true);
    proxy.cut();
    expect(await outcome).toMatchObject(UNAVAILABLE);
  });

  test("ids come from blocks that no two nodes share", async () => {
    const { direct, proxied } = await proxiedPair();
    const firsts = await Promise.all(
      [direct, proxied, direct, proxied].map((node) => node.allocateIds(3000)),
    );
    expect(firsts.sort((a, b) => a - b).map((id) => id - 65_536)).toEqual([0, 4096, 8192, 12_288]);
    expect(direct.allocateIds(10)).toBeTypeOf("number");
  });
});

describe("the view", () => {
  test("shows all of a revision before any listener runs, also after one that throws", async () => {
    const { direct, proxied, log } = await proxiedPair();
    const seen: unknown[] = [];
    proxied.subscribe(() => expect.unreachable());
    proxied.subscribe((change) => seen.push([change, idsOf(proxied)]));
    await Promise.all([create(direct, 2), create(direct, 3)]);
    await soon(() => seen).toEqual([[{ groupIds: [2, 3], nodesChanged: false }, [1, 2, 3]]]);
    expect(log).toEqual([expect.stringContaining("Cannot act on a change")]);
  });

  test("catches up in one step with what was compacted while it was cut off", async () => {
    const { direct, proxied, proxy, store } = await proxiedPair();
    const steps: CoordinatorChange[] = [];
    proxied.subscribe((change) => steps.push(change));
    proxy.blocked = true;
    await create(direct, 2);
    await remove(direct, 1);
    await create(direct, 3);
    const { revision } = await store.get(["cluster"]);
    await store.gateway.call("kv/compaction", { revision, physical: true }, { repeatable: false });
    await expect(store.watch(revision - 1, new AbortController().signal, () => {})).rejects.toThrow(
      /cancel|compact/,
    );
    proxy.blocked = false;
    proxy.cut();
    await soon(() => steps).toEqual([{ groupIds: [2, 3, 1], nodesChanged: false }]);
  });

  test("moves on though its watch falls silent", async () => {
    const { direct, proxied, proxy, log } = await proxiedPair();
    await create(proxied, 2);
    await soon(() => proxy.connections.some(({ sent }) => sent.includes("create_request"))).toBe(true);
    const watch = proxy.connections.find(({ sent }) => sent.includes("create_request"));
    expect(watch?.sent).toMatch(/v3\/watch HTTP\/1.1\r\ngrpc-metadata-hasleader: true/);
    Object.assign(watch as object, { muted: true });

    expect(await create(proxied, 3)).toBe(true);
    expect(idsOf(proxied)).toEqual([1, 2, 3]);
    await remove(direct, 1);
    await soon(() => idsOf(proxied)).toEqual([2, 3]);
    expect(log).toEqual([expect.stringContaining("fell behind")]);
  });
});

describe("membership", () => {
  test("a node that closes is gone at once, and can be drained and forgotten", async () => {
    const { direct, proxied, expulsions } = await proxiedPair();
    await proxied.close();
    await expect(create(proxied, 2)).rejects.toMatchObject(UNAVAILABLE);
    await direct.setNodeStatus(1, "draining");
    expect(direct.nodes.get(1)).toMatchObject({ status: "draining", presence: undefined });
    await expect(direct.forgetNode(1)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
    await direct.setNodeStatus(1, "leaving");
    await direct.forgetNode(1);
    expect([...direct.nodes.keys()]).toEqual([2]);
    await expect(direct.setNodeStatus(1, "active")).rejects.toMatchObject({ code: "NODE_NOT_FOUND" });
    expect(expulsions).toEqual([]);
  });

  test.each(["direct", "proxied"] as const)(
    "a running node that the %s one forgets is expelled",
    async (by) => {
      const pair = await proxiedPair();
      await pair[by].setNodeStatus(1, "leaving");
      await pair[by].forgetNode(1);
      await soon(() => pair.expulsions).toEqual(["Node 1 was removed from the cluster"]);
    },
  );

  test("a node whose lease lapsed returns as the same process, with what it announced meanwhile", async () => {
    const { direct, proxied, proxy, expulsions } = await proxiedPair({ leaseSeconds: 1 });
    proxy.blocked = true;
    const announced = proxied.announce({ damaged: true }).catch((error) => error);
    await soon(() => direct.nodes.get(1)?.presence).toBeUndefined();
    proxy.blocked = false;
    proxy.cut();
    expect(await announced).toMatchObject(UNAVAILABLE);
    await soon(() => direct.nodes.get(1)?.presence).toMatchObject({
      incarnation: proxied.incarnation,
      damaged: true,
    });
    expect(expulsions).toEqual([]);
  });

  test("a node whose id was taken meanwhile is expelled, and does not displace the taker", async () => {
    const { join, folder, proxy, expulsions } = await proxiedPair({ leaseSeconds: 1 });
    proxy.blocked = true;
    const taker = await join(1, folder);
    proxy.blocked = false;
    proxy.cut();
    await soon(() => expulsions).toEqual([expect.stringContaining("Another process has started as node 1")]);
    await create(taker, 2);
    expect(taker.nodes.get(1)?.presence?.incarnation).toBe(taker.incarnation);
  });

  test.each([
    [{ delete: "cluster" }, /record is gone/],
    [put("cluster", { format: 1, id: "other" }), /now holds cluster other/],
    [{ put: "groups/1", value: "{" }, /not JSON/],
  ])("%o expels a node, which keeps its last view", async (operation, pattern) => {
    const { join, store, expulsions } = clusterOn(etcd());
    const node = await join(1);
    await store.swap([{ expect: {}, apply: [put("groups/2", groupOf(2)), operation] }]);
    await soon(() => expulsions).toEqual([expect.stringMatching(pattern)]);
    expect(idsOf(node)).toEqual([1]);
  });
});

describe("when etcd fails", () => {
  test("a start waits for it, and says so once", async () => {
    const own = await ownEtcd();
    const { join, log } = clusterOn(own);
    await own.kill();
    const joined = join(1);
    await sleep(500);
    await own.restart();
    expect((await joined).hasGroup(1)).toBe(true);
    expect(log).toEqual([expect.stringMatching(/Waiting for etcd.*ECONNREFUSED/)]);
  });

  test("an outage longer than the lease fails writes, and costs no lease and no revision", async () => {
    const own = await ownEtcd();
    const { join, store } = clusterOn(own, { leaseSeconds: 3 });
    const node = await join(1);
    const before = await store.list();
    await own.kill();
    await expect(create(node, 2)).rejects.toMatchObject(UNAVAILABLE);
    await expect(node.allocateIds(1)).rejects.toMatchObject(UNAVAILABLE);
    await soon(() => node.reachable).toBe(false);
    await sleep(2500);
    await own.restart();
    await soon(() => node.reachable).toBe(true);
    await sleep(4000);
    expect(await store.list()).toEqual(before);
    expect(await create(node, 2)).toBe(true);
  });

  test("a full quota fails writes, and is logged once with its cure", async () => {
    const { join, log } = clusterOn(await ownEtcd({ flags: ["--quota-backend-bytes=200000"] }));
    const node = await join(1);
    const state = { ...groupOf(2), events: [{ cause: "x".repeat(300_000) } as GroupEvent] };
    const write = () =>
      node.writeGroup({ id: 2, version: versionOf(node, 2) ?? 0, state }).catch((error) => error);
    // etcd counts a write only once it has reached its disk.
    await expect.poll(write).toMatchObject(UNAVAILABLE);
    expect(await write()).toMatchObject(UNAVAILABLE);
    expect(log).toEqual([expect.stringMatching(/space exceeded.*defragment/)]);
  });

  test("a pause fails every write and holds up no close, and the node returns after it", async () => {
    const own = await ownEtcd();
    const { join } = clusterOn(own, { leaseSeconds: 1 });
    const [node, closing] = [await join(1), await join(2)];
    own.pause();
    const writes = Array.from({ length: 3000 }, (_, i) =>
      create(node, 2 + (i % 1000)).catch((error) => error.code),
    );
    await closing.close();
    expect(new Set(await Promise.all(writes))).toEqual(new Set([UNAVAILABLE.code]));
    own.resume();
    await soon(() => node.nodes.get(2)?.presence).toBeUndefined();
    await node.announce({ stopping: true });
    expect(node.nodes.get(1)?.presence?.incarnation).toBe(node.incarnation);
  });

  test.each([
    ["a lower revision", 0, /it is at revision/],
    ["a revision that has caught up", 5, /"groups\/1" is older/],
  ])("a restored backup with %s expels the node", async (_name, laterWrites, pattern) => {
    const own = await ownEtcd();
    const proxy = await startProxy(portOf(own));
    const { join, store, expulsions } = clusterOn(own);
    const node = await join(1, {}, { endpoints: [proxy.url] });
    own.pause();
    cpSync(own.dataDir, `${own.dataDir}.backup`, {
      recursive: true,
      filter: (path) => !path.endsWith(".tmp"),
    });
    own.resume();
    await node.writeGroup({ id: 1, version: versionOf(node, 1), state: groupOf(1, 7) });

    proxy.blocked = true;
    await own.kill();
    rmSync(own.dataDir, { recursive: true });
    cpSync(`${own.dataDir}.backup`, own.dataDir, { recursive: true });
    await own.restart();
    for (let i = 0; i < laterWrites; i++) await store.swap([{ expect: {}, apply: [put("other", i)] }]);
    proxy.blocked = false;
    proxy.cut();
    await soon(() => expulsions).toEqual([expect.stringMatching(pattern)]);
    expect(node.stateOf(1)?.leaderEpoch).toBe(7);
  });
});
