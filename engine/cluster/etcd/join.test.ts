import { describe, expect, test, vi } from "vitest";
import { startProxy } from "../../testing/proxy";
import type { JoinRequest } from "../coordinator";
import { put } from "./layout";
import { clusterOn, type Folder, groupOf, portOf, refusedWith, sharedEtcd, soon } from "./testing/members";

const etcd = sharedEtcd();

const aloneFolder = (hasTopics: boolean): Folder => ({
  stored: { clusterId: "alone", nodeId: 1, epoch: 40, nextId: 70_000 },
  hasTopics,
});

const crash = () => Promise.reject(new Error("Crashed"));

/** Each ends a start just before, or just after, one of its saves. */
const CRASHES = [1, 2, 3].flatMap((save) => [false, true].map((saved) => ({ save, saved })));

function crashing(folder: Folder, { save, saved }: (typeof CRASHES)[number]): Partial<JoinRequest> {
  let count = 0;
  return {
    async save(record) {
      if (++count < save || saved) folder.stored = record;
      if (count === save) await crash();
    },
  };
}

describe("founding", () => {
  test("nodes that start at once found one cluster, each with an incarnation of its own", async () => {
    const { join } = clusterOn(etcd());
    const found = vi.fn(async () => [groupOf(1)]);
    const nodes = await Promise.all([1, 2, 3, 4, 5].map((id) => join(id, {}, { found })));
    expect(found).toHaveBeenCalledTimes(1);
    expect(new Set(nodes.map((node) => node.clusterId)).size).toBe(1);
    expect(new Set(nodes.map((node) => node.incarnation)).size).toBe(5);
    expect(nodes.every((node) => node.hasGroup(1))).toBe(true);
    await soon(() => nodes.map((node) => node.nodes.size)).toEqual([5, 5, 5, 5, 5]);
  });

  test("a folder that ran alone keeps its cluster id, and its epochs and ids go on rising", async () => {
    const { join } = clusterOn(etcd());
    const folder = aloneFolder(true);
    const found = async (incarnation: number) => {
      expect(folder.stored).toEqual({ ...aloneFolder(true).stored, epoch: incarnation });
      return Array.from({ length: 1200 }, (_, id) => groupOf(id));
    };
    expect(await join(1, folder, { found })).toMatchObject({ clusterId: "alone", incarnation: 41 });
    const second = await join(2);
    expect(second).toMatchObject({ clusterId: "alone", incarnation: 42 });
    expect([...second.groups()]).toHaveLength(1200);
    expect(await second.allocateIds(1)).toBe(70_000);
  });

  test.each(CRASHES)("goes on after a crash at %o", async (point) => {
    const { join } = clusterOn(etcd());
    const folder = aloneFolder(true);
    await expect(join(1, folder, crashing(folder, point))).rejects.toThrow("Crashed");
    const lastEpoch = folder.stored?.epoch as number;
    const node = await join(1, folder);
    expect(node.incarnation).toBeGreaterThan(lastEpoch);
    expect(node.nodes.get(1)?.since).toBe(node.stateOf(1)?.leaderEpoch);
    expect((await join(2)).clusterId).toBe("alone");
  });

  test("others wait for a founder with topics, which drops what its unfinished try stored", async () => {
    const { join, log, store } = clusterOn(etcd());
    const folder = aloneFolder(true);
    await expect(join(1, folder, { found: crash })).rejects.toThrow("Crashed");
    await store.swap([{ expect: {}, apply: [put("groups/9", groupOf(9))] }]);
    const second = join(2);
    await soon(() => log).toEqual([expect.stringContaining("finish founding")]);
    await join(1, folder);
    expect([...(await second).groups()].map(({ id }) => id)).toEqual([1]);
  });

  test("an empty founder that stalls is displaced, and then joins like any other", async () => {
    const { join } = clusterOn(etcd());
    let second: ReturnType<typeof join> | undefined;
    const found = async () => {
      second = join(2, {}, { leaseSeconds: 1 });
      await second;
      return [groupOf(9)];
    };
    const first = await join(1, {}, { found });
    expect(first.clusterId).toBe((await second)?.clusterId);
    expect([...first.groups()].map(({ id }) => id)).toEqual([1]);
  });

  test.each([1, 2, 3])("survives the loss of the answer to its write %i", async (lost) => {
    const proxy = await startProxy(portOf(etcd()));
    const { join } = clusterOn(etcd(), { endpoints: [proxy.url] });
    let count = 0;
    proxy.mutes = (sent) => {
      const isLost = sent.includes("request_put") && ++count === lost;
      if (isLost) setTimeout(proxy.cut, 100);
      return isLost;
    };
    const found = vi.fn(async () => [groupOf(1)]);
    const node = await join(1, aloneFolder(true), { found });
    expect(count).toBeGreaterThan(3);
    expect(found).toHaveBeenCalledTimes(1);
    expect(node.nodes.get(1)?.presence?.incarnation).toBe(node.incarnation);
  });

  test("clusters whose prefixes begin alike stay apart", async () => {
    const nodes = [];
    for (const prefix of ["/a", "/ab", "/a/b"]) nodes.push(await clusterOn(etcd(), { prefix }).join(1));
    expect(new Set(nodes.map((node) => node.clusterId)).size).toBe(3);
    const joiner = await clusterOn(etcd(), { prefix: "/a/" }).join(2);
    expect(joiner.clusterId).toBe(nodes[0]?.clusterId);
    expect([...joiner.groups()]).toHaveLength(1);
  });
});

describe("joining", () => {
  test("a folder that ran alone without topics adopts the cluster's id", async () => {
    const { join } = clusterOn(etcd());
    const { clusterId } = await join(2);
    const folder = aloneFolder(false);
    expect(await join(1, folder)).toMatchObject({ clusterId, incarnation: 41 });
    expect(folder.stored).toMatchObject({
      clusterId,
      epoch: 41,
      membership: { folderId: expect.any(String) },
    });
  });

  test("a wiped node keeps its status, and what it held counts as gone", async () => {
    const { join, visit } = clusterOn(etcd());
    const first = await join(1);
    await visit(2);
    await soon(() => first.nodes.has(2)).toBe(true);
    await first.setNodeStatus(2, "draining");
    const wiped = await join(2);
    expect(wiped.nodes.get(2)).toMatchObject({ status: "draining", since: wiped.incarnation });
  });

  describe.each(CRASHES.slice(0, 4))("after a crash at %o", (point) => {
    test.each(["new", "wiped", "restored", "restarted"])("a %s node is still known as such", async (kind) => {
      const { join, visit } = clusterOn(etcd());
      await visit(1);
      const backup = kind === "new" ? {} : await visit(2);
      const latest = kind === "new" ? {} : await visit(2, { ...backup });
      const folder = { restored: backup, restarted: latest }[kind] ?? {};
      const lastEpoch = latest.stored?.epoch ?? 0;
      await expect(join(2, folder, crashing(folder, point))).rejects.toThrow("Crashed");
      const since = (await join(2, folder)).nodes.get(2)?.since;
      if (kind === "restarted") expect(since).toBe(backup.stored?.epoch);
      else expect(since).toBeGreaterThan(lastEpoch);
    });
  });

  test("a restart waits for the lease of the process that was killed", async () => {
    const proxy = await startProxy(portOf(etcd()));
    const { join, log } = clusterOn(etcd(), { leaseSeconds: 1 });
    const folder = {};
    const killed = await join(1, folder, { endpoints: [proxy.url] });
    proxy.blocked = true;
    const restarted = await join(1, folder, { leaseSeconds: 30 });
    expect(restarted.nodes.get(1)).toMatchObject({ since: killed.incarnation });
    expect(log).toContainEqual(expect.stringContaining("last process to lapse"));
    proxy.blocked = false;
  });
});

describe("a start is refused, and leaves the folder as it was, for", () => {
  async function expectRefusal({ join }: ReturnType<typeof clusterOn>, folder: Folder, pattern: RegExp) {
    const { stored } = folder;
    await expect(join(1, folder, { leaseSeconds: 1 })).rejects.toMatchObject(refusedWith(pattern));
    expect(folder.stored).toBe(stored);
  }

  test("a node id that is live", async () => {
    const cluster = clusterOn(etcd());
    await cluster.join(1);
    await expectRefusal(cluster, {}, /Node 1 is already running, at 127.0.0.1:9001/);
    expect(cluster.expulsions).toEqual([]);
  });

  test("a secret other than the live nodes', until all have stopped", async () => {
    const { join } = clusterOn(etcd(), { leaseSeconds: 2 });
    const knowing = (secretDigest: string) => ({
      presence: { peer: { host: "127.0.0.1", port: 9001 }, damaged: false, secretDigest },
    });
    const first = await join(1, {}, knowing("old"));
    const folder: Folder = {};
    await expect(join(2, folder, knowing("new"))).rejects.toMatchObject(
      refusedWith(/9001 has another.*SECRET/),
    );
    expect(folder).toEqual({});
    await first.close();
    expect((await join(2, folder, knowing("new"))).nodes.size).toBe(2);
  });

  test("only TLS while a live node has none", async () => {
    const { join } = clusterOn(etcd(), { leaseSeconds: 2 });
    const speaking = (peerTls?: "optional" | "required") => ({
      presence: { peer: { host: "127.0.0.1", port: 9001 }, damaged: false, peerTls },
    });
    await join(1, {}, speaking());
    await expect(join(2, {}, speaking("required"))).rejects.toMatchObject(
      refusedWith(/--allow-plaintext peer/),
    );
    expect((await join(2, {}, speaking("optional"))).nodes.size).toBe(2);
  });

  test("a folder of another cluster, or of one that etcd does not hold", async () => {
    const folder = await clusterOn(etcd()).visit(1);
    const other = clusterOn(etcd());
    await expectRefusal(other, folder, /holds none.*Check the etcd URLs and prefix/);
    await other.visit(2);
    await expectRefusal(other, folder, /belongs to cluster .* but etcd holds cluster/);
  });

  test("a folder with topics of its own", async () => {
    const cluster = clusterOn(etcd());
    await cluster.visit(2);
    await expectRefusal(cluster, aloneFolder(true), /start this node first.*empty the folder/);
  });

  test("a folder that was forgotten, or replaced", async () => {
    const cluster = clusterOn(etcd());
    const folder = await cluster.visit(1);
    const second = await cluster.join(2);
    await second.setNodeStatus(1, "leaving");
    await second.forgetNode(1);
    await expectRefusal(cluster, folder, /was removed from the cluster/);
    await cluster.visit(1);
    await expectRefusal(cluster, folder, /has run on another data folder/);
  });

  test("an etcd that has lost writes", async () => {
    const cluster = clusterOn(etcd());
    const stored = (await cluster.visit(1)).stored as Required<NonNullable<Folder["stored"]>>;
    const membership = { ...stored.membership, revision: 1e9 };
    await expectRefusal(cluster, { stored: { ...stored, membership } }, /lost writes.*was at 1000000000/);
    await expectRefusal(cluster, { stored: { ...stored, epoch: 9 } }, /lost writes.*last start/);
  });

  test.each([
    ['{"format":2,"id":"x"}', /has format 2/],
    ["text", /"cluster" under the prefix in etcd is not JSON/],
  ])("a cluster record of %s", async (value, pattern) => {
    const cluster = clusterOn(etcd());
    await cluster.store.swap([{ expect: {}, apply: [{ put: "cluster", value }] }]);
    await expectRefusal(cluster, {}, pattern);
  });
});
