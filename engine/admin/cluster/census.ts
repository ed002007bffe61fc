/** The nodes, and what each leads and holds, from one pass over the groups. */
import { controllerOf } from "../../cluster/controller";
import { type GroupState, holdersOf, type NodeState } from "../../cluster/group-state";
import { formatAddress } from "../../common/address";
import type { Scope } from "./scope";
import type { ClusterView, GroupHealth, NodeView } from "./types";

export interface Census {
  readonly view: ClusterView;
  readonly unhealthy: Readonly<Record<Exclude<GroupHealth, "healthy">, GroupState[]>>;
}

function nodeView({ id, status, presence }: NodeState): NodeView {
  const addresses = Object.entries(presence?.addresses ?? {});
  if (presence?.peer.port) addresses.push(["peer", presence.peer]);
  return {
    id,
    alive: presence !== undefined,
    status,
    stopping: presence?.stopping ?? false,
    addresses: Object.fromEntries(
      addresses.map(([name, { host, port }]) => [name, formatAddress(host, port)]),
    ),
    leaders: 0,
    replicas: 0,
    outOfSync: 0,
  };
}

export const takeCensus = (scope: Scope): Promise<Census> => scope.memo.of("census", () => count(scope));

async function count(scope: Scope): Promise<Census> {
  const { cluster, broker, contents } = scope;
  const groups = await scope.groupsWhere(({ id }) => contents.inUse(id));
  const nodes = Array.from(cluster.nodes.values(), nodeView).sort((a, b) => a.id - b.id);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const unhealthy: Census["unhealthy"] = {
    offline: [],
    "under-min-isr": [],
    "under-replicated": [],
    moving: [],
  };
  let moving = 0;

  await scope.withHealth(groups, (state, health) => {
    if (health !== "healthy") unhealthy[health].push(state);
    if (state.target) moving++;
    for (const id of holdersOf(state)) {
      const node = byId.get(id);
      if (!node) continue;
      node.replicas++;
      if (node.alive && state.leader === id) node.leaders++;
      if (!node.alive || !state.isr.includes(id)) node.outOfSync++;
    }
  });

  const underMinIsr = unhealthy["under-min-isr"].length;
  const view: ClusterView = {
    clusterId: broker.clusterId,
    nodeId: broker.nodeId,
    controller: controllerOf(cluster.nodes) ?? null,
    etcd: cluster.isClustered ? { ...scope.etcd, reachable: cluster.coordinatorReachable } : null,
    nodes,
    groups: {
      total: groups.length,
      offline: unhealthy.offline.length,
      underMinIsr,
      underReplicated: underMinIsr + unhealthy["under-replicated"].length,
      moving,
    },
  };
  return { view, unhealthy };
}
