import type { Logger } from "../../../common/logger";
import type { Broker } from "../../../types";
import type { OpenConnection } from "../../socket/types";
import type { Publishing } from "../publishing/context";
import type { DropCounts, DropReason, LiveReceiver } from "../publishing/types";
import type { LiveClient } from "../relay/types";
import type { SessionClient, Sessions } from "../sessions/types";
import type { Subscriptions } from "../subscriptions/types";
import type { Version } from "../wire/constants";
import type { Replies } from "../wire/replies";

/** A connection, as sessions, routes and the relay know it. */
export type MqttClient = SessionClient & LiveReceiver & LiveClient;

/** What all of a node's connections share. */
export interface MqttNode extends Publishing {
  readonly broker: Broker;
  readonly logger: Logger;
  readonly sessions: Sessions<MqttClient>;
  readonly subscriptions: Subscriptions<MqttClient>;
  /** Since the node started. Those that expire in a session's queue are in that queue's totals instead. */
  readonly drops: DropCounts;
  /** The connections that hold more than their share of unsent messages. */
  readonly laggards: Set<object>;
  /** For MQTT 5, since an earlier client cannot be told. */
  readonly maxKeepAliveSeconds: number | undefined;
}

/** A connection, as its own parts see it. */
export interface Line {
  readonly replies: Replies;
  readonly isEnding: boolean;
  /** Has what was written sent, and a refused packet offered again. */
  wake(): void;
  countDrops(reason: DropReason, count: number): void;
  /** Ends the connection. */
  fail(error: unknown): void;
}

/** A client that has been accepted, as the admin interface sees it. */
export interface ClientStatus {
  /** Its address, traffic and time of connecting. */
  readonly socket: OpenConnection;
  readonly clientId: string;
  readonly sessionId: string;
  readonly userName: string | undefined;
  readonly version: Version;
  readonly keepAliveSeconds: number;
  /** Sent at QoS 1 or 2, and not yet acknowledged. */
  readonly inFlight: number;
  /** On this connection. */
  readonly drops: Readonly<DropCounts>;
}
