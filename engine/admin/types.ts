/** The one interface between the engine's thread and the rest. Everything in it is plain data. */
import type { Rates, Traffic } from "../metrics/meter";
import type { NodeTrafficPoint } from "../metrics/metrics";
import type { MetricsRange } from "../metrics/ranges";
import type { TrafficPoint } from "../metrics/series";
import type { EngineName } from "../storage/types";
import type { Origin, Protocol, StorageChoice, TopicSettings } from "../topics/types";
import type { AccountsAdmin } from "./accounts/types";
import type { AmqpAdmin } from "./amqp/types";
import type { ClientAdmin } from "./client-types";
import type { ClusterAdmin } from "./cluster/types";
import type { ConsumerAdmin } from "./consumers/types";
import type { DiskAdmin } from "./disk/types";
import type { OwnAccountAdmin } from "./gate/types";
import type { SegmentAdmin } from "./messages/segment-types";
import type { TraceAdmin } from "./messages/trace-types";
import type { MessageAdmin, ReplayAdmin, SchemaAdmin, TopicSchema } from "./messages/types";
import type { MirrorAdmin } from "./mirror/types";
import type { MqttAdmin } from "./mqtt/types";
import type { SetupAdmin } from "./setup/types";

export { type AuditEntry, INTERFACES, OUTCOMES } from "../access/audit/types";
export type { IfExists, UserFileFormat } from "../access/import/types";
export { rolesWith } from "../access/roles";
export type { Capability } from "../access/types";
export {
  ACTIONS,
  type Action,
  type Permission,
  RESOURCES,
  type Resource,
  ROLES,
  type Role,
  type Token,
  type UserLimits,
} from "../access/types";
export { sumOf } from "../common/lists";
export { FINE_STEPS, LAG_STEPS, METRICS_RANGES, SPAN_SECONDS, type StepSeconds } from "../metrics/ranges";
export { ENGINE_NAMES } from "../storage/types";
export { countBetween, gapsOf } from "../topics/gaps";
export { PROTOCOLS } from "../topics/types";
export type { ImportOutcome, RuleView, UserDeletion, UserView } from "./accounts/types";
export * from "./amqp/types";
export type { ClientListRequest, ClientView } from "./client-types";
export { jobIds } from "./cluster/job-ids";
export type * from "./cluster/types";
export * from "./consumers/types";
export type * from "./disk/types";
export type { Account } from "./gate/types";
export type * from "./messages/segment-types";
export type * from "./messages/trace-types";
export type * from "./messages/types";
export type * from "./mirror/types";
export * from "./mqtt/types";
export type {
  EngineName,
  MetricsRange,
  NodeTrafficPoint,
  Protocol,
  Rates,
  StorageChoice,
  TopicSettings,
  Traffic,
  TrafficPoint,
};

export interface PageRequest {
  limit: number;
  cursor?: string;
}

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

/** The worst first. A topic has the worst that applies to any of its partitions. */
export const TOPIC_HEALTHS = ["offline", "failed", "damaged", "under-replicated", "healthy"] as const;
export type TopicHealth = (typeof TOPIC_HEALTHS)[number];

export const REPLICA_STATES = ["leader", "in-sync", "lagging", "offline"] as const;

export interface ReplicaView {
  node: number;
  /** `lagging` is alive and outside the ISR, as is a replica that is being copied. */
  state: (typeof REPLICA_STATES)[number];
  /** The offsets that it has yet to be sent. Null where the leader does not know. */
  lagMessages: number | null;
}

/** What every node knows of a partition. */
export interface PartitionPlacement {
  id: number;
  /** The id of its replica group. */
  group: number;
  /** -1 while there is none. */
  leader: number;
  leaderEpoch: number;
  replicas: number[];
  /** While replicas move: what `replicas` becomes. */
  target: number[] | null;
  isr: number[];
  /** One for each node in `replicas` or `target`. */
  replicaStates: ReplicaView[];
}

export interface SpanView {
  engine: EngineName;
  startOffset: number;
  endOffset: number;
  bytes: number;
}

/** What only its leader knows. */
export interface PartitionExtent {
  available: true;
  startOffset: number;
  endOffset: number;
  highWatermark: number;
  bytes: number;
  spans: SpanView[];
}

/** The partition has no leader, or its leader did not answer in time. `spans` is empty. */
export interface UnknownExtent {
  available: false;
  startOffset: null;
  endOffset: null;
  highWatermark: null;
  bytes: null;
  spans: SpanView[];
}

export type PartitionView = PartitionPlacement & (PartitionExtent | UnknownExtent);

export interface HoldView {
  /** Such as `queue "jobs"`. */
  holder: string;
  /** Counted in offsets. */
  messages: number;
}

export interface TopicView extends Omit<TopicSettings, "schema" | "kafkaConfigs"> {
  name: string;
  createdAt: number;
  storage: StorageChoice;
  origin: Origin | null;
  /** Its text may be long, so `getSchema` gives that. */
  schemaFormat: TopicSchema["format"] | null;
  /** Who is owed messages that must therefore stay: the 20 who are owed most. Null in a list, or if one cannot tell now. */
  holds: HoldView[] | null;
  /** It is pinned to `memory` and what is held fills the budget, so it takes no more for now. */
  heldBack: boolean;
  /** The count in effect, which is never 0. */
  replicas: number;
  /** `replicas` grows to three as nodes join. */
  autoReplicas: boolean;
  partitionCount: number;
  partitions: PartitionView[];
  /** How many partitions `messages` and `bytes` leave out, since they are not `available`. */
  unavailablePartitions: number;
  /** Counted in offsets, so an upper bound where `messagesEstimated` is set. */
  messages: number;
  messagesEstimated: boolean;
  bytes: number;
  health: TopicHealth;
  /** Averaged over the last five seconds. */
  rates: Rates;
  /** Recent messages in per second, oldest first; empty for a topic with no traffic. */
  sparkline: number[];
  /** Advice, such as moving a busy `kv` topic to `segment`. */
  hint: string | null;
}

export interface TopicFields extends Partial<Omit<TopicSettings, "replicas" | "schema" | "kafkaConfigs">> {
  partitions?: number;
  replicas?: number | "auto";
  storage?: EngineName | "auto";
}

/** What a call removed or, in a dry run, would remove. */
export interface Loss {
  messages: number;
  bytes: number;
}

/** In a dry run, the topic as it would be. */
export interface TopicOutcome extends TopicView {
  dryRun: boolean;
  warnings: string[];
  removes: Loss;
}

export interface Alert {
  id: string;
  severity: "critical" | "warning" | "info";
  message: string;
  topic: string | null;
  queue?: { id: string; name: string; vhost: string };
  /** A consumer group's id. */
  group?: string;
}

export interface Overview {
  time: number;
  version: string;
  nodeId: number;
  startedAt: number;
  /** `host:port`, as clients should type it. */
  addresses: { kafka: string; mqtt: string; amqp: string; http: string };
  /** Clients connect with TLS. */
  tls: boolean;
  /** The listeners that ask for a login, and those that ask for a client's certificate. */
  needLogin: Protocol[];
  needCertificate: Protocol[];
  topics: number;
  topicsByEngine: Record<EngineName, number>;
  partitions: number;
  connections: number;
  usedBytes: Record<EngineName, number>;
  memoryBudgetBytes: number;
  diskFreeBytes: number;
  diskTotalBytes: number;
  traffic: NodeTrafficPoint;
  alerts: Alert[];
}

export interface TopicListRequest extends PageRequest {
  search?: string;
  engine?: EngineName;
  health?: TopicHealth;
  /** `rate` ranks the topics that have traffic, busiest first. */
  sort?: "name" | "rate";
  /** Leaves each topic's `partitions` empty. Without it, a page ends once it holds 10,000 partitions. */
  brief?: boolean;
}

export interface NodeAdmin {
  overview(): Promise<Overview>;
  /** The sum over the live nodes, unless one is named. */
  nodeHistory(request: { range: MetricsRange; node?: number }): Promise<NodeTrafficPoint[]>;
  topicHistory(request: { name: string; range: MetricsRange }): Promise<TrafficPoint[]>;
  /** The last whole second. */
  topicTraffic(request: { name: string }): Promise<TrafficPoint>;
  prometheusText(): Promise<string>;
}

export interface TopicAdmin {
  listTopics(request: TopicListRequest): Promise<Page<TopicView> & { total: number }>;
  getTopic(request: { name: string }): Promise<TopicView>;
  /** The same, for one who may write to it, so that no other gets to upload a file. */
  getTopicToImport(request: { name: string }): Promise<TopicView>;
  createTopic(request: TopicFields & { name: string; dryRun?: boolean }): Promise<TopicOutcome>;
  updateTopic(request: TopicFields & { name: string; dryRun?: boolean }): Promise<TopicOutcome>;
  deleteTopic(request: { name: string; dryRun?: boolean }): Promise<TopicOutcome>;
}

export interface Admin
  extends NodeAdmin,
    AccountsAdmin,
    AmqpAdmin,
    ClientAdmin,
    ClusterAdmin,
    ConsumerAdmin,
    DiskAdmin,
    TopicAdmin,
    MessageAdmin,
    MirrorAdmin,
    MqttAdmin,
    OwnAccountAdmin,
    ReplayAdmin,
    SchemaAdmin,
    SetupAdmin,
    TraceAdmin,
    SegmentAdmin {}
