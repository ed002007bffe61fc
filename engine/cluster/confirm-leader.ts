/** A node that was paused or cut off goes on believing in a leader, perhaps itself, that has been replaced. */
import { BrokerError } from "../common/errors";
import type { SharedCoordinator } from "./coordinator";
import { holdersOf, NO_LEADER } from "./group-state";
import type { PeerCalls } from "./peers";

export const EPOCH_METHOD = "group.epoch";
/** A replica that takes longer to answer is not waited for, and the coordinator is asked. */
const WITNESS_MS = 300;

/** See `Cluster.confirmLeader`. */
export async function confirmLeader(
  coordinator: SharedCoordinator,
  peers: PeerCalls,
  groupId: number,
): Promise<number> {
  const state = coordinator.stateOf(groupId);
  if (state && state.leader !== NO_LEADER) {
    // The next leader is one of these, and leads only once it has seen its epoch.
    const asking = holdersOf(state).map((id) => peers.call<number>(id, EPOCH_METHOD, groupId, WITNESS_MS));
    const newest = await Promise.all(asking).then(
      (epochs) => Math.max(...epochs),
      () => undefined,
    );
    if (newest !== state.leaderEpoch) await coordinator.catchUp();
    if (coordinator.stateOf(groupId)?.leaderEpoch === state.leaderEpoch) return state.leader;
  }
  throw new BrokerError("LEADER_NOT_READY", `Replica group ${groupId} is changing its leader`);
}
