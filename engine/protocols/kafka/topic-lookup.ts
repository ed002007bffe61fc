/** How Kafka's names, ids and leader epochs find the broker's topics and partitions. */
import { createHash } from "node:crypto";
import type { Partition, Topic } from "../../topics/types";
import type { Broker } from "../../types";
import { ERROR, Refusal } from "./errors";

const LEGAL_NAME = /^(?!\.\.?$)[\w.-]{1,249}$/;
const HALF_ID_DIGITS = 16;

export const UNKNOWN_TOPIC = new Refusal(
  ERROR.UNKNOWN_TOPIC_OR_PARTITION,
  "There is no such topic or partition",
);
export const UNKNOWN_TOPIC_ID = new Refusal(ERROR.UNKNOWN_TOPIC_ID, "No topic has this id");
export const ILLEGAL_NAME = new Refusal(
  ERROR.INVALID_TOPIC,
  'A Kafka topic name has 1 to 249 ASCII letters, digits, ".", "_" and "-", and is not "." or ".."',
);
export const NOT_LEADER = new Refusal(ERROR.NOT_LEADER_OR_FOLLOWER, "This node does not lead the partition");
const FENCED_EPOCH = new Refusal(ERROR.FENCED_LEADER_EPOCH, "The leader epoch has passed");
const UNKNOWN_EPOCH = new Refusal(ERROR.UNKNOWN_LEADER_EPOCH, "The leader epoch has not begun");

export const isKafkaName = (name: string): boolean => LEGAL_NAME.test(name);

/**
 * A topic's Kafka id is half a hash of the cluster id and half `topic.id`: stable, new when a name is used
 * again, and reversible. The first digit keeps it from zero, and its base64 form from starting with a dash.
 */
export class TopicIds {
  private readonly prefix: string;

  constructor(private readonly broker: Broker) {
    this.prefix = `b${createHash("sha256").update(broker.clusterId).digest("hex")}`.slice(0, HALF_ID_DIGITS);
  }

  of(topic: Pick<Topic, "id">): string {
    return this.prefix + topic.id.toString(16).padStart(HALF_ID_DIGITS, "0");
  }

  /** The `topic.id` within it, or -1 if it is another cluster's. */
  numberOf(topicId: string): number {
    return topicId.startsWith(this.prefix) ? Number.parseInt(topicId.slice(HALF_ID_DIGITS), 16) : -1;
  }

  find(topicId: string): Topic | undefined {
    const topic = this.broker.topics.findById(this.numberOf(topicId));
    return topic?.namespace === "default" ? topic : undefined;
  }
}

export function findPartition(broker: Broker, name: string, index: number): Partition | Refusal {
  const topic = broker.topics.find(name);
  return (topic && broker.topics.partition(topic, index)) ?? UNKNOWN_TOPIC;
}

/** Why this node cannot answer for the partition. A `leaderEpoch` of -1 skips that check. */
export function leaderRefusalOf(partition: Partition, leaderEpoch: number): Refusal | undefined {
  if (partition.topic.deleted) return UNKNOWN_TOPIC;
  const known = leaderEpoch === -1 ? -1 : partition.replicaState.leaderEpoch;
  if (leaderEpoch !== known) return leaderEpoch < known ? FENCED_EPOCH : UNKNOWN_EPOCH;
  return partition.role === "other" || partition.isCutOff ? NOT_LEADER : undefined;
}

/** The partition's role is `leader` or `starting`. */
export function findLedPartition(
  broker: Broker,
  name: string,
  index: number,
  leaderEpoch = -1,
): Partition | Refusal {
  const partition = findPartition(broker, name, index);
  return partition instanceof Refusal ? partition : (leaderRefusalOf(partition, leaderEpoch) ?? partition);
}

/** Whether Kafka clients get it when they ask for all topics. */
export const isListed = (topic: Topic): boolean => !topic.deleted && isKafkaName(topic.name);
