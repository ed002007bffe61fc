/** The last retained message of each MQTT topic. Everything here works on any node. */
import type { QoS } from "../subscriptions/types";

export interface RetainedMessage {
  readonly topic: string;
  /** An empty one deletes. */
  readonly payload: Buffer;
  readonly qos: QoS;
  /** As MQTT 5 encodes them, without their length, the topic alias and the expiry interval. Only stored here. */
  readonly properties: Buffer;
  readonly timestamp: number;
  /** Epoch milliseconds, or Infinity. */
  readonly expiresAt: number;
}

export interface Retained {
  /**
   * Copies the message, and resolves once it is durable. A topic's messages are stored in call order, through
   * failovers too. Calls share promises and syncs. The caller bounds what it has
   * in flight. Call it before routing the message, so that a new subscriber gets it one way or the other.
   */
  store(message: RetainedMessage): Promise<void>;
  /**
   * Resolves once the other nodes have stored all that they were given, or have had time to. Call it between a
   * subscription and `matching`: what they routed before they knew of it reaches it in no other way.
   */
  whenOthersStored(): Promise<void>;
  /**
   * The unexpired messages that match a filter with no `$share/`, with all that this node was given before.
   * A page has up to 256 messages or about 256 KiB, and is never empty. It is read only when asked for, so ask
   * when there is room to send all of it, and it will not be stale. Throws if a shard stays without a leader.
   * With `after`, the last topic of an earlier walk, it goes on from there.
   */
  matching(filter: string, after?: string): AsyncIterable<readonly RetainedMessage[]>;
  /** Waits a moment for what is being stored. */
  close(): Promise<void>;
}
