/** A client id's session is decided at the leader of its shard, and used from any node. */
import type { QueueDefinition, QueueKind } from "../../../queues/types";
import type { Change } from "../../../topics/internal-table";
import type { Owner } from "../access/owner";
import type { QoS, Subscription } from "../subscriptions/types";

export const SESSION_KIND = "session";
/** The expiry interval of a session that never expires. */
export const NEVER_EXPIRES = 0xffff_ffff;
/** For an MQTT 3 session that is not clean. A clean one has 0. */
export const MQTT3_EXPIRY_SECONDS = 30 * 24 * 60 * 60;

/** The `data` of a session's queue. */
export interface SessionQueueData {
  readonly clientId: string;
}

export interface Will {
  readonly topic: string;
  readonly payload: Buffer;
  readonly qos: QoS;
  readonly retain: boolean;
  readonly delaySeconds: number;
  /** Those of its PUBLISH, as MQTT 5 encodes them, without their length. Only stored here. */
  readonly properties: Buffer;
}

export interface DueWill extends Will {
  /** The same in every attempt, and no other will's. */
  readonly id: string;
  readonly clientId: string;
  readonly sessionId: string;
  readonly userName: string | undefined;
  readonly owner?: Owner | undefined;
  /** What an earlier attempt saved. That attempt may have published the will, and this one must then not. */
  readonly note: Buffer | undefined;
  /** Resolves once `note` is durable. Rejects if another node has taken over the will. */
  saveNote(note: Buffer): Promise<void>;
}

export interface SessionHooks extends Pick<QueueKind, "ttlMsOf"> {
  /**
   * Publishes it, and retains it if it says so. If it rejects it is called again, unless the error says that the
   * message can never be stored (INVALID_*, MESSAGE_TOO_LARGE, FORBIDDEN).
   */
  publishWill(will: DueWill): Promise<void>;
}

export interface ConnectRequest {
  /** Not empty: the caller assigns one. */
  readonly clientId: string;
  readonly cleanStart: boolean;
  readonly expirySeconds: number;
  readonly userName: string | undefined;
  readonly owner?: Owner | undefined;
  readonly will: Will | undefined;
}

/** `lost`: the cluster took this node for dead, and has ended the connection in its records. */
export type EndReason = "takenOver" | "deleted" | "lost";

/** The protocol's connection. */
export interface SessionClient {
  /**
   * The session is no longer this connection's: close the socket. Its will is seen to. A successor waits up to
   * two seconds for what this returns, and `write` works until then. Never called before `open` has resolved.
   */
  onSessionEnded(reason: EndReason): Promise<unknown> | undefined;
}

export interface Closure {
  /** False only after a DISCONNECT with reason 0. */
  readonly publishesWill: boolean;
  /** From the DISCONNECT, if it has one. */
  readonly expirySeconds?: number | undefined;
}

/** One connection's hold on its session. Once another has it, calls reject with OPERATION_REFUSED and change nothing. */
export interface Session {
  /** New for each new session of a client id, and the same when one is resumed. Short ASCII. */
  readonly id: string;
  readonly clientId: string;
  /** CONNACK's Session Present. */
  readonly isResumed: boolean;
  /** Present once a subscription above QoS 0 has been made: look after `open` and after each `subscribe`. */
  readonly queue: QueueDefinition | undefined;

  /** What earlier connections wrote. It is handed over once, and not kept here. */
  takeValues(): Map<string, Buffer>;
  /** Commits all the changes or none, in call order, and rides out a failover. If it rejects, close the connection. */
  write(changes: readonly Change[]): Promise<void>;

  /** Adds or replaces, with no gap. Resolves when every node routes by them, with whether each is new. */
  subscribe(subscriptions: readonly Subscription[]): Promise<boolean[]>;
  /** Resolves with whether each existed. */
  unsubscribe(filters: readonly string[]): Promise<boolean[]>;

  /**
   * Call it as soon as the connection ends, however it does. It leaves the routes at once, and follows earlier
   * writes. Never rejects: what cannot be stored now is stored later. Does nothing after `onSessionEnded`.
   */
  close(closure: Closure): Promise<void>;
}

export interface Sessions<Client extends SessionClient> {
  /**
   * Ends any other connection of the client id, and resolves once the session is durable and a will that this
   * made due is published. From then on `client` is in routes. Waits a few seconds for a leader, and then rejects.
   * Rejects with FORBIDDEN, and changes nothing, if the session is another user's.
   */
  open(request: ConnectRequest, client: Client): Promise<Session>;
  /**
   * Call it after closing every connection, and while `publishWill` still works. A stop is a close like any
   * other, so wills fall due; those that are not out in a moment are published by the next leader, or the next start.
   */
  close(): Promise<void>;
}
