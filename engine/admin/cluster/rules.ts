/** What the state of a group and of the nodes means, with no I/O. */
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { type GroupState, holdersOf, type NodeState, type Nodes } from "../../cluster/group-state";
import type { GroupHealth } from "./types";

export const isAlive = (nodes: Nodes, id: number): boolean => nodes.get(id)?.presence !== undefined;

/** Whether a node may be given leaderships and replicas. */
export const takesWork = (node: NodeState | undefined): boolean =>
  node?.status === "active" && node.presence?.stopping === false;

export const workingNodes = (nodes: Nodes): number[] =>
  [...nodes.values()]
    .filter(takesWork)
    .map(({ id }) => id)
    .sort((a, b) => a - b);

/** A node stays in the stored ISR for a moment after its death, and the last one stays for good. */
export const liveIsrOf = (state: GroupState, nodes: Nodes): number[] =>
  state.isr.filter((node) => isAlive(nodes, node));

export const isOffline = (state: GroupState, nodes: Nodes): boolean => !isAlive(nodes, state.leader);

/** A replica that is being copied to a new node is not missing. */
export const isUnderReplicated = (state: GroupState, nodes: Nodes): boolean =>
  liveIsrOf(state, nodes).length < state.replicas.length;

export function healthOf(state: GroupState, nodes: Nodes, minIsr: number): GroupHealth {
  if (isOffline(state, nodes)) return "offline";
  if (liveIsrOf(state, nodes).length < minIsr) return "under-min-isr";
  if (isUnderReplicated(state, nodes)) return "under-replicated";
  return state.target ? "moving" : "healthy";
}

/** Whether the group has, or can be given, a replica that takes the place of the one on `node`. */
export function canReplace(state: GroupState, node: number, working: readonly number[]): boolean {
  if (state.id === CATALOG_GROUP || !holdersOf(state).includes(node)) return false;
  const planned = state.target ?? state.replicas;
  return !planned.includes(node) || working.some((other) => other !== node && !planned.includes(other));
}

/** Whether a draining node has yet to give something of the group away. */
export function leftToDrain(state: GroupState, node: number, working: readonly number[]): boolean {
  const hasHeir = (): boolean => holdersOf(state).some((other) => other !== node && working.includes(other));
  return canReplace(state, node, working) || (state.leader === node && hasHeir());
}

export const sameNodes = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((node) => b.includes(node));
