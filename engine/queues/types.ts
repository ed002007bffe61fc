/**
 * A queue is a topic plus delivery state, for AMQP queues and MQTT sessions alike. Every node knows every
 * definition. The state lives on one node, the queue's home, and everything here works on any node.
 */
import type { BrokerError } from "../common/errors";
import type { StoredRecord } from "../records/record";
import type { RecordCursor } from "../records/record-cursor";
import type { EngineName } from "../storage/types";
import type { Hold, Namespace, Partition, Protocol, Topic } from "../topics/types";

/** One run of one node. */
export interface Process {
  readonly nodeId: number;
  readonly incarnation: number;
  /** It stands for the run of the cluster that it belongs to, which ends only when all nodes are down at once. */
  readonly isWholeRun?: boolean;
}

export interface QueueRules {
  readonly messageTtlMs?: number;
  /** These two count ready messages only, and the bytes of their values. */
  readonly maxLength?: number;
  readonly maxBytes?: number;
  /** At a limit, new messages are refused. Without it, the oldest are dropped. */
  readonly refusesWhenFull?: boolean;
  /** 1 to 255. */
  readonly maxPriority?: number;
  /** A message that is returned more often than this is dropped. */
  readonly deliveryLimit?: number;
  /** What is dropped goes to the kind's `deadLetter` first. */
  readonly deadLetters?: boolean;
  readonly singleActiveConsumer?: boolean;
  /** The queue is deleted after this long with no consumer, poll or `touch`. */
  readonly expiresMs?: number;
  /** The queue is deleted when its last consumer goes. */
  readonly autoDelete?: boolean;
  /** The queue is deleted when this process has ended. */
  readonly boundTo?: Process;
}

/** One object for the queue's whole life. */
export interface QueueDefinition<Data = unknown> {
  /** Never reused, so a queue made again under its name has another. */
  readonly id: string;
  /** Names the `QueueKind`. Names are unique within a kind and namespace. */
  readonly kind: string;
  /** The namespace and name of its topic. */
  readonly namespace: Namespace;
  readonly name: string;
  readonly topicId: number;
  readonly createdAt: number;
  readonly rules: QueueRules;
  /** The kind's own, as JSON. */
  readonly data: Data;
  readonly deleted: boolean;
}

export interface QueueRequest<Data = unknown> {
  readonly kind: string;
  readonly namespace: Namespace;
  readonly name: string;
  readonly rules?: QueueRules;
  readonly data: Data;
  /** How to make the topic if there is none. Without it, `declare` then rejects with TOPIC_NOT_FOUND. */
  readonly creates?: { readonly durable: boolean; readonly storage?: EngineName };
  /** Where to begin in a topic that exists. The default is its end. */
  readonly start?: "first" | "last" | { readonly offset: number } | { readonly timestamp: number };
}

export type DropReason = "rejected" | "expired" | "maxlen" | "delivery_limit";

export interface DeadLetter {
  readonly record: StoredRecord;
  readonly attributes: number;
  readonly reason: DropReason;
}

/**
 * What a protocol adds to its queues. All of it runs at a queue's home. Until its kind is registered, a queue
 * delivers nothing and holds everything. A `record` stands before its first header, and may be walked.
 */
export interface QueueKind<Data = unknown> {
  /** Counts what is delivered. */
  readonly protocol: Protocol;
  /** How the console names a queue that holds data back, such as `queue "jobs"`. */
  labelOf(queue: QueueDefinition<Data>): string;
  /** Its queues do not keep an idle topic from vanishing. */
  readonly isIncidental?: boolean;
  /** Asked only where the queue has `maxPriority`. */
  priorityOf?(record: RecordCursor): number;
  /** The message's own time to live, from its timestamp, or Infinity. */
  ttlMsOf?(record: RecordCursor): number;
  /** How long after its timestamp the message becomes ready. Later messages pass it meanwhile. */
  delayMsOf?(record: RecordCursor): number;
  /** Resolves once they are safe elsewhere. If it rejects they stay, and it is called again with that array. */
  deadLetter?(queue: QueueDefinition<Data>, letters: readonly DeadLetter[]): Promise<void>;
  /** For a count over all the kind's queues. */
  onDropped?(reason: DropReason): void;
  /** For work that belongs at the home, such as a consumer that forwards. Returns what stops it. */
  onHome?(queue: QueueDefinition<Data>): () => void;
  /** What must be kept of a partition besides what the queue has yet to settle. Runs on the partition's leader. */
  holdOf?(queue: QueueDefinition<Data>, partition: Partition): Promise<Hold | undefined>;
}

/** A message that a consumer has been given. Settle it once, with the consumer that delivered it. */
export interface Delivery {
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
  /** It may have been delivered before. After a crash that is true of all that a consumer might have had. */
  readonly redelivered: boolean;
  /** How often consumers have returned it. */
  readonly returns: number;
}

/** The protocol's end of a consumer. */
export interface Receiver {
  /** Asked before each message. Once it has said no, call the consumer's `wake` when that changes. */
  readonly hasRoom: boolean;
  /** `record` stands before its first header and is valid during the call. Its bytes never change. */
  onMessage(delivery: Delivery, record: RecordCursor): void;
  /** The queue has a new home. Unsettled deliveries will come again as new ones, and settling the old does nothing. */
  onReset(): void;
  /** The queue is gone, or its new home refuses this consumer. */
  onEnded(error: BrokerError): void;
}

export interface ConsumerOptions {
  /** For the console. */
  readonly label: string;
  /** The most that may be unsettled. 0 is no limit of its own. */
  readonly prefetch: number;
  /** Refused with QUEUE_IN_USE if there are others, and refuses them in turn. */
  readonly exclusive?: boolean;
  /** Closes all others first. They get `onEnded`. */
  readonly takesOver?: boolean;
  /** Consumers with a higher one are served while they have room. */
  readonly priority?: number;
  /** It gets messages only through `poll`, and counts as no consumer. */
  readonly polls?: boolean;
}

/** Follows the queue to a new home by itself. It gets nothing before its first `wake`. */
export interface Consumer {
  /** Delivers later, never within the call. */
  wake(): void;
  /** Replaces the `prefetch` of its options. */
  setPrefetch(prefetch: number): void;
  /** These four may be called within `onMessage`. */
  ack(delivery: Delivery): void;
  /** It is ready again, in its old place. */
  requeue(delivery: Delivery): void;
  /** The same for one that no client has seen, so it counts as neither delivered nor returned. */
  putBack(delivery: Delivery): void;
  /** It is dropped, or becomes a dead letter. */
  reject(delivery: Delivery): void;
  /** Passes one message to the receiver, whatever its room, and resolves with how many are left; or with undefined. */
  poll(): Promise<number | undefined>;
  /** Resolves when all that was settled so far is committed. Rejects if the home changed first. */
  whenStored(): Promise<void>;
  /** No more messages come, from this call on. Unsettled ones stay with it. Resolves after any auto-delete. */
  cancel(): Promise<void>;
  /** Cancels, and requeues what is unsettled. Resolves when its acks are stored or its home is gone. Never rejects. */
  close(): Promise<void>;
}

export interface Targets {
  readonly partitions: readonly Partition[];
  /** One that has been deleted is left out, which is no failure. */
  readonly queues: readonly QueueDefinition[];
}

export interface PublishListener {
  /** Nothing is promised of a crash, so a `memory` topic that MQTT made stays there. */
  readonly mayBeVolatile?: boolean;
  /** A target that may or may not have the batch gets it again. Without this, that is OUTCOME_UNKNOWN. */
  readonly mayRepeat?: boolean;
  /** Every target has committed the batch. */
  onPublished(token: number): void;
  /**
   * All but `failed` have committed it, and some of those may have. The code is QUEUE_FULL if `full`, the queues
   * that refused it, is all that is wrong.
   */
  onPublishFailed(token: number, error: BrokerError, full: readonly QueueDefinition[], failed: Targets): void;
}

/** One publisher's way in. Each target gets its batches in call order, through failovers too. */
export interface Outlet {
  /**
   * Appends a sealed batch to every target, wherever it is led, and logs it once on each node where the engine
   * can share it. Never throws, and calls the listener once, perhaps before it returns and not always in call
   * order. The batch and `targets` are kept, so they must never change. A queue that `refusesWhenFull` takes
   * or refuses a batch whole. The caller bounds what it has in flight.
   */
  publish(batch: Buffer, targets: Targets, listener: PublishListener, token: number): void;
}

export interface QueueTotals {
  readonly delivered: number;
  readonly acked: number;
  readonly redelivered: number;
  readonly dropped: Readonly<Record<DropReason, number>>;
}

export interface QueueStatus {
  readonly node: number;
  /** While a long backlog is being counted, each offset of the rest counts as a message. */
  readonly ready: number;
  readonly unacked: number;
  /** Those that wait for their delay. */
  readonly delayed: number;
  /** The sum of its partitions' end offsets, whose rise is the rate of arrival. */
  readonly endOffset: number;
  /** Where the oldest message is that is not settled, for each partition and priority that has one. */
  readonly oldest: readonly { readonly partition: number; readonly offset: number }[];
  readonly consumers: readonly {
    readonly label: string;
    readonly node: number;
    readonly prefetch: number;
    readonly unacked: number;
    /** Since it subscribed at this home. */
    readonly acked: number;
    /** False while it waits behind a single active consumer. */
    readonly active: boolean;
  }[];
  /** Since the queue was made. A crash may lose the last moment's. */
  readonly totals: QueueTotals;
  /** Why it cannot read its topic or pass on its dead letters, if so. */
  readonly problem: string | undefined;
}

/** What has become of a message. `settled` is acknowledged, dropped or purged, and `skipped` lies before the queue's start. */
export type Standing = "ready" | "unacked" | "delayed" | "settled" | "skipped";

export interface Look {
  readonly partition: number;
  readonly offset: number;
  readonly withRecord?: boolean;
}

export interface Sighting {
  readonly state: Standing;
  /** Only `withRecord`. */
  readonly stored?: { readonly attributes: number; readonly record: StoredRecord } | undefined;
}

export interface QueueWatcher {
  /** Called on every node, before `declare` or `delete` resolves. */
  onQueueAdded(queue: QueueDefinition): void;
  onQueueRemoved(queue: QueueDefinition): void;
}

/** Calls that need the home wait a few seconds for one, and reject with QUEUE_NOT_FOUND if the queue is gone. */
export interface Queues {
  readonly process: Process;
  /** While false, this node may lack definitions: route nothing, and wait for `whenCurrent`. */
  readonly isCurrent: boolean;
  whenCurrent(): Promise<void>;
  /** What ends with a restart of a single node, or of the whole cluster. */
  readonly run: Process;
  /** While false, which is for moments after a start, an earlier run may seem alive. */
  readonly knowsRun: boolean;
  whenRunKnown(): Promise<void>;
  isAlive(process: Process): boolean;

  register<Data>(name: string, kind: QueueKind<Data>): void;
  watch(watcher: QueueWatcher): void;
  find<Data>(kind: string, namespace: Namespace, name: string): QueueDefinition<Data> | undefined;
  findById(id: string): QueueDefinition | undefined;
  all<Data>(kind: string): Iterable<QueueDefinition<Data>>;
  /** Of every kind. */
  onTopic(topic: Topic): readonly QueueDefinition[];
  topicOf(queue: QueueDefinition): Topic | undefined;

  /** Resolves with the queue of that name, which may be an earlier one with other rules, once every node has it. */
  declare<Data>(request: QueueRequest<Data>): Promise<QueueDefinition<Data>>;
  /**
   * Deletes the topic too if the queue owns it. Resolves with the messages that were ready, and with 0 if the
   * queue is gone. Rejects with QUEUE_IN_USE or QUEUE_NOT_EMPTY.
   */
  delete(queue: QueueDefinition, only?: { ifUnused?: boolean; ifEmpty?: boolean }): Promise<number>;
  /** Drops the ready messages, with no dead letters, and resolves with their count once that is committed. */
  purge(queue: QueueDefinition): Promise<number>;
  /** Resolves once earlier acks are committed. `touch` renews `expiresMs`. */
  status(queue: QueueDefinition, options?: { touch?: boolean }): Promise<QueueStatus>;
  /** One call for each home, with no waiting: a queue whose home does not answer is absent. By id. */
  statuses(queues: readonly QueueDefinition[]): Promise<Map<string, QueueStatus>>;
  /** Undefined unless this node is its home. */
  statusHere(queue: QueueDefinition): QueueStatus | undefined;
  /** The next ready messages, which stay as they are. At most about 4 MiB. */
  peek(queue: QueueDefinition, limit: number): Promise<{ partition: number; record: StoredRecord }[]>;
  /** One message, which stays as it is. Undefined if the log does not hold it. */
  lookAt(queue: QueueDefinition, look: Look): Promise<Sighting | undefined>;

  consume(queue: QueueDefinition, options: ConsumerOptions, receiver: Receiver): Promise<Consumer>;
  /** It holds nothing while idle, and needs no closing. */
  outlet(protocol: Protocol): Outlet;
}
