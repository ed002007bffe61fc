import type { DropReason } from "../../protocols/mqtt/publishing/types";
import type { ClientView } from "../client-types";
import type { Encoding, Header, Page, PageRequest } from "../types";

export { DROP_REASONS as MQTT_DROP_REASONS } from "../../protocols/mqtt/publishing/types";
export type MqttDropReason = DropReason;

export interface MqttSummary {
  connections: number;
  /** Connected or not. */
  sessions: number;
  offlineSessions: number;
  subscriptions: number;
  retained: number;
  retainedBytes: number;
  /** Since each live node started. */
  dropped: Record<MqttDropReason, number>;
  /** A node did not answer or a shard is loading, so figures may be too low. */
  incomplete: boolean;
}

/** A payload, perhaps cut. */
export interface PayloadView {
  value: string;
  encoding: Encoding;
  valueBytes: number;
  truncated: boolean;
}

export interface SessionSummary {
  clientId: string;
  userName: string | null;
  /** Where it is connected, or null. */
  node: number | null;
  createdAt: number;
  /** When it connected or, if it is offline, disconnected. */
  since: number;
  /** How long it outlives its connection. Null is for ever. */
  expirySeconds: number | null;
  /** Null while it is connected, and if it never expires. */
  expiresAt: number | null;
  subscriptionCount: number;
  /** These three are null if a node that knows did not answer. Sent at QoS 1 or 2, and not yet acknowledged. */
  inFlight: number | null;
  queued: number | null;
  /** Those that expired in its queue, and those that its present connection did not take. */
  dropped: number | null;
}

export interface SubscriptionView {
  filter: string;
  qos: number;
  noLocal: boolean;
  retainAsPublished: boolean;
  identifier: number | null;
}

export interface WillView extends PayloadView {
  topic: string;
  qos: number;
  retain: boolean;
  delaySeconds: number;
  /** Null while its client is connected. */
  dueAt: number | null;
}

export interface SessionView extends SessionSummary {
  connection: ClientView | null;
  will: WillView | null;
  /** The first 1,000. */
  subscriptions: SubscriptionView[];
}

export interface SessionListRequest extends PageRequest {
  /** Part of a client id or user name, in any letter case. */
  search?: string;
  state?: "connected" | "offline";
}

export interface SessionRemoval {
  clientId: string;
  dryRun: boolean;
  disconnects: boolean;
  publishesWill: boolean;
  /** `messages` is null if its queue did not answer. */
  removes: { subscriptions: number; messages: number | null };
}

export interface RetainedView extends PayloadView {
  topic: string;
  qos: number;
  timestamp: number;
  expiresAt: number | null;
  /** Its properties, named as in a record. */
  headers: Header[];
}

export interface RetainedListRequest extends PageRequest {
  /** An MQTT filter. Without one, topics that start with `$` are listed too. */
  filter?: string;
}

export interface RetainedRemoval {
  filter: string;
  dryRun: boolean;
  removes: { messages: number; bytes: number };
}

export interface TreeValue extends PayloadView {
  timestamp: number;
}

/** A name that is both a topic and a branch has two entries, `a` and `a/`. */
export interface TreeEntry {
  /** A topic's name, or with a last slash a branch's, which is the `prefix` of the level below. */
  path: string;
  kind: "branch" | "topic";
  /** The topic that holds its messages: its own, or the one that captures it. */
  storedIn: string | null;
  captured: boolean;
  /** Its newest stored message. */
  last: TreeValue | null;
  retained: TreeValue | null;
}

export interface TreePage extends Page<TreeEntry> {
  /** The topics that capture names here. Only the devices among their newest messages are listed. */
  captures: string[];
  /** A leader did not answer in time, so entries or values may be missing. */
  incomplete: boolean;
}

export interface MqttAdmin {
  mqttSummary(): Promise<MqttSummary>;
  listSessions(
    request: SessionListRequest,
  ): Promise<Page<SessionSummary> & { total: number; incomplete: boolean }>;
  getSession(request: { clientId: string }): Promise<SessionView>;
  deleteSession(request: { clientId: string; dryRun?: boolean }): Promise<SessionRemoval>;
  /** In topic order. A page may be short, or empty, when there is more. */
  listRetained(request: RetainedListRequest): Promise<Page<RetainedView>>;
  /** `storedIn` is the topic that takes publishes to this name, if there is one. */
  getRetained(request: {
    topic: string;
    maxValueBytes?: number;
  }): Promise<RetainedView & { storedIn: string | null }>;
  deleteRetained(request: { filter: string; dryRun?: boolean }): Promise<RetainedRemoval>;
  /** The entries that start with `prefix` and lie in the level of its last slash. */
  listMqttTree(request: PageRequest & { prefix?: string }): Promise<TreePage>;
}
