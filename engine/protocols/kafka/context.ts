import type { Logger } from "../../common/logger";
import type { EngineName } from "../../storage/types";
import type { Topic } from "../../topics/types";
import type { Broker } from "../../types";
import type { Client, OpenConnection } from "../socket/types";
import type { KafkaLogin } from "./access/login";
import type { Rights } from "./access/rights";
import type { AutoCreator } from "./auto-creator";
import type { Endpoint } from "./endpoint";
import type { FetchSessions } from "./fetch/fetch-sessions";
import type { LongPoll } from "./long-poll";
import type { TopicIds } from "./topic-lookup";
import type { ApiName, RequestOf, ResponseOf } from "./wire/apis";

/** What the connections of all of a node's listeners share. */
export interface KafkaNode {
  readonly broker: Broker;
  readonly logger: Logger;
  readonly topicIds: TopicIds;
  readonly autoCreator: AutoCreator;
  readonly fetchSessions: FetchSessions;
  onFetched(topic: Topic, engine: EngineName, messages: number, bytes: number): void;
}

export interface RequestContext {
  readonly node: KafkaNode;
  /** The listener that the client came in by, which says how it can reach any node. */
  readonly endpoint: Endpoint;
  readonly client: Client;
  readonly connection: OpenConnection;
  readonly login: KafkaLogin;
  readonly rights: Rights;
  readonly version: number;
  readonly longPoll: LongPoll;
  /** Aborts when the connection is ending. A handler that waits must answer then. */
  readonly ending: AbortSignal;
}

/** The connection's next request waits for the answer. A rejection closes the connection. */
export type Handler<Name extends ApiName> = (
  request: RequestOf<Name>,
  context: RequestContext,
) => Promise<ResponseOf<Name>>;

export type Handlers<Names extends ApiName> = { readonly [Name in Names]: Handler<Name> };
