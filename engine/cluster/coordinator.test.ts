import { describe, expect, test } from "vitest";
import type { Coordinator } from "./coordinator";
import { EmbeddedCoordinator } from "./embedded-coordinator";
import { clusterOn, type Folder, refusedWith, sharedEtcd } from "./etcd/testing/members";
import { FIRST_ID } from "./group-ids";

type Start = (nodeId: number, folder?: Folder) => Promise<Coordinator>;

const etcd = sharedEtcd();
const starters: Record<string, () => Start> = {
  embedded: () => async (nodeId, folder) =>
    new EmbeddedCoordinator(nodeId, folder?.stored, folder?.highestIdSeen ?? 0),
  etcd: () => clusterOn(etcd()).join,
};

async function stop(coordinator: Coordinator): Promise<Folder> {
  const stored = JSON.parse(JSON.stringify(coordinator.record));
  await coordinator.close();
  return { stored };
}

describe.each(Object.entries(starters))("the %s coordinator", (_name, starter) => {
  test("shows its node as a live member that leads a group", async () => {
    const node = await starter()(7);
    const { incarnation, clusterId } = node;
    expect([...node.nodes.values()]).toMatchObject([
      { id: 7, status: "active", presence: { incarnation, addresses: {}, damaged: false, stopping: false } },
    ]);
    expect(node.nodes.get(7)?.since).toBeLessThanOrEqual(incarnation);
    expect(node.record).toMatchObject({ clusterId, nodeId: 7, epoch: incarnation });
    expect(node.stateOf(1)).toMatchObject({ id: 1, leaderEpoch: incarnation });
    expect(node.hasGroup(FIRST_ID)).toBe(false);
  });

  test("keeps its cluster id across restarts, each with a higher incarnation", async () => {
    const start = starter();
    const first = await start(1);
    const second = await start(1, await stop(first));
    const third = await start(1, await stop(second));
    expect([second.clusterId, third.clusterId]).toEqual([first.clusterId, first.clusterId]);
    expect(second.incarnation).toBeGreaterThan(first.incarnation);
    expect(third.incarnation).toBeGreaterThan(second.incarnation);
    expect(third.nodes.get(1)?.since).toBe(first.nodes.get(1)?.since);
    expect((await starter()(1)).clusterId).not.toBe(first.clusterId);
  });

  test("gives no id twice, across restarts too", async () => {
    const start = starter();
    const runs: [first: number, count: number][] = [];
    let folder: Folder = {};
    for (let restart = 0; restart < 3; restart++) {
      const node = await start(1, folder);
      await Promise.all(
        [1, 3000, 2, 10_000, 3000, 1].map(async (n) => runs.push([await node.allocateIds(n), n])),
      );
      folder = await stop(node);
    }
    let free = FIRST_ID;
    for (const [first, count] of runs.sort(([a], [b]) => a - b)) {
      expect(first).toBeGreaterThanOrEqual(free);
      free = first + count;
    }
  });

  test("gives no id that the folder has seen", async () => {
    const start = starter();
    const node = await start(1, { highestIdSeen: 500_000 });
    expect(await node.allocateIds(1)).toBeGreaterThan(500_000);
    const restarted = await start(1, { ...(await stop(node)), highestIdSeen: 900_000 });
    expect(await restarted.allocateIds(1)).toBeGreaterThan(900_000);
  });

  test("shows what it announces, in the same map and a new state", async () => {
    const node = await starter()(1);
    const { nodes } = node;
    const before = nodes.get(1);
    const addresses = { kafka: { host: "a", port: 1 } };
    await Promise.all([node.announce({ addresses }), node.announce({ damaged: true })]);
    await node.announce({ stopping: true });
    expect(nodes.get(1)?.presence).toMatchObject({ addresses, damaged: true, stopping: true });
    expect(before?.presence?.stopping).toBe(false);
  });

  test("refuses another node's folder", async () => {
    const start = starter();
    await expect(start(2, await stop(await start(1)))).rejects.toMatchObject(
      refusedWith(/belongs to node 1/),
    );
  });
});
