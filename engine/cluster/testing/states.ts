/** Nodes and groups for scripted tests. The first process of node N has incarnation N. */
import { changeGroup, type GroupState, type NodeState, newGroup } from "../group-state";

type Condition = "up" | "down" | "restarted" | "damaged" | "wiped" | "stopping" | "draining" | "leaving";

/** Numbered from 1. */
export function nodesOf(...conditions: Condition[]): Map<number, NodeState> {
  return new Map(conditions.map((condition, at) => [at + 1, nodeIn(condition, at + 1)]));
}

function nodeIn(condition: Condition, id: number): NodeState {
  const incarnation = ["restarted", "damaged", "wiped"].includes(condition) ? 100 + id : id;
  const presence = {
    incarnation,
    peer: { host: "", port: 0 },
    addresses: {},
    damaged: condition === "damaged",
    stopping: condition === "stopping",
  };
  return {
    id,
    status: condition === "draining" || condition === "leaving" ? condition : "active",
    since: condition === "wiped" ? incarnation : id,
    presence: condition === "down" ? undefined : presence,
  };
}

/** All in sync and led by the first, until `changes` are made in turn. */
export function groupOn(replicas: number[], ...changes: Partial<GroupState>[]): GroupState {
  const made = newGroup({ id: 600, replicas, wanted: replicas.length, leaderEpoch: 0 }, (node) => node);
  return changes.reduce<GroupState>((state, change) => changeGroup(state, change), made);
}
