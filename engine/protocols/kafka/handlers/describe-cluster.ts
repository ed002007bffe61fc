/** What a node tells admin tools of the cluster, its own disk, and replicas on the move. */
import { holdersOf } from "../../../cluster/group-state";
import type { Partition } from "../../../topics/types";
import type { Broker } from "../../../types";
import type { Handler } from "../context";
import { ERROR, Refusal } from "../errors";
import { findPartition, isListed } from "../topic-lookup";
import type { RequestOf } from "../wire/apis";
import { startEach } from "./each";

const ENDPOINT_TYPE = { broker: 1, controller: 2 } as const;

export const describeCluster: Handler<"DescribeCluster"> = async ({ endpointType }, { node, endpoint }) => {
  const { clusterId, nodeId } = node.broker;
  if (endpointType === ENDPOINT_TYPE.broker)
    return { clusterId, controllerId: nodeId, brokers: endpoint.reachableNodes() };
  const isKnown = endpointType === ENDPOINT_TYPE.controller;
  return {
    errorCode: isKnown ? ERROR.MISMATCHED_ENDPOINT_TYPE : ERROR.UNSUPPORTED_ENDPOINT_TYPE,
    errorMessage: "BraidMQ has only broker endpoints: use bootstrap.servers",
  };
};

export const describeLogDirs: Handler<"DescribeLogDirs"> = async (request, { node: { broker } }) => {
  const topics = await describeSome(broker, request.topics, ({ replicaState, index, sizeBytes }) =>
    holdersOf(replicaState).includes(broker.nodeId) ? { index, sizeBytes } : undefined,
  );
  const { dataDir, diskTotalBytes, diskFreeBytes } = broker.storageStatus();
  return {
    folders: [{ path: dataDir, topics, totalBytes: diskTotalBytes, usableBytes: diskFreeBytes }],
  };
};

export const listPartitionReassignments: Handler<"ListPartitionReassignments"> = async (
  request,
  { node },
) => ({
  topics: await describeSome(node.broker, request.topics, ({ index, replicaState }) => {
    const { replicas, target } = replicaState;
    if (!target) return undefined;
    const adding = target.filter((nodeId) => !replicas.includes(nodeId));
    const removing = replicas.filter((nodeId) => !target.includes(nodeId));
    return { index, replicas: holdersOf(replicaState), adding, removing };
  }),
});

/** Leaves out the partitions that do not exist or get no description, and the topics left with none. */
async function describeSome<Result>(
  broker: Broker,
  asked: RequestOf<"DescribeLogDirs">["topics"],
  describe: (partition: Partition) => Result | undefined,
): Promise<{ name: string; partitions: Result[] }[]> {
  const resultOf = (name: string, partitions: readonly (Partition | Refusal)[]) => ({
    name,
    partitions: partitions.flatMap((each) => (each instanceof Refusal ? [] : (describe(each) ?? []))),
  });
  const topics = asked
    ? await startEach(asked, ({ name, partitions }) =>
        resultOf(
          name,
          [...new Set(partitions)].map((index) => findPartition(broker, name, index)),
        ),
      )
    : await startEach([...broker.topics.all()], (topic) =>
        resultOf(topic.name, isListed(topic) ? broker.topics.partitionsOf(topic) : []),
      );
  return topics.filter(({ partitions }) => partitions.length > 0);
}
