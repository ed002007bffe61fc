/** What protocols and the admin interface see of the cluster. A single node is a cluster of one. */
import type { Address, GroupState, NodeStatus, Nodes } from "./group-state";
import type { LeaderCalls } from "./peers";

/** A follower as its leader sees it. */
export interface FollowerLag {
  readonly nodeId: number;
  readonly connected: boolean;
  /** An estimate of what it has yet to copy. */
  readonly bytes: number;
  /** Since it last held all that the leader had. */
  readonly ms: number;
}

export interface Cluster extends LeaderCalls {
  readonly nodeId: number;
  /** Of this process: above that of every earlier start. */
  readonly incarnation: number;
  /** False on a single node, whose only peer is itself. */
  readonly isClustered: boolean;
  readonly coordinatorReachable: boolean;
  readonly nodes: Nodes;
  /** False while this node is behind on the catalog, so a topic that it lacks may well exist. */
  readonly knowsTopics: boolean;

  /** The groups that the coordinator stores. A single node has none, and leads whatever id is asked for. */
  groups(): Iterable<GroupState>;
  stateOf(groupId: number): GroupState | undefined;
  /**
   * Resolves with the group's leader as this node sees it, once it is sure that no later one had begun to lead
   * at the call. It needs an answer from all the group's replicas or from the coordinator, and else rejects.
   */
  confirmLeader(groupId: number): Promise<number>;
  /** Empty unless this node leads the group. */
  lagsOf(groupId: number): FollowerLag[];
  /** By partition id, the offsets that a follower has yet to be sent, for those where there are any. */
  partitionLagsOf(groupId: number, nodeId: number): ReadonlyMap<number, number>;
  /** Why traffic should not come here yet, or any more. Empty when the node is ready. */
  unreadyReasons(): string[];

  /** Adds to the addresses that other nodes give out for this one. */
  advertise(addresses: Readonly<Record<string, Address>>): Promise<void>;
  /** Hands every leadership to another node, as far as it can in a few seconds. Call it before stopping. */
  handOver(): Promise<void>;

  /** The controller does what follows from it. Rejects with INVALID_ARGUMENT on a single node. */
  setNodeStatus(nodeId: number, status: NodeStatus): Promise<void>;
  /**
   * Stores what `change` makes of the group's state, and calls it again if that has changed meanwhile.
   * `change` returns `undefined` to leave the group as it is. Rejects with INVALID_ARGUMENT on a single node.
   */
  updateGroup(groupId: number, change: (state: GroupState) => GroupState | undefined): Promise<void>;
}

export interface EtcdOptions {
  readonly endpoints: readonly string[];
  /** Every key starts with it, so that clusters can share an etcd. */
  readonly prefix: string;
  /** A node that is silent for this long counts as dead. */
  readonly leaseSeconds: number;
  readonly login?: { readonly user: string; readonly password: string } | undefined;
  /** Paths of PEM files. */
  readonly tls?: { readonly ca?: string; readonly cert?: string; readonly key?: string } | undefined;
}

export interface ClusterOptions {
  readonly etcd: EtcdOptions;
  readonly secret: string;
  readonly bindHost: string;
  /** What other nodes dial. Port 0 takes any free one. */
  readonly peer: Address;
  /** A follower that lags for this long leaves the ISR. */
  readonly maxLagMs: number;
  /** For tests, whose leases never lapse. Otherwise it follows from the lease. */
  readonly failoverMs?: number | undefined;
  /** The node must stop. */
  onExpelled(reason: string): void;
}
