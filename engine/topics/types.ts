/** What protocols and the admin interface see of topics. */
import type { ReplicaState } from "../cluster/group-state";
import type { BrokerError } from "../common/errors";
import type { NewRecord } from "../records/record";
import type { EngineName, Log } from "../storage/types";
import type { Range } from "./gaps";
import type { StableView } from "./transactions/stable-view";

export const PROTOCOLS = ["kafka", "mqtt", "amqp", "http"] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** All protocols share `default`. A hidden one holds queues that only their own protocol reaches. */
export type Namespace = "default" | "internal" | `hidden:${string}`;
/**
 * What a topic was made for, where that changes its life. An `mqtt` topic vanishes once it is empty and idle.
 * A `queue` topic keeps only what is held, and goes with its queue, until it is put to another use.
 */
export type Origin = "mqtt" | "queue";
export type CleanupPolicy = "delete" | "compact" | "compact,delete";

/** Says how to show a topic's values. Nothing checks a message against it. */
export interface TopicSchema {
  readonly format: "avro" | "protobuf";
  readonly text: string;
  /** Of Protobuf. Without it, the one that a Confluent frame names, or else the first. */
  readonly messageType?: string;
}

export interface TopicSettings {
  /** AUTO_REPLICAS (0) grows to three as nodes join. */
  readonly replicas: number;
  /** Writes are refused while fewer are in sync. 0 is two of three or more replicas, and else one. */
  readonly minInSyncReplicas: number;
  /** -1 is unlimited. */
  readonly retentionMs: number;
  /** Per partition; -1 is unlimited. */
  readonly retentionBytes: number;
  /** Sealed `segment` files older than this stay only in the mirror's bucket. -1 keeps them on the disk. */
  readonly localRetentionMs: number;
  /** The same for the oldest files of a partition that has more than this on the disk. */
  readonly localRetentionBytes: number;
  /** Its committed messages are also written to the mirror's bucket as Parquet. */
  readonly lake: boolean;
  readonly segmentBytes: number;
  /** The age at which a `segment` file is followed by another. -1 is never. */
  readonly segmentMs: number;
  readonly flush: "always" | "interval";
  readonly cleanupPolicy: CleanupPolicy;
  /** How long compaction keeps a tombstone. */
  readonly tombstoneRetentionMs: number;
  /** Compaction leaves a record alone for this long after its append. */
  readonly minCompactionLagMs: number;
  /** A pass of compaction starts this long after an append at the latest. -1 is no limit. */
  readonly maxCompactionLagMs: number;
  /** With `append`, records get the broker's time in place of their own. */
  readonly timestampType: "create" | "append";
  /** 0 is off. */
  readonly dedupWindowMs: number;
  /** The largest batch that the topic takes. */
  readonly maxMessageBytes: number;
  /** MQTT publishes that match are stored here, keyed by their MQTT topic. No two topics' filters overlap. */
  readonly mqttFilters: readonly string[];
  readonly schema: TopicSchema | null;
  /**
   * Configs as Kafka clients gave them, where the settings above would not tell. Nothing acts on them.
   * A change names only those that it changes, and removes one with null.
   */
  readonly kafkaConfigs: Readonly<Record<string, string | null>>;
}

export interface StorageChoice {
  readonly engine: EngineName;
  readonly source: "policy" | "override";
  readonly reason: string;
}

export interface TopicRequest {
  readonly name: string;
  readonly namespace?: Namespace;
  readonly partitions?: number;
  /** An override. Without it the policy chooses. */
  readonly storage?: EngineName;
  readonly settings?: Partial<TopicSettings>;
  /** Such a topic has one partition, in a shared replica group whatever its engine. */
  readonly origin?: { readonly kind: Origin; readonly durable: boolean };
}

export interface TopicChange {
  /** Can only grow. */
  readonly partitions?: number;
  readonly storage?: EngineName | "auto";
  readonly settings?: Partial<TopicSettings>;
}

export interface TopicPlan {
  readonly partitionCount: number;
  readonly storage: StorageChoice;
  readonly settings: TopicSettings;
}

/** One object for the topic's whole life; its fields follow changes. */
export interface Topic extends TopicPlan {
  /** Never reused, so a topic made again under its name has another. */
  readonly id: number;
  readonly namespace: Namespace;
  readonly name: string;
  readonly createdAt: number;
  readonly origin: Origin | undefined;
  readonly deleted: boolean;
}

/** A stretch of a partition's offsets on one engine. */
export interface Span {
  readonly engine: EngineName;
  readonly startOffset: number;
  readonly endOffset: number;
  readonly log: Log;
}

/** `token` is the caller's own, so that one listener serves many appends with no closure for each. */
export interface AppendListener {
  /** For a batch that opens a transaction in its partition: the number under which its coordinator has that open. */
  readonly transactionNumber?: number | undefined;
  /** Nothing is promised of a crash, so a `memory` topic that MQTT made need not move to `kv` first. */
  readonly mayBeVolatile?: boolean | undefined;
  /** The batch is as durable as its topic promises, and readable. */
  onAppended(token: number, baseOffset: number): void;
  onAppendFailed(token: number, error: BrokerError): void;
}

export interface PartitionWatcher {
  /** The high watermark, the role or the topic may have changed. On the commit path: note it and work later. */
  onPartitionChanged(partitionId: number): void;
}

export interface ProducerSummary {
  readonly producerId: number;
  readonly epoch: number;
  /** -1 if it has written nothing in this epoch. */
  readonly lastSequence: number;
  readonly seenAt: number;
  /** The number of its last transaction that ended in this epoch, or 0. */
  readonly endedTransaction: number;
  /** Where its open transaction starts, or -1. */
  readonly transactionStartOffset: number;
}

/** `starting` is a new leader whose high watermark may still be below what its predecessor committed. */
export type Role = "leader" | "starting" | "other";

/**
 * A cheap handle with no state of its own: keep it or ask again. Compare handles by `id`. Every node has one
 * for every partition. Offsets and spans are those of this node's copy, so they count only on the leader;
 * elsewhere the methods fail with NOT_LEADER.
 */
export interface Partition {
  /** Unique across topics. */
  readonly id: number;
  readonly topic: Topic;
  readonly index: number;
  readonly replicaState: ReplicaState;
  readonly role: Role;
  /** This node leads, but may have been replaced unawares. Clients must not take its end for the partition's. */
  readonly isCutOff: boolean;
  readonly startOffset: number;
  readonly endOffset: number;
  /** Records below it are committed. Readers see no others. */
  readonly highWatermark: number;
  /** Whether it has ever held a transactional batch. If not, every record below the high watermark is a message. */
  readonly hasTransactions: boolean;
  /** No transaction is open below it. Unknown for a moment after a start; watchers are woken when that ends. */
  readonly lastStableOffset: number | undefined;
  readonly sizeBytes: number;
  /** Oldest first. The last takes the writes. */
  readonly spans: readonly Span[];
  /** Between and before the spans. */
  readonly gaps: readonly Range[];

  /**
   * Appends one batch that passed `checkBatch`, in call order. Never throws, and calls the listener exactly
   * once, perhaps before it returns. The caller may reuse `batch` afterwards. A repeat from an idempotent
   * producer is answered with its first offset. Counts the traffic and ack latency under `protocol`.
   * Where the topic's `timestampType` is `append`, it first writes the time into `batch`.
   */
  append(batch: Buffer, protocol: Protocol, listener: AppendListener, token: number): void;

  /**
   * Committed batches, whole and back to back, from the one that holds `offset` or the next after a gap. The
   * first is returned whatever its size. Empty only at `endOffset`, the high watermark at most: a gap that nothing follows gives
   * a batch with no records. Rejects with OFFSET_OUT_OF_RANGE, DATA_DAMAGED or TOPIC_NOT_FOUND.
   */
  read(offset: number, maxBytes: number, endOffset?: number): Promise<Buffer>;

  /** Whoever passes messages on reads below its `endOffset`, and only the batches that it `shows`. */
  stableView(): Promise<StableView>;
  /** Whether the batch would join a transaction that is open here, and so needs no `transactionNumber`. */
  joinsTransaction(batch: Buffer): boolean;
  producers(): Promise<ProducerSummary[]>;

  /** The first committed record whose timestamp is at least `timestamp`. */
  findByTime(timestamp: number): Promise<{ offset: number; timestamp: number } | undefined>;
  /** The first committed record with the highest timestamp. */
  findNewest(): Promise<{ offset: number; timestamp: number } | undefined>;

  /** The last leader epoch up to `epoch` that the log holds, or -1, and where the batches after it start. */
  findEpochEnd(epoch: number): Promise<{ epoch: number; endOffset: number }>;
  /** Raises `startOffset` on every replica. Rejects with OFFSET_OUT_OF_RANGE above the high watermark. */
  deleteBefore(offset: number): Promise<void>;

  watch(watcher: PartitionWatcher): void;
  unwatch(watcher: PartitionWatcher): void;
}

/** What must be kept of a partition. */
export interface Hold {
  /** Nothing from here on may be removed, but for `spare`. */
  readonly offset: number;
  /** For the console, such as `queue "jobs"`. */
  readonly holder: string;
  /** Ranges above `offset` that the holder is done with, in order. */
  readonly spare?: readonly (readonly [from: number, to: number])[] | undefined;
}

/** Keeps retention, compaction and eviction from what is still owed to someone. */
export interface Holder {
  /** Whether anything may be held. Cheap, and the same on every node. True of all while it does not know. */
  mayHold(topic: Topic): boolean;
  /** Whether the topic must stay even when it is empty and idle. True of all while it does not know. */
  refersTo(topic: Topic): boolean;
  /** Works on any node. Rejects if it cannot tell now, and then nothing may be removed. */
  holdsOf(partition: Partition): Promise<Hold[]>;
}

/** Runs on the leader before each append to the default namespace. The append waits for what it returns. */
export type WriteGate = (partition: Partition, protocol: Protocol) => Promise<unknown> | undefined;

export interface TopicQuery {
  /** Part of a name, in any letter case. */
  readonly search?: string;
  readonly engine?: EngineName;
  readonly where?: (topic: Topic) => boolean;
  /** With `where`: the first name, from the given one on, that it might accept. The others are not looked at. */
  readonly nextFrom?: (name: string) => string | undefined;
  /** How many match, if the caller knows. The search then ends with the page. */
  readonly total?: number | undefined;
  /** The last name of the page before. */
  readonly after?: string;
  readonly limit: number;
}

export interface Topics {
  /** Of the default namespace, as are `all` and `list`. */
  readonly count: number;
  readonly countByEngine: Readonly<Record<EngineName, number>>;
  readonly partitionCount: number;
  /** Whether this node writes to a mirror, which some settings need. */
  readonly hasMirror: boolean;
  /** Those with `lake` set. */
  readonly lakeTopics: ReadonlySet<Topic>;

  find(name: string, namespace?: Namespace): Topic | undefined;
  findById(id: number): Topic | undefined;
  /** In name order. */
  all(): Iterable<Topic>;
  /** The first in name order whose name is `name` or above. */
  firstFrom(name: string): Topic | undefined;
  list(query: TopicQuery): Promise<{ items: Topic[]; total: number; more: boolean }>;
  partition(topic: Topic, index: number): Partition | undefined;
  /** By index. */
  partitionsOf(topic: Topic): Partition[];

  /** The topic whose `mqttFilters` match an MQTT topic name. */
  captureOf(mqttTopic: string): Topic | undefined;
  /** The topics that capture some of what a filter matches. */
  capturesWithin(filter: string): Set<Topic>;
  /** Rises when a topic is deleted or a capture changes, so that routes can be cached. */
  readonly routingVersion: number;

  /**
   * `Partition.append` for each, with its index as the token. Those on `kv` share one copy of the batch, on
   * followers too. The batch has no producer id, and is left as it is.
   */
  appendToMany(
    partitions: readonly Partition[],
    batch: Buffer,
    protocol: Protocol,
    listener: AppendListener,
  ): void;
  setWriteGate(gate: WriteGate): void;
  /** Nothing is removed from any topic before the first is added. */
  addHolder(holder: Holder): void;
  /** A hold has moved on or ended. Call it on any node; it is cheap, and the leader looks soon. */
  onHoldMoved(partition: Partition): void;
  /** Those of every holder. Works on any node, and rejects if one cannot tell now. */
  holdsOf(partition: Partition): Promise<Hold[]>;
  /**
   * Whether it is pinned to `memory`, and what is held fills a replica's budget. Every node knows. Meanwhile
   * appends by MQTT and AMQP wait, in order, and the others fail with QUEUE_FULL.
   */
  isHeldBack(topic: Topic): boolean;
  heldBack(): Topic[];
  /** Resolves when it is not held back, or the node stops. */
  whenFlowing(topic: Topic): Promise<void>;
  /** Call it once a holder on this node refers to the topic. From then on it does not vanish, unless it is `deleted`. */
  keep(topic: Topic): Promise<void>;
  /** Makes a topic of origin `queue` an ordinary one, for good. An append by Kafka does that by itself. */
  adopt(topic: Topic): Promise<void>;
  /** Calls `listener` on this node whenever a topic of any namespace is deleted. */
  onDeleted(listener: (topic: Topic) => void): void;

  /** The partitions of every namespace that belong to a replica group. Empty on a single node. */
  partitionsOfGroup(groupId: number): Iterable<Partition>;

  /** What `create` would make. Throws what it would throw. */
  plan(request: TopicRequest): TopicPlan;
  /**
   * Resolves when the topic is durable and every node in sync knows it, as do `change` and `delete`, which
   * all work on any node. On a single node `find` sees it at once, and it takes appends.
   */
  create(request: TopicRequest): Promise<Topic>;
  /** With `isAdopted`, the change makes a topic of origin `queue` an ordinary one. */
  planChange(topic: Topic, change: TopicChange): TopicPlan & { readonly isAdopted?: boolean };
  /** A change of storage switches every partition live. */
  change(topic: Topic, change: TopicChange): Promise<void>;
  /** With `ifOrigin`, it leaves a topic alone that has lost that origin, even at the last moment. */
  delete(topic: Topic, ifOrigin?: Origin): Promise<void>;
  /** Resolves when this node shows every change made before the call, so that a topic it lacks is really gone. */
  catchUp(): Promise<void>;

  /**
   * Appends records as one batch, without those whose `id` header the topic saw within its window. It works on
   * any node, and waits a few seconds for a leader. Only after OUTCOME_UNKNOWN or STORAGE_FAILED can a failed
   * batch be stored. Publishes that overlap in time may be stored in any order.
   */
  publish(
    partition: Partition,
    records: readonly NewRecord[],
    protocol: Protocol,
  ): Promise<{ baseOffset: number; count: number; duplicates: number }>;

  /**
   * What retention would remove now under `settings`, of the partitions led here, and the holders that keep it
   * from removing more. `messages` counts offsets.
   */
  previewRetention(
    topic: Topic,
    settings: TopicSettings,
  ): Promise<{ messages: number; bytes: number; heldBy: string[] }>;
}

/** Where partitions report their traffic. Called per batch, so it must not allocate. */
export interface TrafficObserver {
  onCommitted(
    topic: Topic,
    engine: EngineName,
    protocol: Protocol,
    messages: number,
    bytes: number,
    latencyMs: number,
    /** The same messages went to another partition too, and were counted there first. */
    isCopy?: boolean,
  ): void;
  /** By a queue. */
  onDelivered?(topic: Topic, engine: EngineName, protocol: Protocol, messages: number, bytes: number): void;
  onTopicDeleted(topic: Topic): void;
}
