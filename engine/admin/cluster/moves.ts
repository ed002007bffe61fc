/** Starts and cancels the move of one group's replicas. The controller completes it. */

import { isWilling } from "../../cluster/elections";
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { changeGroup, type GroupState, type Nodes } from "../../cluster/group-state";
import { planReplicas } from "../../cluster/placement";
import { BrokerError } from "../../common/errors";
import { counted, nodesNamed } from "../words";
import { isShared } from "./contents";
import { jobIds } from "./job-ids";
import { isOffline, sameNodes } from "./rules";
import { refusal, type Scope } from "./scope";
import type { GroupRef, Operation } from "./types";

export function startMove(state: GroupState, target: readonly number[], cause: string): GroupState {
  return changeGroup(state, { target }, { time: Date.now(), kind: "move", cause });
}

function checkMove(scope: Scope, state: GroupState, target: readonly number[]): void {
  if (state.id === CATALOG_GROUP) throw refusal("The catalog cannot move: every node holds it");
  if (new Set(target).size !== target.length)
    throw new BrokerError("INVALID_REPLICAS", "replicas: a node is named more than once");
  const count = state.replicas.length;
  if (target.length !== count) {
    throw new BrokerError(
      "INVALID_REPLICAS",
      `replicas: name ${counted(count, "node")}, as many as it has now. To change the count, set the topic's replicas`,
    );
  }
  for (const id of target) {
    const node = scope.requireNode(id);
    if (isWilling(node)) continue;
    const condition = node.status !== "active" ? node.status : node.presence ? "stopping" : "down";
    throw refusal(`Node ${id} is ${condition}, so it takes no replica`);
  }
  if (state.target && !sameNodes(state.target, target))
    throw refusal(`It is already moving to ${nodesNamed(state.target)}. Wait for that, or cancel it`);
  if (isOffline(state, scope.cluster.nodes))
    throw refusal("It is offline, so there is no leader to copy from");
}

export async function moveReplicas(
  scope: Scope,
  ref: GroupRef,
  target: readonly number[],
  dryRun: boolean,
): Promise<Operation> {
  const { contents, reports } = scope;
  const before = scope.requireGroup(ref);
  checkMove(scope, before, target);
  const copies = before.target ? 0 : target.filter((node) => !before.replicas.includes(node)).length;
  const bytes = await reports.bytesToCopy([before], () => copies);
  const { partitionCount } = await contents.tally(before.id);
  const warnings =
    isShared(before.id) && partitionCount > 1
      ? [
          `This is a shared group, so all its ${counted(partitionCount, "partition")} move: ${contents.named([before])}.`,
        ]
      : [];
  const isPlanned = (state: GroupState): boolean => String(state.target ?? state.replicas) === String(target);
  if (!dryRun) {
    await scope.update([before.id], (state) => {
      checkMove(scope, state, target);
      return isPlanned(state)
        ? undefined
        : startMove(state, target, `An operator moved it to ${nodesNamed(target)}`);
    });
  }
  const jobId = dryRun ? null : jobIds.move(before.id, target);
  return { jobId, dryRun, groups: isPlanned(before) ? 0 : 1, bytes, warnings };
}

/** A new replica that is in sync already stays until the controller can drop it safely. */
export function withoutMove(state: GroupState, nodes: Nodes): GroupState {
  const { replicas, target, eligible } = state;
  if (!target) throw refusal("It is not moving");
  const event = { time: Date.now(), kind: "move", cause: "An operator cancelled the move" } as const;
  const next = changeGroup(state, { target: undefined, handTo: undefined }, event);
  if (!sameNodes(planReplicas(next, nodes), replicas))
    throw refusal(
      "The cluster would start this move again: it follows from a drain, a removal or a replica count",
    );
  if (next.eligible.length < eligible.length)
    throw refusal(
      "A new replica that is down may hold the last complete copy. Wait until the group is in sync",
    );
  return next;
}
