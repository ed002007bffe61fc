import { BrokerError } from "../../common/errors";
import type { Partition, Topic, Topics } from "../../topics/types";

export function requireTopic(topics: Topics, name: string): Topic {
  const topic = topics.find(name);
  if (!topic) throw noSuchTopic(name);
  return topic;
}

export function noSuchTopic(name: string): BrokerError {
  return new BrokerError("TOPIC_NOT_FOUND", `There is no topic named ${JSON.stringify(name)}`);
}

export function noSuchMessage({ partition, offset }: { partition: number; offset: number }): BrokerError {
  return new BrokerError(
    "MESSAGE_NOT_FOUND",
    `Partition ${partition} has no message at offset ${offset}. Retention or compaction may have removed it.`,
  );
}

export function requirePartition(topics: Topics, topic: Topic, index: number): Partition {
  if (topic.deleted) throw noSuchTopic(topic.name);
  const partition = topics.partition(topic, index);
  if (partition) return partition;
  throw new BrokerError(
    "PARTITION_NOT_FOUND",
    `Topic ${JSON.stringify(topic.name)} has no partition ${index}; its last is ${topic.partitionCount - 1}`,
  );
}
