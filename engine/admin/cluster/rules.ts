/** What the state of a group and of the nodes means, with no I/O. */
import { isWilling } from "../../cluster/elections";
import {
  type GroupState,
  holdersOf,
  isAlive,
  type Nodes,
  type ReplicaState,
} from "../../cluster/group-state";
import { planReplicas } from "../../cluster/placement";
import type { GroupHealth } from "./types";

/** Those that may be given leaderships and replicas. */
export const workingNodes = (nodes: Nodes): number[] =>
  [...nodes.keys()].filter((id) => isWilling(nodes.get(id))).sort((a, b) => a - b);

/** A node stays in the stored ISR for a moment after its death. */
export const liveIsrOf = (state: ReplicaState, nodes: Nodes): number[] =>
  state.isr.filter((node) => isAlive(nodes, node));

export const isOffline = (state: ReplicaState, nodes: Nodes): boolean => !isAlive(nodes, state.leader);

/** A replica that is being copied to a new node is not missing. */
export const isUnderReplicated = (state: ReplicaState, nodes: Nodes): boolean =>
  liveIsrOf(state, nodes).length < state.replicas.length;

export function healthOf(state: GroupState, nodes: Nodes, minIsr: number): GroupHealth {
  if (isOffline(state, nodes)) return "offline";
  if (liveIsrOf(state, nodes).length < minIsr) return "under-min-isr";
  if (isUnderReplicated(state, nodes)) return "under-replicated";
  return state.target ? "moving" : "healthy";
}

/** Whether the controller leaves the node its replica of the group. */
export const staysOn = (state: GroupState, nodes: Nodes, node: number): boolean =>
  planReplicas(state, nodes).includes(node);

/** How many copies of the group the controller has yet to begin. */
export function copiesToBegin(state: GroupState, nodes: Nodes): number {
  const holders = holdersOf(state);
  return planReplicas(state, nodes).filter((node) => !holders.includes(node)).length;
}

/** Whether a draining node has yet to give something of the group away. */
export function leftToDrain(state: GroupState, nodes: Nodes, node: number): boolean {
  const holders = holdersOf(state);
  if (!holders.includes(node)) return false;
  if (!staysOn(state, nodes, node)) return true;
  return state.leader === node && holders.some((other) => isWilling(nodes.get(other)));
}

export const sameNodes = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((node) => b.includes(node));
