/** The one interface between the engine's thread and the rest. Everything in it is plain data. */
import type { Rates, Traffic } from "../metrics/meter";
import type { NodeTrafficPoint } from "../metrics/metrics";
import type { MetricsRange, TrafficPoint } from "../metrics/series";
import type { EngineName } from "../storage/types";
import type { Protocol, StorageChoice, TopicSettings } from "../topics/types";
import type { ClientAdmin } from "./client-types";
import type { ClusterAdmin } from "./cluster/types";
import type { ConsumerAdmin } from "./consumers/types";

export { ENGINE_NAMES } from "../storage/types";
export { PROTOCOLS } from "../topics/types";
export type { ClientListRequest, ClientView } from "./client-types";
export { jobIds } from "./cluster/job-ids";
export type * from "./cluster/types";
export * from "./consumers/types";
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

export interface TopicView extends Omit<TopicSettings, "kafkaConfigs"> {
  name: string;
  createdAt: number;
  storage: StorageChoice;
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

export interface TopicFields extends Partial<Omit<TopicSettings, "replicas" | "kafkaConfigs">> {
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

export type Encoding = "utf8" | "base64";

export interface Header {
  key: string;
  value: string | null;
  /** Of this header's value; `utf8` if absent. */
  encoding?: Encoding;
}

export interface NewMessage {
  key?: string | null;
  /** Null is a tombstone. */
  value: string | null;
  encoding?: Encoding;
  headers?: Header[];
  tag?: string;
  id?: string;
  timestamp?: number;
}

export interface PublishResult {
  partition: number;
  /** Of the first message stored; the end offset when all were duplicates. */
  baseOffset: number;
  /** Messages stored. */
  count: number;
  /** Messages acknowledged and not stored, because their `id` was seen within the window. */
  duplicates: number;
}

export interface MessageView {
  partition: number;
  offset: number;
  timestamp: number;
  key: string | null;
  value: string | null;
  /** `base64` when the key or the value is not UTF-8. */
  encoding: Encoding;
  /** With `tag` and `id`, which are the headers of those names. */
  headers: Header[];
  valueBytes: number;
  /** The value was cut to `maxValueBytes`. */
  truncated: boolean;
}

export interface MessageFilter {
  partition?: number;
  /** The first offset to consider, in each partition. */
  offset?: number;
  /** Record timestamps, both inclusive. */
  from?: number;
  to?: number;
  key?: string;
  tag?: string;
  id?: string;
  /** Text in the key, the value or a header's value. */
  contains?: string;
}

export interface MessageQuery extends MessageFilter, PageRequest {
  name: string;
  /** `oldest` first unless given. */
  order?: "oldest" | "newest";
  maxValueBytes?: number;
}

/** Offsets that a scan stepped over, because their producer sent records that cannot be decoded. */
export interface UnreadableRange {
  partition: number;
  startOffset: number;
  endOffset: number;
  reason: string;
}

/** A scan does bounded work per call, so a page can be short or empty and still have a `nextCursor`. */
export interface MessagePage extends Page<MessageView> {
  /** The offsets that this call covered. */
  scanned: { partition: number; startOffset: number; endOffset: number }[];
  /** How many offsets later pages have yet to cover. */
  remainingOffsets: number;
  /** Whoever shows or exports the page must not pass these over in silence. */
  unreadable: UnreadableRange[];
}

export interface TailRequest {
  name: string;
  partition?: number;
  /** From the call before. Without it the tail starts at the end. */
  cursor?: string;
  limit: number;
  maxValueBytes?: number;
}

/** The newest messages since the cursor, oldest first, and how many offsets before them were left out. */
export interface TailPage {
  items: MessageView[];
  skipped: number;
  unreadable: UnreadableRange[];
  cursor: string;
}

export interface PartitionRef {
  name: string;
  partition: number;
}

export interface SegmentRef extends PartitionRef {
  segment: string;
}

export interface SegmentView {
  id: string;
  engine: EngineName;
  startOffset: number;
  endOffset: number;
  bytes: number;
  file: string | null;
}

export interface IndexEntryView {
  offset: number;
  endOffset: number;
  position: number;
  size: number;
  timestamp: number;
}

export interface BatchView {
  baseOffset: number;
  endOffset: number;
  size: number;
  recordCount: number;
  compression: "none" | "gzip" | "snappy" | "lz4" | "zstd";
  leaderEpoch: number;
  producerId: number;
  producerEpoch: number;
  baseSequence: number;
  /** What became of a transactional batch, or which marker this is. `pending` is not below the last stable offset. */
  transaction: "pending" | "committed" | "aborted" | "commit marker" | "abort marker" | null;
  maxTimestamp: number;
  checksum: number;
  /** The first hundred, with long values cut. */
  messages: MessageView[];
}

/** A hash table over one stretch of a log file. */
export interface KeyIndexSectionView {
  startPosition: number;
  endPosition: number;
  slotCount: number;
  entryCount: number;
}

export interface KeyIndexSlotView {
  section: number;
  slot: number;
  chainLength: number;
  /** The chain's first entries. `offset` is the base offset of a batch. */
  chain: { hash: number; offset: number }[];
}

/** The slots in use. `file` is null where there is no index: in memory, or before it is built. */
export interface KeyIndexView extends Page<KeyIndexSlotView> {
  file: string | null;
  sections: KeyIndexSectionView[];
  unindexedBytes: number;
}

export interface Alert {
  id: string;
  severity: "critical" | "warning" | "info";
  message: string;
  topic: string | null;
}

export interface Overview {
  time: number;
  version: string;
  nodeId: number;
  startedAt: number;
  /** `host:port`, as clients should type it. */
  addresses: { kafka: string; http: string };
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
  createTopic(request: TopicFields & { name: string; dryRun?: boolean }): Promise<TopicOutcome>;
  updateTopic(request: TopicFields & { name: string; dryRun?: boolean }): Promise<TopicOutcome>;
  deleteTopic(request: { name: string; dryRun?: boolean }): Promise<TopicOutcome>;
}

export interface MessageAdmin {
  publish(request: { name: string; partition?: number; messages: NewMessage[] }): Promise<PublishResult>;
  readMessages(request: MessageQuery): Promise<MessagePage>;
  tailMessages(request: TailRequest): Promise<TailPage>;
}

export interface SegmentAdmin {
  listSegments(request: PartitionRef & PageRequest): Promise<Page<SegmentView>>;
  listIndexEntries(request: SegmentRef & PageRequest): Promise<Page<IndexEntryView>>;
  getBatch(request: PartitionRef & { offset: number }): Promise<BatchView>;
  getKeyIndex(request: SegmentRef & PageRequest): Promise<KeyIndexView>;
}

export interface Admin
  extends NodeAdmin,
    ClientAdmin,
    ClusterAdmin,
    ConsumerAdmin,
    TopicAdmin,
    MessageAdmin,
    SegmentAdmin {}
