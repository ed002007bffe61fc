/** Which nodes should hold a group. Pure functions. */
import { isWilling } from "./elections";
import { AUTO_REPLICAS, EVERY_NODE, type GroupState, MAX_AUTO_REPLICAS, type Nodes } from "./group-state";

const isStaying = (nodes: Nodes, node: number): boolean =>
  (nodes.get(node)?.status ?? "leaving") !== "leaving";

export const stayingCount = (nodes: Nodes): number =>
  [...nodes.keys()].filter((node) => isStaying(nodes, node)).length;

export function replicaCountFor(wanted: number, nodes: Nodes): number {
  if (wanted === EVERY_NODE) return stayingCount(nodes);
  // A removal is refused if a topic's count could not be kept, but an empty shared group must let the node go.
  return Math.min(wanted === AUTO_REPLICAS ? MAX_AUTO_REPLICAS : wanted, stayingCount(nodes));
}

/** Ids follow one another, so turning the ring of nodes by the id spreads leaders and replicas evenly. */
function turned(nodeIds: readonly number[], groupId: number): number[] {
  const ring = nodeIds.toSorted((a, b) => a - b);
  const first = groupId % ring.length;
  return [...ring.slice(first), ...ring.slice(0, first)];
}

/** Nodes that are down or draining are used only if there are too few others. */
export function placeNewGroup(groupId: number, wanted: number, nodes: Nodes): number[] {
  const staying = [...nodes.keys()].filter((node) => isStaying(nodes, node));
  const willing = staying.filter((node) => isWilling(nodes.get(node)));
  const others = staying.filter((node) => !willing.includes(node));
  return [...turned(willing, groupId), ...turned(others, groupId)].slice(0, replicaCountFor(wanted, nodes));
}

/** The replicas that the group should have now, changing as few as it can. */
export function planReplicas(state: GroupState, nodes: Nodes): readonly number[] {
  const { id, wanted, replicas, isr, leader } = state;
  const count = Math.max(1, replicaCountFor(wanted, nodes));
  const isWelcome = (node: number): boolean =>
    wanted === EVERY_NODE ? isStaying(nodes, node) : nodes.get(node)?.status === "active";
  const canCopy = (node: number): boolean => isWelcome(node) && nodes.get(node)?.presence?.stopping === false;

  const kept = (state.target ?? replicas).filter((node) => replicas.includes(node) || canCopy(node));
  const strangers = [...nodes.keys()].filter((node) => !replicas.includes(node) && canCopy(node));
  const spare = [...replicas.filter(isWelcome), ...turned(strangers, id)].filter(
    (node) => !kept.includes(node),
  );

  const need = (node: number): number =>
    4 * Number(isStaying(nodes, node)) +
    4 * Number(isWelcome(node)) +
    2 * Number(isr.includes(node)) +
    Number(node === leader);
  const surplus = kept.toSorted((a, b) => need(b) - need(a)).slice(count);
  const next = kept
    .filter((node) => !surplus.includes(node))
    .map((node) => (isWelcome(node) ? node : (spare.shift() ?? node)));
  if (next.length === count) return next;
  // A move that has lost a newcomer falls back on the replicas that it was to replace.
  const others = new Set([...spare, ...replicas.filter((node) => !next.includes(node))]);
  const added = [...others].slice(0, count - next.length);
  return added.length > 0 ? turned([...next, ...added], id) : next;
}
