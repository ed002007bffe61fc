import type { GroupState, NodeStatus, Nodes, Presence } from "./group-state";

/** What a node keeps on disk about itself. */
export interface NodeRecord {
  readonly clusterId: string;
  readonly nodeId: number;
  /** The incarnation of its last start. */
  readonly epoch: number;
  readonly nextId: number;
  /** Set once the folder belongs to a cluster, and can no longer run alone. */
  readonly membership?: {
    /** Random, so that a wiped or swapped folder is told from the one that the cluster knows. */
    readonly folderId: string;
    /** One that etcd had reached. A lower one means that etcd lost writes. */
    readonly revision: number;
  };
}

/** Knows membership and leadership, and hands out the ids that must be unique in the cluster. */
export interface Coordinator {
  readonly clusterId: string;
  readonly nodeId: number;
  /** Of this process: above that of every earlier start, of any node. */
  readonly incarnation: number;
  /** Every member, alive or not. */
  readonly nodes: Nodes;
  /** What the node must keep on disk now. */
  readonly record: NodeRecord;

  stateOf(groupId: number): GroupState | undefined;
  /** Whether a group of this id was stored. */
  hasGroup(groupId: number): boolean;
  /** The first of `count` consecutive ids for a topic and its partitions. None is ever given twice. */
  allocateIds(count: number): number | Promise<number>;
  /** Changes this process's presence, for as long as it runs. */
  announce(change: Partial<Pick<Presence, "addresses" | "damaged" | "stopping">>): Promise<void>;
  /** Ends this process's presence at once. */
  close(): Promise<void>;
}

export interface GroupWrite {
  readonly id: number;
  /** The version that it replaces; 0 if the group must not exist yet. */
  readonly version: number;
  /** Absent to delete the group. */
  readonly state: GroupState | undefined;
  /** Another group, which must be at this version still. */
  readonly guard?: { readonly id: number; readonly version: number };
}

export interface CoordinatorChange {
  /** Those that were written or deleted. */
  readonly groupIds: readonly number[];
  readonly nodesChanged: boolean;
}

/**
 * The coordinator of a cluster. What it shows is the store as it stood at one moment, perhaps a past one,
 * and that moment only moves forward.
 */
export interface SharedCoordinator extends Coordinator {
  /** False while the store does not answer. */
  readonly reachable: boolean;

  groups(): Iterable<GroupState>;
  /** Resolves when this view shows all that was stored before the call. Rejects with COORDINATOR_UNAVAILABLE. */
  catchUp(): Promise<void>;
  /** `listener` runs after each step forward, when all of that step shows. */
  subscribe(listener: (change: CoordinatorChange) => void): void;

  /**
   * One compare-and-swap. Resolves with whether it was applied, once this view has reached that moment.
   * Rejects with COORDINATOR_UNAVAILABLE if the outcome is unknown: the write may still land later.
   */
  writeGroup(write: GroupWrite): Promise<boolean>;
  /** Rejects with NODE_NOT_FOUND for one that is no member. */
  setNodeStatus(nodeId: number, status: NodeStatus): Promise<void>;
  /** Ends the membership of a node that is `leaving`. Its data folder is refused from then on. */
  forgetNode(nodeId: number): Promise<void>;
}

/** What a node brings when it joins a cluster, or founds one. */
export interface JoinRequest {
  readonly nodeId: number;
  /** Absent in a new data folder. */
  readonly stored: NodeRecord | undefined;
  /** The folder holds topics. Unless it belongs to this cluster already, it can only found one. */
  readonly hasTopics: boolean;
  /** No id up to this may be given out. */
  readonly highestIdSeen: number;
  readonly presence: Pick<Presence, "peer" | "peerTls" | "damaged" | "secretDigest">;
  /** Resolves when the record is on disk. */
  save(record: NodeRecord): Promise<void>;
  /**
   * Called on the node that founds the cluster, before its record gets a `membership`, and again after a
   * start that did not finish the founding. Returns the groups to store before any other node may join.
   */
  found(incarnation: number): Promise<GroupState[]>;
  /** The node must stop: it was removed, another process has its id, or the store lost writes. */
  onExpelled(reason: string): void;
}
