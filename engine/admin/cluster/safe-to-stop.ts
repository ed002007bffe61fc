/** What would suffer if a node stopped now. */

import { isIntact } from "../../cluster/elections";
import type { GroupState } from "../../cluster/group-state";
import { Pacer } from "../../common/pacer";
import { counted, namesListed, nodesNamed } from "../words";
import { liveIsrOf } from "./rules";
import type { Scope } from "./scope";

export async function reasonsNotToStop(scope: Scope, id: number): Promise<string[]> {
  const { cluster, contents } = scope;
  if (!scope.requireNode(id).presence) return [];
  if (!cluster.isClustered)
    return ["It is the only node: every topic goes offline, and memory data is lost."];

  const silent = (await scope.reports.silentNodes()).filter((node) => node !== id);
  const { nodes } = cluster;
  const staysUp = (node: number): boolean => node !== id && !silent.includes(node);
  const offline: GroupState[] = [];
  const underMinIsr: GroupState[] = [];
  const memoryTopics: string[] = [];
  const pacer = new Pacer();
  for (const state of await scope.groupsWhere(
    (group) => group.isr.includes(id) && contents.inUse(group.id),
  )) {
    if (pacer.due) await pacer.rest();
    const others = liveIsrOf(state, nodes).filter(staysUp);
    // A replica that has restarted since it was in sync holds nothing in memory, and may not be elected.
    const heirs = [...others, ...state.eligible.filter(staysUp)].filter((node) =>
      isIntact(state, nodes, node),
    );
    if (heirs.length === 0) {
      offline.push(state);
      memoryTopics.push(
        ...(await contents.tally(state.id)).memoryTopics.map((topic) => contents.quoted(topic)),
      );
    } else if (others.length < (await contents.minIsr(state))) underMinIsr.push(state);
  }

  const reasons: string[] = [];
  const addGroups = (groups: readonly GroupState[], fate: string): void => {
    if (groups.length > 0)
      reasons.push(`${counted(groups.length, "replica group")} would ${fate}: ${contents.named(groups)}.`);
  };
  if (!cluster.coordinatorReachable)
    reasons.push("etcd is unreachable, so no other node could take over what this one leads.");
  addGroups(offline, "go offline, with no other replica in sync");
  addGroups(underMinIsr, "have too few replicas in sync to take writes");
  if (memoryTopics.length > 0)
    reasons.push(`Messages that only its memory holds would be lost: ${namesListed(memoryTopics)}.`);
  if (silent.length > 0 && offline.length + underMinIsr.length > 0)
    reasons.push(`There is no answer from ${nodesNamed(silent)}, which this counts as down.`);
  return reasons;
}
