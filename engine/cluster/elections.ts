/** Who may lead a group. Pure functions: each returns the state to store, or nothing if there is none. */
import { BrokerError } from "../common/errors";
import {
  changeGroup,
  type GroupState,
  holdersOf,
  isAlive,
  minIsrOf,
  NO_LEADER,
  type NodeState,
  type Nodes,
} from "./group-state";

/** Far above any offset in use, and 8,000 such steps still fit a JavaScript number. */
const FLOOR_STEP = 2 ** 40;

/** The process that was in sync still runs, so it has the group's `memory` data too. */
export const isIntact = (state: GroupState, nodes: Nodes, node: number): boolean =>
  node in state.incarnations && nodes.get(node)?.presence?.incarnation === state.incarnations[node];

/** The data folder that was in sync is still the node's. */
export const keepsItsDisk = (state: GroupState, nodes: Nodes, node: number): boolean =>
  (state.incarnations[node] ?? -1) >= (nodes.get(node)?.since ?? Number.POSITIVE_INFINITY);

export const isWilling = (node: NodeState | undefined): boolean =>
  node?.status === "active" && node.presence?.stopping === false;

export function describeAbsence(state: GroupState, nodes: Nodes, node: number): string {
  if (!nodes.has(node)) return `Node ${node} was removed`;
  if (!keepsItsDisk(state, nodes, node)) return `Node ${node} came back with an empty data folder`;
  return isAlive(nodes, node) ? `Node ${node} restarted` : `Node ${node} is down`;
}

/** Best first: those that mean to stay, in the order of the replicas. */
export function rank(state: GroupState, nodes: Nodes, candidates: readonly number[]): number[] {
  const order = state.target ?? state.replicas;
  const cost = (node: number): number =>
    (isWilling(nodes.get(node)) ? 0 : 2 * order.length) +
    (order.includes(node) ? order.indexOf(node) : order.length);
  return candidates.toSorted((a, b) => cost(a) - cost(b));
}

export function giveLeadership(
  state: GroupState,
  change: Partial<GroupState> & { leader: number },
  cause: string,
  time: number,
): GroupState {
  const leaderEpoch = state.leaderEpoch + 1;
  return changeGroup(state, { ...change, leaderEpoch, handTo: undefined }, { kind: "election", cause, time });
}

/**
 * For a group whose leader is gone. Only `isr` and `eligible` hold all that is committed. One of them that
 * has restarted holds only what was on disk, so it waits for the others until `waitedEnough`.
 */
export function elect(
  state: GroupState,
  nodes: Nodes,
  time: number,
  waitedEnough: boolean,
): GroupState | undefined {
  const why = state.leader === NO_LEADER ? undefined : describeAbsence(state, nodes, state.leader);
  const intact = (members: readonly number[]): number[] =>
    members.filter((node) => isIntact(state, nodes, node));
  const isr = intact(state.isr);
  const [leader] = rank(state, nodes, isr.length > 0 ? isr : intact(state.eligible));
  if (leader !== undefined) {
    const change = { leader, isr: isr.length > 0 ? isr : [leader] };
    return giveLeadership(state, change, why ?? `Node ${leader} is back`, time);
  }

  const restarted = chooseRestarted(state, nodes, waitedEnough);
  if (restarted !== undefined) {
    const cause = `Every replica in sync had stopped, and node ${restarted} is back with all that was on disk`;
    return giveLeadership(state, asRecoverer(state, nodes, restarted), cause, time);
  }
  if (why === undefined) return undefined;
  const cause = `${why}, and no replica with all the data is up`;
  return changeGroup(
    state,
    { leader: NO_LEADER, isr: [], handTo: undefined },
    { kind: "offline", cause, time },
  );
}

/** Makes a replica lead that may lack acknowledged data. The offsets that were lost are not used again. */
export function forceElection(state: GroupState, nodes: Nodes, node: number, time: number): GroupState {
  if (state.leader !== NO_LEADER) {
    throw new BrokerError("INVALID_ARGUMENT", `The replica group has a leader, node ${state.leader}`);
  }
  if (!isAlive(nodes, node)) throw new BrokerError("INVALID_ARGUMENT", `Node ${node} is down`);
  const change = {
    ...asRecoverer(state, nodes, node),
    replicas: state.replicas.includes(node) ? state.replicas : [node, ...state.replicas.slice(1)],
    target: undefined,
    eligible: [],
    floor: { offset: (state.floor?.offset ?? 0) + FLOOR_STEP, time },
  };
  return giveLeadership(state, change, `An operator chose node ${node}, which may lack data`, time);
}

function chooseRestarted(state: GroupState, nodes: Nodes, waitedEnough: boolean): number | undefined {
  const isUp = (node: number): boolean => isAlive(nodes, node);
  // Alone it could commit nothing, and would only cost the others their `memory` data.
  if (holdersOf(state).filter(isUp).length < minIsrOf(state)) return undefined;
  const safe = [...state.isr, ...state.eligible].filter((node) => keepsItsDisk(state, nodes, node));
  const back = rank(state, nodes, safe.filter(isUp));
  const sound = back.find((node) => !nodes.get(node)?.presence?.damaged);
  if (back.length === safe.length) return sound ?? back[0];
  return waitedEnough ? sound : undefined;
}

function asRecoverer(
  state: GroupState,
  nodes: Nodes,
  leader: number,
): Partial<GroupState> & { leader: number } {
  const incarnation = nodes.get(leader)?.presence?.incarnation as number;
  return {
    leader,
    isr: [leader],
    incarnations: { [leader]: incarnation },
    recovery: { epoch: state.leaderEpoch + 1, incarnation },
  };
}
