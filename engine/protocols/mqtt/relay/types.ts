/**
 * Records that Kafka, HTTP or AMQP wrote, and QoS 2 publishes, commit once in their topic. A relay, which is a
 * queue attached to that topic, then passes them on: live at QoS 0, and else as references in session queues.
 */
import type { NewRecord } from "../../../records/record";
import type { RecordCursor } from "../../../records/record-cursor";
import type { Change } from "../../../topics/internal-table";
import type { Partition } from "../../../topics/types";
import type { DueWill } from "../sessions/types";
import type { Grant, Source } from "../subscriptions/types";

/** By partition id, the first offset that a subscription gets. It names only partitions whose relay was behind. */
export type Starts = Readonly<Record<number, number>>;

/** What the relay needs of a connection. */
export interface LiveClient {
  /** Sends it at QoS 0, or drops and counts it. `record` stands before its first header, and may be walked. */
  sendRelayed(mqttTopic: string, record: RecordCursor, grant: Grant): void;
}

/** A record in a session's queue that stands for a record of a topic. Only these have no key. */
export interface Reference {
  readonly topicId: number;
  readonly partition: number;
  readonly offset: number;
  /** Its MQTT topic is its key, and not its topic's name. */
  readonly isKeyed: boolean;
  /** That the session gets it at. */
  readonly qos: 1 | 2;
  /** The whole filter of the shared subscription that chose this session, or "" for the session's own. */
  readonly share: string;
}

export interface Resolved {
  readonly mqttTopic: string;
  /** For `grantOf`. */
  readonly source: Source;
  /** A shared cursor, which the next `resolve` moves. Its bytes never change. */
  readonly record: RecordCursor;
}

export interface References {
  /**
   * From the cache that all sessions share. `gone` is final: drop the reference, and count it. After `undefined`,
   * `wake` is called once, when it is worth asking again. One read brings in the records that follow, too.
   */
  resolve(reference: Reference, wake: () => void): Resolved | "gone" | undefined;
}

/** The part of a session's durable state that inbound QoS 2 has to itself. */
export interface OnceSpace {
  /** As they stood when this connection took the session. */
  readonly entries: ReadonlyMap<string, Buffer>;
  /** Commits in call order. Rejects once another connection has taken the session. */
  write(changes: readonly Change[]): Promise<void>;
}

export interface OncePublish {
  readonly packetId: number;
  readonly partition: Partition;
  /** Its key is the MQTT topic. Its buffers are kept, so they must not be views of a socket's. */
  readonly record: NewRecord;
}

/** One connection's inbound QoS 2. Calls of one turn share their syncs. The caller bounds what is in flight. */
export interface OncePublisher {
  /**
   * Resolves when the message is committed, by this call or an earlier one with its packet id that was not
   * released: send PUBREC. After MESSAGE_TOO_LARGE, INVALID_RECORD or TOPIC_NOT_FOUND nothing is stored and the id
   * is free. After any other failure, close the connection: the client's resend settles it.
   */
  publish(message: OncePublish): Promise<void>;
  /** For PUBREL. Resolves when the id is free for good, with false if it was not in use: send PUBCOMP. */
  release(packetId: number): Promise<boolean>;
  /** Whether the id was published and not released. */
  has(packetId: number): boolean;
  /** Call it before giving up the session. Never rejects. */
  close(): Promise<void>;
}

export interface Relay {
  readonly references: References;
  /** QoS 0 deliveries that this node dropped because the subscriber's node did not take them. */
  readonly droppedLive: number;
  /**
   * Call it before storing a new subscription, without any `$share/name/`, and store the result with it. One that
   * replaces another keeps the old one's. It is undefined at once on a node that has no relay.
   */
  startsFor(filter: string): Promise<Starts | undefined>;
  /** With no `space`, the session ends with its connection. */
  oncePublisher(space?: OnceSpace): OncePublisher;
  /** Commits a will once, however often this is called for it, and waits a moment for its subscribers to get it. */
  publishWill(will: DueWill, partition: Partition, record: NewRecord): Promise<void>;
  close(): Promise<void>;
}
