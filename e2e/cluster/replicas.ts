/** Sees what each replica holds, by letting each node lead in turn. */
import { expect } from "vitest";
import { kcatConsume } from "../kafka/clients/kcat";
import { type ClusterNode, eventually, type RunningCluster } from "../support/cluster";

export interface StoredRecord {
  offset: number;
  key: string;
  value: string;
}

/** By `topic/partition`. */
export type Copy = Map<string, StoredRecord[]>;

export async function partitionsOf(node: ClusterNode, topics: readonly string[]) {
  const views = await Promise.all(topics.map((topic) => node.api("GET", `/topics/${topic}`)));
  return views.flatMap(({ name, partitions }) =>
    partitions.map((partition) => ({ topic: name, ...partition })),
  );
}

/** Resolves when every running node is ready and in sync. */
export async function whenWhole(cluster: RunningCluster, topics: readonly string[]): Promise<void> {
  await cluster.whenReady();
  for (const topic of topics) await cluster.whenInSync(topic);
}

/** There is no spare node to take a replica, so a drain moves only leaderships. */
export async function letLead(cluster: RunningCluster, leader: ClusterNode, topics: readonly string[]) {
  const others = cluster.running.filter((node) => node !== leader);
  for (const { id } of others) await leader.api("POST", `/cluster/nodes/${id}/drain`, {});
  await eventually(async () => {
    const partitions = await partitionsOf(leader, topics);
    expect(partitions.filter((each) => each.leader !== leader.id || !each.available)).toEqual([]);
  });
  for (const { id } of others) await leader.api("DELETE", `/cluster/nodes/${id}/drain`);
  await whenWhole(cluster, topics);
}

/** From whichever nodes lead. */
export async function readAll(node: ClusterNode, topics: readonly string[]): Promise<Copy> {
  const copy: Copy = new Map();
  const reads = topics.map((topic) => kcatConsume(node, topic, ["-f", "%t/%p %o %k %s\n"]));
  for (const line of (await Promise.all(reads)).flat()) {
    const [name, offset, key, value] = line.split(" ");
    if (!copy.has(name)) copy.set(name, []);
    copy.get(name)?.push({ offset: Number(offset), key, value });
  }
  return copy;
}

/** By node. */
export async function readEveryReplica(cluster: RunningCluster, topics: readonly string[]) {
  await whenWhole(cluster, topics);
  const copies = new Map<number, Copy>();
  for (const node of cluster.running) {
    await letLead(cluster, node, topics);
    copies.set(node.id, await readAll(node, topics));
  }
  return copies;
}
