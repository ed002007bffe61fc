/**
 * Nothing is stored of a job. Its id says what it is to bring about, and its state is how far the cluster
 * is from that, so every node gives the same answer, after a restart too.
 */
import { type GroupState, holdersOf, isAlive } from "../../cluster/group-state";
import { BrokerError } from "../../common/errors";
import { capitalized, counted, nodesNamed } from "../words";
import { jobIds } from "./job-ids";
import { copiesToBegin, isOffline, leftToDrain, sameNodes, staysOn } from "./rules";
import type { Scope } from "./scope";
import type { Job } from "./types";

type Progress = Omit<Job, "id" | "kind">;

const ended = (state: "done" | "cancelled"): Progress => ({
  state,
  groupsLeft: 0,
  bytesLeft: 0,
  blockers: [],
});

function blockersOf({ cluster, contents }: Scope, left: readonly GroupState[]): string[] {
  const { nodes } = cluster;
  const blockers = cluster.coordinatorReachable ? [] : ["etcd is unreachable."];
  const offline = left.filter((state) => isOffline(state, nodes) && contents.inUse(state.id));
  if (offline.length > 0)
    blockers.push(
      `There is no leader for ${counted(offline.length, "replica group")}: ${contents.named(offline)}.`,
    );
  const down = [...nodes.keys()].filter(
    (node) => !isAlive(nodes, node) && left.some(({ target }) => target?.includes(node)),
  );
  if (down.length > 0) blockers.push(`${capitalized(nodesNamed(down))} must be up for replicas to move.`);
  return blockers;
}

async function progressOf(scope: Scope, left: readonly GroupState[]): Promise<Progress> {
  const { nodes } = scope.cluster;
  const inUse = scope.inUse(left);
  return {
    state: left.length > 0 ? "running" : "done",
    groupsLeft: inUse.length,
    bytesLeft: await scope.reports.bytesToCopy(inUse, (state) => copiesToBegin(state, nodes)),
    blockers: left.length > 0 ? blockersOf(scope, left) : [],
  };
}

async function drainProgress(scope: Scope, node: number): Promise<Progress> {
  if (scope.requireNode(node).status === "active") return ended("cancelled");
  return progressOf(scope, await scope.groupsWhere((state) => leftToDrain(state, scope.cluster.nodes, node)));
}

async function removalProgress(scope: Scope, node: number): Promise<Progress> {
  const { nodes } = scope.cluster;
  const status = nodes.get(node)?.status;
  if (status !== "leaving") return ended(status ? "cancelled" : "done");
  const left = await scope.groupsWhere((state) => holdersOf(state).includes(node));
  const progress = await progressOf(scope, left);
  const stuck = await scope.groupsWhere((state) => staysOn(state, nodes, node), left);
  if (stuck.length > 0)
    progress.blockers.push(
      `No live, active node can take ${counted(stuck.length, "replica")} of it. Start, add or undrain one.`,
    );
  return { ...progress, state: "running" };
}

async function moveProgress(scope: Scope, groupId: number, target: readonly number[]): Promise<Progress> {
  const state = scope.cluster.stateOf(groupId);
  if (!state || !sameNodes(state.target ?? state.replicas, target)) return ended("cancelled");
  return progressOf(scope, state.target ? [state] : []);
}

export async function getJob(scope: Scope, id: string): Promise<Job> {
  const [first = 0, ...rest] = (id.match(/\d+/g) ?? []).map(Number);
  const progress = async (test: (state: GroupState) => boolean): Promise<Progress> =>
    progressOf(scope, await scope.groupsWhere(test));

  if (scope.cluster.isClustered) {
    if (id === jobIds.drain(first)) return { id, kind: "drain", ...(await drainProgress(scope, first)) };
    if (id === jobIds.remove(first)) return { id, kind: "remove", ...(await removalProgress(scope, first)) };
    if (id === jobIds.move(first, rest) && rest.length > 0)
      return { id, kind: "move", ...(await moveProgress(scope, first, rest)) };
    if (id === jobIds.spreadReplicas)
      return { id, kind: id, ...(await progress(({ target }) => target !== undefined)) };
    if (id === jobIds.rebalanceLeaders)
      return { id, kind: id, ...(await progress(({ handTo }) => handTo !== undefined)) };
  }
  throw new BrokerError("JOB_NOT_FOUND", `There is no job ${JSON.stringify(id.slice(0, 100))}`);
}
