/** Drains and removes nodes. Each only checks and sets the node's status: the controller does the rest. */
import { CATALOG_GROUP } from "../../cluster/group-ids";
import {
  AUTO_REPLICAS,
  type GroupState,
  holdersOf,
  isAlive,
  type NodeStatus,
  type Nodes,
} from "../../cluster/group-state";
import { planReplicas } from "../../cluster/placement";
import { Pacer } from "../../common/pacer";
import { counted, namesListed } from "../words";
import { reviveEmptyGroups, safeReplicasOf } from "./forced-election";
import { jobIds } from "./job-ids";
import { copiesToBegin, leftToDrain, staysOn, workingNodes } from "./rules";
import { refusal, type Scope } from "./scope";
import type { Operation } from "./types";

/** The nodes as they would be. Throws if none could take over. */
function assumeStatus(scope: Scope, id: number, status: NodeStatus): Nodes {
  const nodes = new Map(scope.cluster.nodes).set(id, { ...scope.requireNode(id), status });
  scope.requireCluster();
  if (workingNodes(nodes).length === 0)
    throw refusal(`No other node is live and active, to take over from node ${id}`);
  return nodes;
}

export async function drainNode(scope: Scope, id: number, dryRun: boolean): Promise<Operation> {
  const { contents, reports } = scope;
  const nodes = assumeStatus(scope, id, "draining");
  if (scope.requireNode(id).status === "leaving")
    throw refusal(`Node ${id} is being removed, which drains it too`);
  const held = scope.inUse(await scope.groupsWhere((state) => holdersOf(state).includes(id)));
  const changing = await scope.groupsWhere((state) => leftToDrain(state, nodes, id), held);
  const staying = await scope.groupsWhere(
    (state) => state.id !== CATALOG_GROUP && staysOn(state, nodes, id),
    held,
  );
  const warnings =
    staying.length > 0
      ? [
          `Node ${id} keeps ${counted(staying.length, "replica")}, since every other live, active node has one ` +
            `already: ${contents.named(staying)}. They move if you add a node.`,
        ]
      : [];
  const bytes = await reports.bytesToCopy(changing, (state) => copiesToBegin(state, nodes));
  if (!dryRun) await scope.setStatus(id, "draining");
  return { jobId: dryRun ? null : jobIds.drain(id), dryRun, groups: changing.length, bytes, warnings };
}

async function checkRemoval(
  scope: Scope,
  id: number,
  held: readonly GroupState[],
  nodes: Nodes,
): Promise<void> {
  const { contents } = scope;
  const lacksNodes = (state: GroupState): boolean => {
    if (state.wanted <= AUTO_REPLICAS) return false;
    return planReplicas(state, nodes).filter((node) => node !== id).length < state.wanted;
  };
  const tooMany = await scope.groupsWhere(lacksNodes, held);
  if (tooMany.length > 0) {
    throw refusal(
      `Without node ${id} there are too few live, active nodes for the replica count of ${contents.named(tooMany)}. ` +
        'Add a node first, or set their replicas lower or to "auto"',
    );
  }
  // A live node hands its copy on before it goes.
  if (isAlive(nodes, id)) return;
  const onlyHere = await scope.groupsWhere((state) => String(safeReplicasOf(state, nodes)) === `${id}`, held);
  if (onlyHere.length > 0) {
    throw refusal(
      `Node ${id} is down, and holds the only complete copy of ${contents.named(onlyHere)}. ` +
        "Start it again, or give that data up: delete the topics, or force an election in their groups",
    );
  }
}

async function removalWarnings(
  scope: Scope,
  id: number,
  held: readonly GroupState[],
  nodes: Nodes,
): Promise<string[]> {
  const { contents, broker } = scope;
  const shrinking: GroupState[] = [];
  const starved = new Set<string>();
  const pacer = new Pacer();
  for (const state of held.filter(({ wanted }) => wanted === AUTO_REPLICAS)) {
    const count = planReplicas(state, nodes).length;
    if (count < state.replicas.length) {
      shrinking.push(state);
      for (const { topic } of broker.topics.partitionsOfGroup(state.id)) {
        if (topic.settings.minInSyncReplicas > count) starved.add(contents.quoted(topic));
        if (pacer.due) await pacer.rest();
      }
    }
    if (pacer.due) await pacer.rest();
  }

  const warnings: string[] = [];
  if (shrinking.length > 0) {
    const groups = counted(shrinking.length, "replica group");
    warnings.push(`${groups} will have one copy fewer until you add a node: ${contents.named(shrinking)}.`);
  }
  if (starved.size > 0)
    warnings.push(
      `Too few replicas will be left for the minInSyncReplicas of ${namesListed(starved)}, so writes to them will be refused.`,
    );
  if (id === broker.nodeId)
    warnings.push(
      `Node ${id} answers this request, and stops once it is removed. Follow the job on another node.`,
    );
  return warnings;
}

export async function removeNode(scope: Scope, id: number, dryRun: boolean): Promise<Operation> {
  const nodes = assumeStatus(scope, id, "leaving");
  const all = await scope.groupsWhere((state) => holdersOf(state).includes(id));
  const held = scope.inUse(all);
  await checkRemoval(scope, id, held, nodes);
  const warnings = await removalWarnings(scope, id, held, nodes);
  const bytes = await scope.reports.bytesToCopy(held, (state) => copiesToBegin(state, nodes));
  if (!dryRun) {
    await reviveEmptyGroups(scope, all, workingNodes(nodes));
    await scope.setStatus(id, "leaving");
  }
  return { jobId: dryRun ? null : jobIds.remove(id), dryRun, groups: held.length, bytes, warnings };
}
