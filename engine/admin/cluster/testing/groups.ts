import { type GroupState, newGroup } from "../../../cluster/group-state";

/** With every replica in sync, and led by the first. */
export const groupOn = (id: number, replicas: number[], fields: Partial<GroupState> = {}): GroupState => ({
  ...newGroup({ id, replicas, wanted: replicas.length, leaderEpoch: 1 }, () => 1),
  ...fields,
});
