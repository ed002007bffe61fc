/** Evens out leaders and replicas over the nodes that take work. */
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { changeGroup, type GroupState } from "../../cluster/group-state";
import { capitalized, nodesNamed } from "../words";
import { type Leadership, planLeaders, planReplicas } from "./balance";
import { jobIds } from "./job-ids";
import { startMove } from "./moves";
import { isOffline, sameNodes, workingNodes } from "./rules";
import type { Scope } from "./scope";
import type { Operation } from "./types";

/** Empty shared groups are evened out too, for the topics to come, but apart: they carry no load yet. */
async function planApart<Change>(
  scope: Scope,
  test: (state: GroupState) => boolean,
  plan: (groups: GroupState[], working: number[]) => Promise<Map<number, Change>>,
): Promise<{ changes: Map<number, Change>; inUse: GroupState[]; planned: GroupState[] }> {
  scope.requireCluster();
  const { nodes } = scope.cluster;
  const groups = await scope.groupsWhere((state) => !isOffline(state, nodes) && test(state));
  const inUse = scope.inUse(groups);
  const empty = groups.filter(({ id }) => !scope.contents.inUse(id));
  const working = workingNodes(nodes);
  const changes = new Map([...(await plan(empty, working)), ...(await plan(inUse, working))]);
  return { changes, inUse: inUse.filter(({ id }) => changes.has(id)), planned: groups };
}

function leftOut({ cluster: { nodes } }: Scope): string[] {
  const working = workingNodes(nodes);
  const others = [...nodes.keys()].filter((id) => !working.includes(id));
  if (others.length === 0) return [];
  return [`${capitalized(nodesNamed(others))} will be given nothing: only live, active nodes are.`];
}

export async function rebalanceLeaders(scope: Scope, dryRun: boolean): Promise<Operation> {
  const { changes, inUse } = await planApart(scope, () => true, planLeaders);
  if (!dryRun) {
    await scope.update(changes.keys(), (state) => {
      const { leader, replicas } = changes.get(state.id) as Leadership;
      if (state.target || !sameNodes(state.replicas, replicas) || !state.isr.includes(leader))
        return undefined;
      return changeGroup(state, { replicas, handTo: leader === state.leader ? undefined : leader });
    });
  }
  const jobId = dryRun ? null : jobIds.rebalanceLeaders;
  return { jobId, dryRun, groups: inUse.length, bytes: 0, warnings: leftOut(scope) };
}

export async function spreadReplicas(scope: Scope, dryRun: boolean): Promise<Operation> {
  const { changes, inUse, planned } = await planApart(scope, ({ id }) => id !== CATALOG_GROUP, planReplicas);
  const versions = new Map(planned.map(({ id, version }) => [id, version]));
  const bytes = await scope.reports.bytesToCopy(
    inUse,
    ({ id, replicas }) => changes.get(id)?.filter((node) => !replicas.includes(node)).length ?? 0,
  );
  if (!dryRun) {
    await scope.update(changes.keys(), (state) =>
      state.version !== versions.get(state.id)
        ? undefined
        : startMove(state, changes.get(state.id) as number[], "An operator spread the replicas evenly"),
    );
  }
  const jobId = dryRun ? null : jobIds.spreadReplicas;
  return { jobId, dryRun, groups: inUse.length, bytes, warnings: leftOut(scope) };
}
