/** Gives an offline group a leader that may lack committed data. */
import { elect, forceElection, keepsItsDisk } from "../../cluster/elections";
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { type GroupState, holdersOf, isAlive, NO_LEADER, type Nodes } from "../../cluster/group-state";
import { nodesNamed } from "../words";
import { workingNodes } from "./rules";
import { refusal, type Scope } from "./scope";
import type { ForcedElection } from "./types";

/** Those whose disk holds all that is committed, alive or not. */
export const safeReplicasOf = (state: GroupState, nodes: Nodes): number[] =>
  [...state.isr, ...state.eligible].filter((node) => keepsItsDisk(state, nodes, node));

/** Offline, and the controller will not change that however long it waits. */
const isStranded = (state: GroupState, nodes: Nodes): boolean =>
  state.leader === NO_LEADER && elect(state, nodes, Date.now(), true) === undefined;

function checkStranded(state: GroupState, nodes: Nodes): void {
  if (state.leader !== NO_LEADER) throw refusal(`The group is not offline: node ${state.leader} leads it`);
  if (!isStranded(state, nodes))
    throw refusal("A replica that was in sync is alive, and is about to be elected");
}

/** The other nodes would take the topics that it lacks for deleted, and pass for in sync without their data. */
export function checkKnowsTopics(state: GroupState, nodes: Nodes, leader: number): void {
  if (state.id !== CATALOG_GROUP || safeReplicasOf(state, nodes).includes(leader)) return;
  throw refusal(
    `Node ${leader} may lack topics, so it cannot lead the catalog. If no node that was in sync can be started, ` +
      'make a new cluster from one folder with "braidmq detach"',
  );
}

function describeLoss({ cluster: { nodes }, contents }: Scope, state: GroupState, leader: number): string {
  const topics = contents.named([state]);
  const safe = safeReplicasOf(state, nodes);
  const away = safe.filter((node) => !isAlive(nodes, node));
  let loss = `Node ${leader} has no copy, so all that this group holds of ${topics} is lost for good.`;
  if (safe.includes(leader))
    loss = `Node ${leader} was in sync and has restarted. What it had not synced of ${topics}, and all memory data, is lost for good.`;
  else if (holdersOf(state).includes(leader))
    loss = `Node ${leader} was not in sync. What it had not copied of ${topics} is lost for good, though it was acknowledged.`;
  const advice = away.length > 0 ? ` If you can start ${nodesNamed(away)} again, do that instead.` : "";
  return `${loss} Offsets jump ahead, so that none is used twice.${advice}`;
}

/** The best first. With no replica alive, any working node can start the group empty. */
async function candidatesFor(
  { cluster: { nodes }, reports }: Scope,
  state: GroupState,
): Promise<ForcedElection["candidates"]> {
  const safe = safeReplicasOf(state, nodes);
  const holders = holdersOf(state).filter((node) => isAlive(nodes, node));
  const copies = await Promise.all(
    (holders.length > 0 ? holders : workingNodes(nodes)).map(async (node) => {
      const { bytes = 0, offsets = -1 } = (await reports.fromNode(node, state.id)) ?? {};
      return { node, bytes, offsets, safety: Number(safe.includes(node)) };
    }),
  );
  return copies
    .sort((a, b) => b.safety - a.safety || b.offsets - a.offsets)
    .map(({ node, bytes }) => ({ node, bytes }));
}

export async function electByForce(
  scope: Scope,
  { id, node, dryRun = false }: { id: number; node?: number; dryRun?: boolean },
): Promise<ForcedElection> {
  const { cluster } = scope;
  const before = scope.requireGroup({ id });
  checkStranded(before, cluster.nodes);
  const candidates = await candidatesFor(scope, before);
  const choices = candidates.map((candidate) => candidate.node);
  if (choices.length === 0) throw refusal("No node is live and active, to lead it");
  const leader = node ?? (choices[0] as number);
  if (!choices.includes(leader))
    throw refusal(`Node ${leader} cannot lead it. Only ${nodesNamed(choices)} can`);
  checkKnowsTopics(before, cluster.nodes, leader);
  const warnings = [describeLoss(scope, before, leader)];
  if (!dryRun) {
    await scope.update([id], (state) => {
      checkStranded(state, cluster.nodes);
      checkKnowsTopics(state, cluster.nodes, leader);
      return forceElection(state, cluster.nodes, leader, Date.now());
    });
  }
  return { dryRun, leader, candidates, warnings };
}

/** A shared group that holds nothing has nothing to lose, and must not keep a dead node in the cluster. */
export async function reviveEmptyGroups(
  scope: Scope,
  groups: readonly GroupState[],
  working: readonly number[],
): Promise<void> {
  const { cluster, contents } = scope;
  const applies = (state: GroupState): boolean =>
    isStranded(state, cluster.nodes) && !contents.inUse(state.id);
  await scope.update(
    groups.filter(applies).map(({ id }) => id),
    (state) => {
      const leader =
        working.find((node) => state.replicas.includes(node)) ?? working[state.id % working.length];
      return applies(state) ? forceElection(state, cluster.nodes, leader as number, Date.now()) : undefined;
    },
  );
}
