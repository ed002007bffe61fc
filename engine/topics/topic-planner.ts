/** Turns a request into a topic's definition, or refuses it. Changes nothing. */
import { AUTO_REPLICAS, defaultMinIsr, MAX_AUTO_REPLICAS, type Nodes } from "../cluster/group-state";
import { BrokerError } from "../common/errors";
import type { DefinitionFields } from "./catalog/definition";
import type { TopicIndex } from "./catalog/topic-index";
import type { TopicRow } from "./catalog/topic-row";
import { choosePlacement, describePlacement } from "./policy";
import { checkName, checkPartitionCount, DEFAULT_SETTINGS, withSettings } from "./settings";
import type { TopicChange, TopicPlan, TopicRequest, TopicSettings } from "./types";

export type Draft = Omit<DefinitionFields, "runs"> & TopicPlan;

/** A shared group keeps the default minimum. A higher one is checked at each write, but a lower one cannot be. */
function lowersMinIsr({ replicas, minInSyncReplicas }: TopicSettings): boolean {
  const count = replicas === AUTO_REPLICAS ? MAX_AUTO_REPLICAS : replicas;
  return minInSyncReplicas > 0 && minInSyncReplicas < defaultMinIsr(count);
}

export class TopicPlanner {
  constructor(
    private readonly index: TopicIndex,
    private readonly nodes: Nodes,
    private readonly defaultPartitions: number,
  ) {}

  planTopic(request: TopicRequest): Draft {
    const { name, namespace = "default", partitions: partitionCount = this.defaultPartitions } = request;
    checkName(name);
    if (this.index.find(name, namespace)) {
      throw new BrokerError("TOPIC_EXISTS", `The topic ${JSON.stringify(name)} already exists`);
    }
    checkPartitionCount(partitionCount, 1);
    const segmentPartitions = this.index.segmentPartitionCount;
    const placement = choosePlacement({ override: request.storage, namespace, segmentPartitions });
    const settings = withSettings(DEFAULT_SETTINGS, request.settings, this.nodes);
    const groups = { groupReplicas: settings.replicas, ownGroups: lowersMinIsr(settings) };
    return {
      namespace,
      placement,
      settings,
      ...groups,
      partitionCount,
      storage: describePlacement(placement),
    };
  }

  planChange(topic: TopicRow, change: TopicChange): Draft {
    const { namespace } = topic;
    const { partitions: partitionCount = topic.partitionCount, storage } = change;
    checkPartitionCount(partitionCount, topic.partitionCount);
    const ownSegmentPartitions = topic.storage.engine === "segment" ? topic.partitionCount : 0;
    const placement = storage
      ? choosePlacement({
          override: storage === "auto" ? undefined : storage,
          namespace,
          segmentPartitions: this.index.segmentPartitionCount - ownSegmentPartitions,
        })
      : topic.definition.placement;
    const settings = withSettings(topic.settings, change.settings, this.nodes);
    const { groupReplicas } = topic.definition;
    const ownGroups =
      topic.definition.ownGroups || settings.replicas !== groupReplicas || lowersMinIsr(settings);
    return {
      namespace,
      placement,
      settings,
      groupReplicas,
      ownGroups,
      partitionCount,
      storage: describePlacement(placement),
    };
  }
}
