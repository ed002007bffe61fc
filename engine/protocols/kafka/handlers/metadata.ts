import type { Topic } from "../../../topics/types";
import type { Handler, KafkaNode } from "../context";
import { refusalOf } from "../errors";
import { ILLEGAL_NAME, isKafkaName, UNKNOWN_TOPIC, UNKNOWN_TOPIC_ID } from "../topic-lookup";
import type { TopicResultOf } from "../wire/apis";
import { NO_UUID } from "../wire/schema";
import { startEach } from "./each";

type Result = TopicResultOf<"Metadata">;

const FIRST_VERSION_WITH_NULL_NAMES = 12;

export const metadata: Handler<"Metadata"> = async (request, { node, endpoint, version }) => {
  const { broker } = node;
  const asked = version === 0 && request.topics?.length === 0 ? null : request.topics;
  const distinct = asked && new Map(asked.map((topic) => [topic.name || topic.topicId, topic])).values();
  const topics = distinct
    ? await startEach(distinct, ({ name, topicId }) =>
        // Java's admin client asks by id with an empty name, not a null one.
        !name && topicId !== NO_UUID
          ? describeById(node, topicId, version)
          : describeByName(node, name ?? "", request.allowAutoTopicCreation),
      )
    : await describeAll(node);
  return {
    brokers: endpoint.reachableNodes(),
    clusterId: broker.clusterId,
    controllerId: broker.nodeId,
    topics,
  };
};

async function describeAll(node: KafkaNode): Promise<Result[]> {
  const results = await startEach([...node.broker.topics.all()], (topic) =>
    isKafkaName(topic.name) && !topic.deleted ? describe(node, topic) : undefined,
  );
  return results.filter((result) => result !== undefined);
}

function describeById(node: KafkaNode, topicId: string, version: number): Result {
  const topic = node.topicIds.find(topicId);
  if (topic) return describe(node, topic);
  return { ...UNKNOWN_TOPIC_ID, topicId, name: version < FIRST_VERSION_WITH_NULL_NAMES ? "" : null };
}

function describeByName(node: KafkaNode, name: string, mayCreate: boolean): Result | Promise<Result> {
  const topic = node.broker.topics.find(name);
  if (topic) return describe(node, topic);
  if (!isKafkaName(name)) return { ...ILLEGAL_NAME, name };
  return mayCreate ? create(node, name) : { ...UNKNOWN_TOPIC, name };
}

async function create(node: KafkaNode, name: string): Promise<Result> {
  try {
    return describe(node, await node.broker.topics.create({ name }));
  } catch (error) {
    return { ...refusalOf(error), name };
  }
}

function describe({ broker, topicIds }: KafkaNode, topic: Topic): Result {
  const partitions = [];
  for (let index = 0; index < topic.partitionCount; index++) {
    const state = broker.topics.partition(topic, index)?.replicaState;
    if (!state) return { ...UNKNOWN_TOPIC, name: topic.name };
    const { leader, leaderEpoch, replicas, isr } = state;
    partitions.push({ index, leader, leaderEpoch, replicas, isr });
  }
  return { name: topic.name, topicId: topicIds.of(topic), partitions };
}
