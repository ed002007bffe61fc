import type { Broker } from "../../../types";
import type { Handler } from "../context";
import { ERROR, Refusal } from "../errors";
import { UNKNOWN_TOPIC } from "../topic-lookup";
import type { RequestOf } from "../wire/apis";
import { assignedReplicaCount } from "./assignments";
import { changeEach } from "./each";

type Growth = RequestOf<"CreatePartitions">["topics"][number];

export const createPartitions: Handler<"CreatePartitions"> = async ({ topics, validateOnly }, { node }) => {
  const results = await changeEach(
    node.broker.topics,
    topics,
    ({ name }) => name,
    (growth) => grow(node.broker, growth, validateOnly),
  );
  return { topics: results.map(([{ name }, refusal]) => ({ name, ...refusal })) };
};

async function grow(
  broker: Broker,
  { name, count, assignments }: Growth,
  validateOnly: boolean,
): Promise<Refusal | undefined> {
  const topic = broker.topics.find(name);
  if (!topic) return UNKNOWN_TOPIC;
  const added = count - topic.partitionCount;
  if (added <= 0) {
    return new Refusal(
      ERROR.INVALID_PARTITIONS,
      `The topic has ${topic.partitionCount} partitions, and can only grow`,
    );
  }
  if (assignments) {
    const replicas = broker.topics.partition(topic, 0)?.replicaState.replicas.length;
    if (assignments.length !== added || assignedReplicaCount(broker, assignments) !== replicas) {
      return new Refusal(
        ERROR.INVALID_REPLICA_ASSIGNMENT,
        `Assign ${replicas} replicas to each of ${added} new partitions`,
      );
    }
  }
  if (validateOnly) broker.topics.planChange(topic, { partitions: count });
  else await broker.topics.change(topic, { partitions: count });
  return undefined;
}
