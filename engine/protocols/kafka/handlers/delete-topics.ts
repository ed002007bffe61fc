import type { Handler, KafkaNode } from "../context";
import { ERROR, Refusal } from "../errors";
import { UNKNOWN_TOPIC, UNKNOWN_TOPIC_ID } from "../topic-lookup";
import type { RequestOf, TopicResultOf } from "../wire/apis";
import { NO_UUID } from "../wire/schema";
import { changeEach } from "./each";

type Target = RequestOf<"DeleteTopics">["topics"][number];

const AMBIGUOUS = new Refusal(ERROR.INVALID_REQUEST, "Give either a topic's name or its id");

export const targetsOf = ({ topics, names }: RequestOf<"DeleteTopics">): Target[] => [
  ...topics,
  ...names.map((name) => ({ name, topicId: NO_UUID })),
];

export const deleteTopics: Handler<"DeleteTopics"> = async (request, { node }) => {
  const results = await changeEach(
    node.broker.topics,
    targetsOf(request),
    ({ name, topicId }) => `${topicId}${name}`,
    (target) => remove(node, target),
  );
  return { topics: results.map(([target, result]) => ({ ...target, ...result })) };
};

async function remove(
  { broker, topicIds }: KafkaNode,
  { name, topicId }: Target,
): Promise<TopicResultOf<"DeleteTopics">> {
  if ((name === null) === (topicId === NO_UUID)) return AMBIGUOUS;
  const topic = name === null ? topicIds.find(topicId) : broker.topics.find(name);
  if (!topic) return name === null ? UNKNOWN_TOPIC_ID : UNKNOWN_TOPIC;
  await broker.topics.delete(topic);
  return { name: topic.name, topicId: topicIds.of(topic) };
}
