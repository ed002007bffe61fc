import type { Handler, KafkaNode } from "../context";
import { adminRefusalOf, ERROR, Refusal } from "../errors";
import { UNKNOWN_TOPIC, UNKNOWN_TOPIC_ID } from "../topic-lookup";
import type { RequestOf, TopicResultOf } from "../wire/apis";
import { NO_UUID } from "../wire/schema";
import { startEach } from "./each";

type Target = RequestOf<"DeleteTopics">["topics"][number];

const AMBIGUOUS = new Refusal(ERROR.INVALID_REQUEST, "Give either a topic's name or its id, not both");

export const deleteTopics: Handler<"DeleteTopics"> = async (request, { node }) => {
  const targets = [...request.topics, ...request.names.map((name) => ({ name, topicId: NO_UUID }))];
  return {
    topics: await startEach(targets, async (target) => ({ ...target, ...(await remove(node, target)) })),
  };
};

async function remove(
  { broker, topicIds }: KafkaNode,
  target: Target,
): Promise<TopicResultOf<"DeleteTopics">> {
  const { name, topicId } = target;
  if (name !== null && topicId !== NO_UUID) return AMBIGUOUS;
  const topic = name === null ? topicIds.find(topicId) : broker.topics.find(name);
  if (!topic) return name === null ? UNKNOWN_TOPIC_ID : UNKNOWN_TOPIC;
  try {
    await broker.topics.delete(topic);
    return { name: topic.name, topicId: topicIds.of(topic) };
  } catch (error) {
    return adminRefusalOf(error);
  }
}
