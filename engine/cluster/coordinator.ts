/** Who holds a replica group. A new leader always has a higher epoch. */
export interface ReplicaState {
  readonly leader: number;
  readonly leaderEpoch: number;
  readonly replicas: readonly number[];
  readonly isr: readonly number[];
}

/** Decides membership and leadership, and hands out the ids that must be unique in the cluster. */
export interface Coordinator {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly nodeCount: number;
  stateOf(groupId: number): ReplicaState;
  /** The first of `count` consecutive ids for topics, partitions and logs. */
  allocateIds(count: number): number;
  allocateProducerId(): Promise<number>;
}
