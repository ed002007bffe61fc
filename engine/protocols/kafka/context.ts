import type { EngineName } from "../../storage/types";
import type { Topic } from "../../topics/types";
import type { Broker } from "../../types";
import type { LongPoll } from "./long-poll";
import type { TopicIds } from "./topic-lookup";
import type { ApiName, RequestOf, ResponseOf } from "./wire/apis";

/** What the connections of one listener share. */
export interface KafkaNode {
  readonly broker: Broker;
  readonly topicIds: TopicIds;
  readonly advertisedHost: string;
  readonly advertisedPort: number;
  onFetched(topic: Topic, engine: EngineName, messages: number, bytes: number): void;
}

export interface RequestContext {
  readonly node: KafkaNode;
  readonly version: number;
  readonly longPoll: LongPoll;
}

export type Handler<Name extends ApiName> = (
  request: RequestOf<Name>,
  context: RequestContext,
) => Promise<ResponseOf<Name>>;
