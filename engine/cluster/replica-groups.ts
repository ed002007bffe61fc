import { CommitStream } from "./commit-stream";
import type { Coordinator, ReplicaState } from "./coordinator";

/** The unit of leadership and replication. */
export interface ReplicaGroup {
  readonly id: number;
  readonly state: ReplicaState;
  /** Disk batches and catalog changes. */
  readonly durable: CommitStream;
  /** `memory` batches, which never wait behind a disk. */
  readonly volatile: CommitStream;
}

export class ReplicaGroups {
  private readonly groups = new Map<number, ReplicaGroup>();

  constructor(readonly coordinator: Coordinator) {}

  get(id: number): ReplicaGroup {
    let group = this.groups.get(id);
    if (!group) {
      const { nodeId } = this.coordinator;
      const state = this.coordinator.stateOf(id);
      group = {
        id,
        state,
        durable: new CommitStream(id, nodeId, state),
        volatile: new CommitStream(id, nodeId, state),
      };
      this.groups.set(id, group);
    }
    return group;
  }

  delete(id: number): void {
    this.groups.delete(id);
  }
}
