import type { TopicRequest } from "../../../topics/types";
import type { Broker } from "../../../types";
import { changeOf, checkSyncPromise, editsOf, givenText } from "../configs/config-change";
import { describeTopicConfigs, replicaCountOf } from "../configs/describe-topic";
import type { Handler, KafkaNode } from "../context";
import { ERROR, Refusal } from "../errors";
import { ILLEGAL_NAME, isKafkaName } from "../topic-lookup";
import type { RequestOf, TopicResultOf } from "../wire/apis";
import { assignedReplicaCount } from "./assignments";
import { changeEach } from "./each";

type NewTopic = RequestOf<"CreateTopics">["topics"][number];

const BROKER_DEFAULT = -1;
const FIRST_VERSION_WITH_CONFIGS = 5;
/** The configs of a topic are a hundred times the size of the request for it. */
const MAX_TOPICS_WITH_CONFIGS = 5000;

export const createTopics: Handler<"CreateTopics"> = async ({ topics, validateOnly }, { node, version }) => {
  const withConfigs = version >= FIRST_VERSION_WITH_CONFIGS && topics.length <= MAX_TOPICS_WITH_CONFIGS;
  const results = await changeEach(
    node.broker.topics,
    topics,
    ({ name }) => name,
    (topic) => create(node, topic, { validateOnly, withConfigs }),
  );
  return { topics: results.map(([{ name }, result]) => ({ name, ...result })) };
};

async function create(
  { broker, topicIds }: KafkaNode,
  topic: NewTopic,
  { validateOnly, withConfigs }: { validateOnly: boolean; withConfigs: boolean },
): Promise<TopicResultOf<"CreateTopics">> {
  const existing = broker.topics.find(topic.name);
  if (!existing && !isKafkaName(topic.name)) return ILLEGAL_NAME;
  // The client hears that it exists, and will rely on it as on any topic.
  if (existing && !validateOnly) await broker.topics.adopt(existing);
  const edits = editsOf(topic.configs, givenText);
  const { storage, settings } = changeOf(edits, broker.topics);
  const { partitions, replicas } = countsOf(broker, topic);
  const request: TopicRequest = {
    name: topic.name,
    partitions,
    storage: storage === "auto" ? undefined : storage,
    settings: { ...settings, replicas },
  };
  const plan = broker.topics.plan(request);
  checkSyncPromise(edits, plan);
  return {
    topicId: validateOnly ? undefined : topicIds.of(await broker.topics.create(request)),
    partitionCount: plan.partitionCount,
    replicationFactor: replicaCountOf(broker, plan.settings),
    configs: withConfigs ? describeTopicConfigs(broker, plan) : null,
  };
}

/** A count that is left undefined is the broker's to choose. */
function countsOf(broker: Broker, topic: NewTopic): { partitions?: number; replicas?: number } {
  const { assignments, partitionCount, replicationFactor } = topic;
  if (assignments.length === 0) {
    if (replicationFactor < 1 && replicationFactor !== BROKER_DEFAULT) {
      throw new Refusal(
        ERROR.INVALID_REPLICATION_FACTOR,
        "The replication factor must be at least 1, or -1 for automatic",
      );
    }
    return {
      partitions: partitionCount === BROKER_DEFAULT ? undefined : partitionCount,
      replicas: replicationFactor === BROKER_DEFAULT ? undefined : replicationFactor,
    };
  }
  if (partitionCount !== BROKER_DEFAULT || replicationFactor !== BROKER_DEFAULT) {
    throw new Refusal(ERROR.INVALID_REQUEST, "Give either replica assignments or counts, not both");
  }
  if (assignments.toSorted((a, b) => a.index - b.index).some(({ index }, at) => index !== at)) {
    throw new Refusal(ERROR.INVALID_REPLICA_ASSIGNMENT, "Assigned partitions must count up from 0");
  }
  return { partitions: assignments.length, replicas: assignedReplicaCount(broker, assignments) };
}
