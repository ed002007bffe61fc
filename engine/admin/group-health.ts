/** What the coordinator's state says of a replica group, which every node can tell without asking another. */
import { holdersOf, isAlive, type ReplicaState } from "../cluster/group-state";
import type { Cluster } from "../cluster/types";
import { isOffline, isUnderReplicated } from "./cluster/rules";
import { type ReplicaView, TOPIC_HEALTHS, type TopicHealth } from "./types";

export const worstOf = (a: TopicHealth, b: TopicHealth): TopicHealth =>
  TOPIC_HEALTHS.indexOf(a) <= TOPIC_HEALTHS.indexOf(b) ? a : b;

export function healthOfGroup({ nodes }: Cluster, group: ReplicaState): TopicHealth {
  if (isOffline(group, nodes)) return "offline";
  return isUnderReplicated(group, nodes) ? "under-replicated" : "healthy";
}

/** By group id, for those that are not healthy. */
export function troubledGroupsOf(cluster: Cluster): Map<number, TopicHealth> {
  const troubled = new Map<number, TopicHealth>();
  for (const group of cluster.groups()) {
    const health = healthOfGroup(cluster, group);
    if (health !== "healthy") troubled.set(group.id, health);
  }
  return troubled;
}

/** `lags` is by node, as the leader told them. */
export function replicaViewsOf(
  cluster: Cluster,
  group: ReplicaState,
  lags: ReadonlyMap<number, number> | undefined,
): ReplicaView[] {
  return holdersOf(group).map((node): ReplicaView => {
    if (!isAlive(cluster.nodes, node)) return { node, state: "offline", lagMessages: null };
    if (node === group.leader) return { node, state: "leader", lagMessages: 0 };
    return {
      node,
      state: group.isr.includes(node) ? "in-sync" : "lagging",
      lagMessages: lags?.get(node) ?? null,
    };
  });
}
