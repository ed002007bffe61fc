import type { TopicRequest } from "../../../topics/types";
import type { Handler, KafkaNode } from "../context";
import { ERROR, Refusal, refusalOf } from "../errors";
import { checkFixedConfigs, configsOf, parseConfigs } from "../topic-configs";
import { ILLEGAL_NAME, isKafkaName } from "../topic-lookup";
import type { RequestOf, TopicResultOf } from "../wire/apis";
import { startEach } from "./each";

type NewTopic = RequestOf<"CreateTopics">["topics"][number];
type Result = TopicResultOf<"CreateTopics">;

const BROKER_DEFAULT = -1;
const FIRST_VERSION_WITH_CONFIGS = 5;
const CONFIG_SOURCE = { topic: 1, default: 5 } as const;
const NAMED_TWICE = new Refusal(ERROR.INVALID_REQUEST, "The request names this topic more than once");

export const createTopics: Handler<"CreateTopics"> = async ({ topics, validateOnly }, { node, version }) => {
  const byName = new Map<string, NewTopic | undefined>();
  for (const topic of topics) byName.set(topic.name, byName.has(topic.name) ? undefined : topic);
  return {
    topics: await startEach(byName, async ([name, topic]) => ({
      name,
      ...(topic ? await create(node, topic, validateOnly, version).catch(refusalOf) : NAMED_TWICE),
    })),
  };
};

async function create(
  { broker, topicIds }: KafkaNode,
  topic: NewTopic,
  validateOnly: boolean,
  version: number,
): Promise<Result> {
  if (!isKafkaName(topic.name)) return ILLEGAL_NAME;
  const { choices, others } = parseConfigs(topic.configs);
  if (topic.replicationFactor !== BROKER_DEFAULT) choices.settings.replicas = topic.replicationFactor;
  const request: TopicRequest = {
    name: topic.name,
    partitions: partitionCountOf(topic, broker.nodeId),
    ...choices,
  };
  const plan = broker.topics.plan(request);
  checkFixedConfigs(others, plan);

  const given = new Set(topic.configs.map((config) => config.name));
  return {
    topicId: validateOnly ? undefined : topicIds.of(await broker.topics.create(request)),
    partitionCount: plan.partitionCount,
    replicationFactor: plan.settings.replicas,
    configs: (version < FIRST_VERSION_WITH_CONFIGS ? [] : configsOf(plan)).map((config) => ({
      ...config,
      source: given.has(config.name) ? CONFIG_SOURCE.topic : CONFIG_SOURCE.default,
    })),
  };
}

function partitionCountOf(topic: NewTopic, nodeId: number): number | undefined {
  const { assignments, partitionCount, replicationFactor } = topic;
  if (assignments.length === 0) return partitionCount === BROKER_DEFAULT ? undefined : partitionCount;
  if (partitionCount !== BROKER_DEFAULT || replicationFactor !== BROKER_DEFAULT) {
    throw new Refusal(ERROR.INVALID_REQUEST, "Give either replica assignments or counts, not both");
  }
  const isPossible = assignments
    .toSorted((a, b) => a.index - b.index)
    .every(({ index, nodeIds }, at) => index === at && nodeIds.length === 1 && nodeIds[0] === nodeId);
  if (isPossible) return assignments.length;
  throw new Refusal(
    ERROR.INVALID_REPLICA_ASSIGNMENT,
    `Partitions must count up from 0, each with node ${nodeId} as its one replica`,
  );
}
