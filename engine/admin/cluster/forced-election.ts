/** Gives an offline group a leader that may lack committed data. */
import { forceElection } from "../../cluster/elections";
import { type GroupState, holdersOf, type Nodes } from "../../cluster/group-state";
import { isAlive, isOffline, workingNodes } from "./rules";
import { refusal, type Scope } from "./scope";
import type { ForcedElection } from "./types";
import { nodesNamed } from "./words";

const safeReplicasOf = ({ isr, eligible }: GroupState): number[] => [...isr, ...eligible];

const isStranded = (state: GroupState, nodes: Nodes): boolean =>
  isOffline(state, nodes) && !safeReplicasOf(state).some((node) => isAlive(nodes, node));

function checkStranded(state: GroupState, nodes: Nodes): void {
  if (!isOffline(state, nodes)) throw refusal(`The group is not offline: node ${state.leader} leads it`);
  if (!isStranded(state, nodes))
    throw refusal("A replica with all of its data is alive, and will be elected with no loss");
}

export async function electByForce(
  scope: Scope,
  { id, node, dryRun = false }: { id: number; node?: number; dryRun?: boolean },
): Promise<ForcedElection> {
  const { cluster, contents, reports } = scope;
  const before = scope.requireGroup({ id });
  checkStranded(before, cluster.nodes);
  const holders = holdersOf(before).filter((holder) => isAlive(cluster.nodes, holder));
  const copies = await Promise.all(
    (holders.length > 0 ? holders : workingNodes(cluster.nodes)).map(async (candidate) => {
      const { bytes = 0, offsets = -1 } = (await reports.fromNode(candidate, id)) ?? {};
      return { node: candidate, bytes, offsets };
    }),
  );
  const candidates = copies.sort((a, b) => b.offsets - a.offsets).map(({ node, bytes }) => ({ node, bytes }));
  const leader = node ?? candidates[0]?.node;
  if (leader === undefined) throw refusal("No node is live and active, to lead it");
  if (!candidates.some((candidate) => candidate.node === leader))
    throw refusal(
      `Node ${leader} cannot lead it. Choose among ${nodesNamed(candidates.map((each) => each.node))}`,
    );

  const topics = contents.named([before]);
  const safe = safeReplicasOf(before);
  const warnings = [
    (holders.length > 0
      ? `Node ${leader} was not in sync. Whatever it had not copied of ${topics} is lost for good, though it was acknowledged.`
      : `No replica is alive, so node ${leader} starts empty. All of ${topics} in this group is lost for good.`) +
      (safe.length > 0 ? ` If you can start ${nodesNamed(safe)} again, do that instead.` : ""),
  ];
  if (!dryRun) {
    await scope.update([id], (state) => {
      checkStranded(state, cluster.nodes);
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
  const { nodes } = scope.cluster;
  const applies = (state: GroupState): boolean => isStranded(state, nodes) && !scope.contents.inUse(state.id);
  await scope.update(
    groups.filter(applies).map(({ id }) => id),
    (state) => {
      const leader =
        working.find((node) => state.replicas.includes(node)) ?? working[state.id % working.length];
      return applies(state)
        ? forceElection(state, scope.cluster.nodes, leader as number, Date.now())
        : undefined;
    },
  );
}
