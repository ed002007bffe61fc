/** Drains and removes nodes. Each only checks and sets the node's status: the controller does the rest. */
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { AUTO_REPLICAS, type GroupState, holdersOf, type Nodes } from "../../cluster/group-state";
import { Pacer } from "../../common/pacer";
import { quoted } from "./contents";
import { reviveEmptyGroups } from "./forced-election";
import { jobIds } from "./job-ids";
import { copiesToEmpty } from "./jobs";
import { canReplace, isAlive, leftToDrain, workingNodes } from "./rules";
import { refusal, type Scope } from "./scope";
import type { Operation } from "./types";
import { counted, namesListed } from "./words";

/** The nodes that would take work once this one does not. */
function requireOthers(scope: Scope, id: number): number[] {
  scope.requireNode(id);
  scope.requireCluster();
  const others = workingNodes(scope.cluster.nodes).filter((node) => node !== id);
  if (others.length === 0) throw refusal(`No other node is live and active, to take over from node ${id}`);
  return others;
}

export async function drainNode(scope: Scope, id: number, dryRun: boolean): Promise<Operation> {
  const others = requireOthers(scope, id);
  if (scope.requireNode(id).status === "leaving")
    throw refusal(`Node ${id} is being removed, which drains it too`);
  const held = scope.inUse(await scope.groupsWhere((state) => holdersOf(state).includes(id)));
  const changing = held.filter((state) => leftToDrain(state, id, others));
  const staying = held.filter((state) => state.id !== CATALOG_GROUP && !canReplace(state, id, others));
  const warnings =
    staying.length > 0
      ? [
          `Node ${id} keeps ${counted(staying.length, "replica")}, since every other live, active node has one ` +
            `already: ${scope.contents.named(staying)}. They move if you add a node.`,
        ]
      : [];
  const bytes = await scope.reports.bytesToCopy(changing, copiesToEmpty(id, others));
  if (!dryRun) await scope.setStatus(id, "draining");
  return { jobId: dryRun ? null : jobIds.drain(id), dryRun, groups: changing.length, bytes, warnings };
}

/** How many nodes could hold the group without this one. A dead node counts: it may come back. */
function placesWithout(id: number, state: GroupState, nodes: Nodes): number {
  const holders = holdersOf(state);
  return [...nodes.values()].filter(
    (node) =>
      node.id !== id &&
      (node.status === "active" || (node.status === "draining" && holders.includes(node.id))),
  ).length;
}

function checkRemoval(
  { cluster: { nodes }, contents }: Scope,
  id: number,
  held: readonly GroupState[],
): void {
  const tooMany = held.filter((state) => state.wanted > placesWithout(id, state, nodes));
  if (tooMany.length > 0) {
    throw refusal(
      `Without node ${id} there are too few nodes for the replica count of ${contents.named(tooMany)}. ` +
        'Add a node first, or set their replicas lower or to "auto"',
    );
  }
  // A live node hands its copy on before it goes.
  if (isAlive(nodes, id)) return;
  const onlyHere = held.filter(({ isr, eligible }) => [...isr, ...eligible].every((node) => node === id));
  if (onlyHere.length > 0) {
    throw refusal(
      `Node ${id} is down, and holds the only complete copy of ${contents.named(onlyHere)}. ` +
        "Start it again, or give that data up: delete the topics, or force an election in their groups",
    );
  }
}

async function removalWarnings(scope: Scope, id: number, held: readonly GroupState[]): Promise<string[]> {
  const { cluster, contents, broker } = scope;
  const placesOf = (state: GroupState): number => placesWithout(id, state, cluster.nodes);
  const shrinking = held.filter(
    (state) => state.wanted === AUTO_REPLICAS && placesOf(state) < state.replicas.length,
  );
  const starved: string[] = [];
  const pacer = new Pacer();
  for (const state of shrinking) {
    const places = placesOf(state);
    for (const { topic } of broker.topics.partitionsOfGroup(state.id)) {
      if (pacer.due) await pacer.rest();
      if (topic.settings.minInSyncReplicas > places) starved.push(quoted(topic));
    }
  }

  const warnings: string[] = [];
  if (shrinking.length > 0) {
    warnings.push(
      `${counted(shrinking.length, "replica group")} will have one copy fewer until you add a node: ${contents.named(shrinking)}.`,
    );
  }
  if (starved.length > 0)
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
  const others = requireOthers(scope, id);
  const all = await scope.groupsWhere((state) => holdersOf(state).includes(id));
  const held = scope.inUse(all);
  checkRemoval(scope, id, held);
  const warnings = await removalWarnings(scope, id, held);
  const bytes = await scope.reports.bytesToCopy(held, copiesToEmpty(id, others));
  if (!dryRun) {
    await reviveEmptyGroups(scope, all, others);
    await scope.setStatus(id, "leaving");
  }
  return { jobId: dryRun ? null : jobIds.remove(id), dryRun, groups: held.length, bytes, warnings };
}
