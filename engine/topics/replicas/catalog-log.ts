/**
 * A cluster's catalog: a compacted partition that every node holds, replicated as any other. A record's key is
 * a topic's id in decimal. Its value is the topic as the node's own catalog stores it, or null once it is deleted.
 */
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { AUTO_REPLICAS } from "../../cluster/group-state";
import type { NewRecord } from "../../records/record";
import { encodeTopic } from "../catalog/catalog-state";
import { defineTopic } from "../catalog/definition";
import { TopicRow } from "../catalog/topic-row";
import { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { DEFAULT_SETTINGS } from "../settings";

export const newCatalogTopic = (createdAt: number): TopicRow =>
  new TopicRow(
    CATALOG_GROUP,
    "catalog",
    createdAt,
    0,
    defineTopic({
      namespace: "internal",
      placement: { engine: "kv", rule: "internal" },
      settings: { ...DEFAULT_SETTINGS, cleanupPolicy: "compact" },
      runs: [[0, 1, "kv"]],
      groupReplicas: AUTO_REPLICAS,
      ownGroups: true,
    }),
  );

export const catalogPartitionOf = (host: PartitionHost): LocalPartition =>
  LocalPartition.at(host, host.catalog.state.topics.get(CATALOG_GROUP) as TopicRow, 0) as LocalPartition;

export function catalogRecord(topic: TopicRow, timestamp: number, { deleted = false } = {}): NewRecord {
  return {
    key: Buffer.from(String(topic.id)),
    value: deleted ? null : encodeTopic(topic),
    headers: [],
    timestamp,
  };
}
