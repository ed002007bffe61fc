/** Turns a request into a topic's definition, or refuses it. Changes nothing. */

import { AUTO_REPLICAS, defaultMinIsr, MAX_AUTO_REPLICAS, type Nodes } from "../cluster/group-state";
import { BrokerError } from "../common/errors";
import { requireWithinLimit } from "../common/node-limits";
import type { DefinitionFields } from "./catalog/definition";
import type { TopicIndex } from "./catalog/topic-index";
import type { TopicRow } from "./catalog/topic-row";
import { checkMirrorSettings } from "./mirror-settings";
import { choosePlacement, describePlacement, mayLeaveMemory, type Placement } from "./policy";
import { checkName, checkPartitionCount, DEFAULT_SETTINGS, ORIGIN_SETTINGS, withSettings } from "./settings";
import type { Namespace, TopicChange, TopicPlan, TopicRequest, TopicSettings } from "./types";

export type Draft = Omit<DefinitionFields, "runs"> & TopicPlan & { readonly isAdopted?: boolean };

/** A change that the broker itself makes. Where its cause has passed, it changes nothing. */
export interface OwnChange extends TopicChange {
  /** `promised` and `overflowed` take a topic out of `memory`, and `adopted` makes a queue's topic an ordinary one. */
  readonly cause?: "promised" | "overflowed" | "adopted";
}

/** Devices publish side by side, and Kafka consumers share the work by partition. */
const CAPTURE_PARTITIONS = 12;

/** A shared group keeps the default minimum. A higher one is checked at each write, but a lower one cannot be. */
function lowersMinIsr({ replicas, minInSyncReplicas }: TopicSettings): boolean {
  const count = replicas === AUTO_REPLICAS ? MAX_AUTO_REPLICAS : replicas;
  return minInSyncReplicas > 0 && minInSyncReplicas < defaultMinIsr(count);
}

/** Whether the change asks for something that a topic which keeps only what is held cannot do. */
function endsQueueOrigin({ cause, partitions = 1, settings = {} }: OwnChange): boolean {
  const { retentionMs, retentionBytes, cleanupPolicy, mqttFilters = [], dedupWindowMs = 0 } = settings;
  const setsRetention = (retentionMs ?? retentionBytes ?? cleanupPolicy) !== undefined;
  const addsUse = mqttFilters.length > 0 || dedupWindowMs > 0 || settings.lake === true;
  return cause === "adopted" || setsRetention || addsUse || partitions > 1;
}

export class TopicPlanner {
  constructor(
    private readonly index: TopicIndex,
    private readonly nodes: Nodes,
    private readonly defaultPartitions: number,
    readonly hasMirror = false,
  ) {}

  planTopic(request: TopicRequest): Draft {
    const { name, namespace = "default", origin } = request;
    checkName(name);
    if (this.index.find(name, namespace)) {
      throw new BrokerError("TOPIC_EXISTS", `The topic ${JSON.stringify(name)} already exists`);
    }
    const base = origin ? ORIGIN_SETTINGS[origin.kind] : DEFAULT_SETTINGS;
    const settings = withSettings(base, request.settings, this.nodes);
    this.checkCaptures(name, namespace, settings.mqttFilters);
    const usual = settings.mqttFilters.length > 0 ? CAPTURE_PARTITIONS : this.defaultPartitions;
    const partitionCount = origin ? 1 : (request.partitions ?? usual);
    checkPartitionCount(partitionCount, 1);
    // The broker's own tables are made when they are first needed.
    if (namespace !== "internal") {
      requireWithinLimit("topics", this.index.totals.topics + 1);
      requireWithinLimit("partitions", this.index.totals.partitions + partitionCount);
    }
    const segmentPartitions = this.index.segmentPartitionCount;
    const placement = choosePlacement({ override: request.storage, namespace, origin, segmentPartitions });
    checkMirrorSettings(base, settings, { engine: placement.engine, hasMirror: this.hasMirror });
    return {
      namespace,
      placement,
      settings,
      groupReplicas: settings.replicas,
      ownGroups: lowersMinIsr(settings),
      origin,
      sharedSegments: origin !== undefined && placement.engine === "segment",
      partitionCount,
      storage: describePlacement(placement),
    };
  }

  planChange(topic: TopicRow, change: OwnChange): Draft {
    const { namespace, definition } = topic;
    const { groupReplicas, sharedSegments, firstOffset } = definition;
    const { partitions: partitionCount = topic.partitionCount } = change;
    checkPartitionCount(partitionCount, topic.partitionCount);
    const added = partitionCount - topic.partitionCount;
    if (added > 0) requireWithinLimit("partitions", this.index.totals.partitions + added);
    const isAdopted = topic.origin === "queue" && endsQueueOrigin(change);
    const base = isAdopted
      ? { ...topic.settings, retentionMs: DEFAULT_SETTINGS.retentionMs }
      : topic.settings;
    const settings = withSettings(base, change.settings, this.nodes);
    this.checkCaptures(topic.name, namespace, change.settings?.mqttFilters ?? []);
    const placement = this.placementAfter(topic, change, isAdopted);
    checkMirrorSettings(base, settings, { engine: placement.engine, hasMirror: this.hasMirror });
    return {
      namespace,
      placement,
      settings,
      groupReplicas,
      ownGroups: definition.ownGroups || settings.replicas !== groupReplicas || lowersMinIsr(settings),
      origin: isAdopted ? undefined : definition.origin,
      isAdopted,
      sharedSegments,
      firstOffset,
      partitionCount,
      storage: describePlacement(placement),
    };
  }

  private placementAfter(topic: TopicRow, { storage, cause }: OwnChange, isAdopted: boolean): Placement {
    const { namespace, placement } = topic.definition;
    const origin = isAdopted ? undefined : topic.definition.origin;
    const isByPolicy = placement.rule !== "override";
    // The policy never moves a topic back to `memory`, where it has had reason to leave it.
    if (storage && !(storage === "auto" && origin && isByPolicy)) {
      const ownSegmentPartitions = placement.engine === "segment" ? topic.partitionCount : 0;
      return choosePlacement({
        override: storage === "auto" ? undefined : storage,
        namespace,
        origin,
        segmentPartitions: this.index.segmentPartitionCount - ownSegmentPartitions,
      });
    }
    if (isAdopted && isByPolicy) return { engine: "kv", rule: "adopted" };
    return cause && mayLeaveMemory(placement) ? { engine: "kv", rule: cause } : placement;
  }

  private checkCaptures(name: string, namespace: Namespace, filters: readonly string[]): void {
    if (filters.length > 0 && namespace !== "default")
      throw new BrokerError("INVALID_SETTING", "Only a topic that every protocol sees can have mqttFilters");
    this.index.captures.checkFree(name, filters);
  }
}
