import type { Logger } from "../../../common/logger";
import type { QueueDefinition } from "../../../queues/types";
import type { Partition } from "../../../topics/types";
import type { Broker } from "../../../types";
import type { Subscriptions } from "../subscriptions/types";
import type { LiveClient } from "./types";

/** The kind of a relay's queue, so part of the stored format. */
export const RELAY_KIND = "relay";

export interface RelayContext extends Pick<Broker, "nodeId" | "topics" | "queues" | "cluster"> {
  readonly subscriptions: Subscriptions<LiveClient>;
  readonly logger: Logger;
}

/** This node is the first. */
export function liveNodesOf({ cluster, nodeId }: Pick<Broker, "cluster" | "nodeId">): number[] {
  const others = [...cluster.nodes.values()].filter(({ id, presence }) => presence && id !== nodeId);
  return [nodeId, ...others.map(({ id }) => id)];
}

/** Empty if the queue's topic is gone. */
export function partitionsOf({ queues, topics }: RelayContext, queue: QueueDefinition): Partition[] {
  const topic = queues.topicOf(queue);
  return topic ? topics.partitionsOf(topic) : [];
}
