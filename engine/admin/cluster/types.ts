/** The cluster's part of `Admin`. Everything in it is plain data. */

import type { GroupEvent, NodeStatus } from "../../cluster/group-state";
import type { ReplayProgress } from "../messages/types";
import type { Page, PageRequest, ReplicaView } from "../types";

/** The worst first. A group has the worst that applies. */
export const GROUP_HEALTHS = ["offline", "under-min-isr", "under-replicated", "moving", "healthy"] as const;
export type GroupHealth = (typeof GROUP_HEALTHS)[number];

export const JOB_KINDS = [
  "drain",
  "remove",
  "move",
  "import-users",
  "rebalance-leaders",
  "spread-replicas",
  "redrive",
  "replay",
] as const;

export interface NodeView {
  id: number;
  alive: boolean;
  status: NodeStatus;
  /** It is handing its leaderships over, and about to stop. */
  stopping: boolean;
  /** `host:port` by listener. Empty while it is down. */
  addresses: Record<string, string>;
  /** Counted in replica groups. */
  leaders: number;
  replicas: number;
  outOfSync: number;
}

/** Shared groups that hold nothing are in no count. */
export interface GroupCounts {
  total: number;
  offline: number;
  underMinIsr: number;
  /** With those under their minimum ISR, and without the offline ones. */
  underReplicated: number;
  moving: number;
}

/** What a further node must be told, to join. */
export interface EtcdFacts {
  endpoints: string[];
  prefix: string;
}

export interface ClusterView {
  clusterId: string;
  /** The node that answered. */
  nodeId: number;
  controller: number | null;
  /** Null on a single node. */
  etcd: (EtcdFacts & { reachable: boolean }) | null;
  nodes: NodeView[];
  groups: GroupCounts;
}

/** What a replica group holds. */
export interface GroupContents {
  id: number;
  kind: "partition" | "shared" | "catalog";
  partitionCount: number;
  /** The first few. In a list for one topic, that topic's. */
  partitions: { topic: string; partition: number; internal: boolean }[];
}

export interface MemberView extends Pick<ReplicaView, "node" | "state"> {
  move: "joining" | "leaving" | null;
  /** An estimate of what it has yet to copy. Null where the leader did not say. */
  lagBytes: number | null;
  /** Since it last held all that the leader had. */
  lagMs: number | null;
}

export interface GroupView extends GroupContents {
  health: GroupHealth;
  /** -1 while there is none. */
  leader: number;
  leaderEpoch: number;
  replicas: number[];
  target: number[] | null;
  isr: number[];
  /** The highest of its topics'. */
  minIsr: number;
  /** The leader's copy. Given only while the group moves. */
  bytes: number | null;
  members: MemberView[];
}

export interface GroupListRequest extends PageRequest {
  topic?: string;
  /** Only the groups whose replicas are moving. */
  moving?: boolean;
}

/** One event, in all the groups where it happened at about the same time. */
export interface HistoryRow {
  /** Of the first. */
  time: number;
  kind: GroupEvent["kind"];
  cause: string;
  groupCount: number;
  /** The first few. */
  groups: GroupContents[];
  /** Those that the groups had afterwards. */
  leaders: number[];
  /** Null unless it was the same in all. */
  isr: number[] | null;
}

/** What an operation began or, in a dry run, would begin. */
export interface Operation {
  /** Null in a dry run. */
  jobId: string | null;
  dryRun: boolean;
  /** How many replica groups change. */
  groups: number;
  /** An estimate of what is copied. */
  bytes: number;
  warnings: string[];
}

export interface Job {
  id: string;
  kind: (typeof JOB_KINDS)[number];
  state: "running" | "done" | "cancelled" | "failed";
  groupsLeft: number;
  bytesLeft: number;
  /** What keeps it from ending by itself, or made it fail. */
  blockers: string[];
  /** Of a redrive. */
  messages?: { total: number; moved: number; skipped: number };
  replay?: ReplayProgress;
  /** Of an import of users. */
  passwords?: { total: number; hashed: number };
}

export interface ForcedElection {
  dryRun: boolean;
  leader: number;
  /** The live nodes that could lead, with the size of their copy, the fullest first. */
  candidates: { node: number; bytes: number }[];
  warnings: string[];
}

export interface DryRun {
  dryRun?: boolean;
}

export type GroupRef = { id: number } | { name: string; partition: number };

export interface ClusterAdmin {
  cluster(): Promise<ClusterView>;
  listReplicaGroups(request: GroupListRequest): Promise<Page<GroupView> & { total: number }>;
  clusterHistory(request: PageRequest & { topic?: string }): Promise<Page<HistoryRow>>;

  safeToStop(request: { id: number }): Promise<{ safe: boolean; reasons: string[] }>;
  drainNode(request: { id: number } & DryRun): Promise<Operation>;
  /** Ends a drain or a removal. */
  activateNode(request: { id: number }): Promise<ClusterView>;
  removeNode(request: { id: number } & DryRun): Promise<Operation>;

  moveReplicas(request: GroupRef & { replicas: number[] } & DryRun): Promise<Operation>;
  cancelMove(request: GroupRef): Promise<GroupView>;
  rebalanceLeaders(request: DryRun): Promise<Operation>;
  spreadReplicas(request: DryRun): Promise<Operation>;
  forceElection(request: { id: number; node?: number } & DryRun): Promise<ForcedElection>;

  getJob(request: { id: string }): Promise<Job>;
}
