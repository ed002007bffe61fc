import { FIRST_ID, SHARED_GROUP_COUNT, sharedGroupId } from "../../cluster/group-ids";
import { beganShared } from "../catalog/definition";
import type { TopicRow } from "../catalog/topic-row";
import { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";

/** Finds a replica group's partitions. A single node never asks, and keeps nothing. */
export class GroupMembers {
  private readonly topicsBySharedGroup = new Map<number, Set<TopicRow>>();

  constructor(private readonly host: PartitionHost) {}

  add(topic: TopicRow): void {
    for (const id of this.sharedGroupsOf(topic)) {
      this.topicsBySharedGroup.set(id, (this.topicsBySharedGroup.get(id) ?? new Set()).add(topic));
    }
  }

  delete(topic: TopicRow): void {
    for (const id of this.sharedGroupsOf(topic)) this.topicsBySharedGroup.get(id)?.delete(topic);
  }

  *of(groupId: number): Generator<LocalPartition> {
    const { host } = this;
    const key = host.coordinator.stateOf(groupId)?.partition;
    const owner = key && host.catalog.state.topics.get(key.topicId);
    const own = owner && LocalPartition.at(host, owner, key.index);
    // A failed attempt to add the partition may have left a group under another id.
    if (own?.id === groupId) yield own;
    if (groupId >= FIRST_ID) return;
    for (const topic of this.topicsBySharedGroup.get(groupId) ?? []) {
      const first = (groupId - topic.groupSlot) % SHARED_GROUP_COUNT;
      for (let index = first; index < topic.partitionCount; index += SHARED_GROUP_COUNT) {
        const partition = LocalPartition.at(host, topic, index) as LocalPartition;
        if (partition.groupId === groupId) yield partition;
      }
    }
  }

  private sharedGroupsOf({ definition, groupSlot, partitionCount }: TopicRow): number[] {
    if (!this.host.isClustered || !definition.runs.some(([, , engine]) => beganShared(definition, engine)))
      return [];
    return Array.from({ length: Math.min(partitionCount, SHARED_GROUP_COUNT) }, (_, index) =>
      sharedGroupId(groupSlot, index, definition.groupReplicas),
    );
  }
}
