/** Every node holds every subscription, and matches by itself. `Client` is the protocol's connection. */
import type { QueueDefinition } from "../../../queues/types";
import type { Starts } from "../relay/types";

export type QoS = 0 | 1 | 2;

export interface Subscription {
  /** As the client wrote it, with `$share/<name>/` if it is shared. The caller has checked it. */
  readonly filter: string;
  readonly qos: QoS;
  readonly noLocal: boolean;
  readonly retainAsPublished: boolean;
  /** 0 is none. */
  readonly identifier: number;
  /** One that replaces another with its filter keeps the other's. */
  readonly starts?: Starts | undefined;
}

/** How a message goes to one session, over all its subscriptions that match. */
export interface Grant {
  /** The highest that was granted. The message goes at the lower of this and its own. */
  readonly qos: QoS;
  readonly retainAsPublished: boolean;
  readonly identifiers: readonly number[];
}

export interface Source {
  /** The id of the session that published it, for No Local. */
  readonly publisher?: string | undefined;
  /** Kafka or AMQP wrote it, and no capture holds it: filters that start with a wildcard skip it. */
  readonly skipsLeadingWildcards?: boolean | undefined;
}

/** A session that has subscriptions. One object for its whole life; its fields follow changes. */
export interface Subscriber<Client> {
  readonly sessionId: string;
  readonly clientId: string;
  /** Present if it has, or has had, a subscription above QoS 0. */
  readonly queue: QueueDefinition | undefined;
  /** Where it is connected, if it is. */
  readonly node: number | undefined;
  /** Present while it is connected to this node. */
  readonly client: Client | undefined;
}

/** A subscription with its session. It is its own `Grant`. */
export interface Member<Client> extends Subscription, Grant {
  readonly subscriber: Subscriber<Client>;
}

export interface Share<Client> {
  /** With `$share/<name>/`. A queued record that came by this share carries it, for `grantOf`. */
  readonly filter: string;
  /**
   * The member for one message: call it for each, and pack by member. Connected ones take turns; with none,
   * those that can queue it do. It goes to the member's queue if `qos` and the member's are above 0, and else
   * live. Undefined if nobody can take it.
   */
  pick(qos: QoS): Member<Client> | undefined;
}

/** Who gets a message. Never changes, and holds while `versionOf` does. Each session is in it once, shares apart. */
export interface Route<Client> {
  /** Of the sessions that get it at QoS 1 or 2, connected or not. Empty for a message at QoS 0. */
  readonly queues: readonly QueueDefinition[];
  /** The connections on this node that get it at QoS 0. */
  readonly local: readonly { readonly client: Client; readonly grant: Grant }[];
  /** The other nodes with such connections. Each matches again, with the same arguments, and serves its `local`. */
  readonly nodes: readonly number[];
  /** Only the node that took the message picks. It tells another node the member's session id and filter. */
  readonly shares: readonly Share<Client>[];
}

export interface Subscriptions<Client> {
  /** While false, this node may lack subscriptions, queues or rules: route nothing, and wait for `whenCurrent`. */
  readonly isCurrent: boolean;
  /** Rejects with LEADER_NOT_READY after a few seconds. */
  whenCurrent(): Promise<void>;
  /** Rises whenever a route or a grant may have changed. */
  readonly version: number;
  /** Rises whenever the route of this topic may have changed, and seldom otherwise. */
  versionOf(topic: string): number;
  readonly count: number;

  /** This and `membersOf` leave out who may not read the topic. `qos` is the message's. With no match at all it returns one shared, empty route. */
  match(topic: string, qos: QoS, source?: Source): Route<Client>;
  /** Every subscription that matches and takes from `source`, shared ones too, with nothing merged. */
  membersOf(topic: string, source?: Source): readonly Member<Client>[];
  /** For a message out of a session's queue. Undefined if no subscription matches it any more. Leaves shares out. */
  grantOf(sessionId: string, topic: string, source?: Source): Grant | undefined;
  /** One subscription by its whole filter, such as the share that a message came by. */
  find(sessionId: string, filter: string): Member<Client> | undefined;
  of(sessionId: string): Iterable<Member<Client>>;

  /** Whether any subscription, shared or not, matches the topic. */
  mayMatch(topic: string, source?: Source): boolean;
  /** Whether some topic could match both a subscription and one of `filters`, such as a capture's. */
  mayOverlap(filters: readonly string[]): boolean;
  close(): Promise<void>;
}
