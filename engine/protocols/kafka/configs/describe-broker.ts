/** A node's settings and the defaults of its topics, under the names that Kafka's tools look for. */

import { formatAddress } from "../../../common/address";
import { DEFAULT_SETTINGS } from "../../../topics/settings";
import type { RequestContext } from "../context";
import { type DescribedConfig, describeSetting, replicaCountOf, SOURCE } from "./describe-topic";
import { SETTING_CONFIGS, type SettingConfig } from "./topic-configs";
import { TYPE_CODE } from "./value-types";

/** Each names the topic config that it is the default of. */
const TOPIC_DEFAULTS = {
  "log.cleaner.delete.retention.ms": "delete.retention.ms",
  "log.cleaner.max.compaction.lag.ms": "max.compaction.lag.ms",
  "log.cleaner.min.compaction.lag.ms": "min.compaction.lag.ms",
  "log.cleanup.policy": "cleanup.policy",
  "log.message.timestamp.type": "message.timestamp.type",
  "log.retention.bytes": "retention.bytes",
  "log.retention.ms": "retention.ms",
  "log.roll.ms": "segment.ms",
  "log.segment.bytes": "segment.bytes",
  "message.max.bytes": "max.message.bytes",
  "min.insync.replicas": "min.insync.replicas",
};

export function describeBrokerConfigs({ node: { broker }, endpoint }: RequestContext): DescribedConfig[] {
  const { host, port } = endpoint.own;

  return [
    fixed(
      "advertised.listeners",
      `${endpoint.securityProtocol}://${formatAddress(host, port)}`,
      "Where clients of this listener reach the node.",
      SOURCE.staticBroker,
    ),
    fixed("broker.id", broker.nodeId, "--node-id", SOURCE.staticBroker),
    fixed("node.id", broker.nodeId, "--node-id", SOURCE.staticBroker),
    fixed("num.partitions", broker.defaultPartitions, "--default-partitions", SOURCE.staticBroker),
    fixed("log.dirs", broker.storageStatus().dataDir, "--data-dir", SOURCE.staticBroker),
    fixed(
      "default.replication.factor",
      replicaCountOf(broker, DEFAULT_SETTINGS),
      "It grows to 3 as nodes join.",
    ),
    fixed("auto.create.topics.enable", true, "A client that allows it creates a topic by using it."),
    fixed("delete.topic.enable", true, "Clients can delete topics."),
    fixed("compression.type", "producer", "Batches are stored as they came."),
    fixed(
      "unclean.leader.election.enable",
      false,
      "Only an operator can elect a replica that may lack records.",
    ),
    ...Object.entries(TOPIC_DEFAULTS).map(([name, ofTopic]) => ({
      ...describeSetting(broker, DEFAULT_SETTINGS, ofTopic, SETTING_CONFIGS.get(ofTopic) as SettingConfig),
      name,
      readOnly: true,
    })),
  ];
}

function fixed(
  name: string,
  value: string | number | boolean,
  documentation: string,
  source: number = SOURCE.default,
): DescribedConfig {
  const type =
    TYPE_CODE[typeof value === "number" ? "int" : typeof value === "boolean" ? "boolean" : "string"];
  return {
    name,
    value: String(value),
    defaultText: String(value),
    source,
    readOnly: true,
    type,
    documentation,
  };
}
