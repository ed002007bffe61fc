import type { MemberSummary } from "../../protocols/kafka/groups/membership";
import type { MetricsRange, Page, PageRequest } from "../types";

export const CONSUMER_GROUP_STATES = ["stable", "rebalancing", "empty"] as const;
export type ConsumerGroupState = (typeof CONSUMER_GROUP_STATES)[number];
export type { MemberSummary };

/** Each is null where no partition gives it: the group has no offset there, or the leader did not answer. */
export interface Lag {
  /** Offsets between the committed one and the end. */
  lag: number | null;
  /** How long the oldest message that is not committed has been in the broker. */
  secondsBehind: number | null;
}

export interface ConsumerGroupSummary extends Lag {
  id: string;
  state: ConsumerGroupState;
  protocol: "classic" | "consumer";
  /** `consumer`, `connect` and so on. Empty for a group that only keeps offsets. */
  protocolType: string;
  coordinator: number;
  memberCount: number;
  topics: string[];
  /** Partitions whose leader did not answer, and that the lag leaves out. */
  unavailablePartitions: number;
  /** These four are of the whole group, over the last minute. Null until it has been watched for a while. */
  producedPerSecond: number | null;
  consumedPerSecond: number | null;
  /** Also null while the lag is not shrinking. */
  secondsToCatchUp: number | null;
  /** Oldest first. */
  recentLag: number[];
}

export interface PartitionLag extends Lag {
  topic: string;
  partition: number;
  offset: number | null;
  committedAt: number | null;
  startOffset: number | null;
  endOffset: number | null;
  memberId: string | null;
}

export interface ConsumerGroupView extends ConsumerGroupSummary {
  assignor: string | null;
  generation: number;
  members: MemberSummary[];
  partitions: PartitionLag[];
}

export interface LagPoint {
  time: number;
  /** The highest in the point's step. */
  lag: number;
  /** These two are null where there was no sample before. */
  producedPerSecond: number | null;
  consumedPerSecond: number | null;
}

export interface ConsumerGroupListRequest extends PageRequest {
  /** Part of an id, in any letter case. */
  search?: string;
  state?: ConsumerGroupState;
  /** Only the groups that read it, with their lag in it alone. */
  topic?: string;
}

export interface ConsumerGroupPage extends Page<ConsumerGroupSummary> {
  total: number;
  /** Some groups may be missing, since their coordinator is loading or did not answer. */
  incomplete: boolean;
}

export const RESET_TARGETS = ["earliest", "latest", "time", "shift", "exact"] as const;

export interface ResetRequest {
  id: string;
  to: (typeof RESET_TARGETS)[number];
  /** Each goes with its target, and with no other. */
  time?: number;
  shift?: number;
  offset?: number;
  /** Every topic that the group has offsets in, unless given. */
  topic?: string;
  partitions?: number[];
  dryRun?: boolean;
}

export interface OffsetMove {
  topic: string;
  partition: number;
  from: number | null;
  to: number;
  /** After the move. */
  lag: number;
}

export interface ResetOutcome {
  id: string;
  dryRun: boolean;
  warnings: string[];
  partitions: OffsetMove[];
  /** Offsets that the group will now never read, and that it will read again. */
  skipped: number;
  replayed: number;
}

export interface ConsumerGroupRemoval {
  id: string;
  dryRun: boolean;
  removes: { offsets: number };
}

export interface ConsumerAdmin {
  listConsumerGroups(request: ConsumerGroupListRequest): Promise<ConsumerGroupPage>;
  getConsumerGroup(request: { id: string }): Promise<ConsumerGroupView>;
  consumerGroupHistory(request: { id: string; range: MetricsRange }): Promise<LagPoint[]>;
  resetConsumerGroup(request: ResetRequest): Promise<ResetOutcome>;
  deleteConsumerGroup(request: { id: string; dryRun?: boolean }): Promise<ConsumerGroupRemoval>;
}
