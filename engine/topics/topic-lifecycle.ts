/** What a decided change of a topic does on this node. */
import { messageOf } from "../common/errors";
import { forEachConcurrently } from "../common/serial";
import { TopicIndex } from "./catalog/topic-index";
import type { TopicRow } from "./catalog/topic-row";
import { LocalPartition } from "./local-partition";
import type { PartitionHost } from "./partition-host";
import { GroupMembers } from "./replicas/group-members";
import { switchEngine } from "./spans";
import type { Topic, TrafficObserver } from "./types";
import type { Upkeep } from "./upkeep/upkeep";

const PARTITIONS_AT_ONCE = 64;

export class TopicLifecycle {
  readonly index: TopicIndex;
  readonly members: GroupMembers;
  readonly deletionListeners: ((topic: Topic) => void)[] = [];

  constructor(
    private readonly host: PartitionHost,
    readonly upkeep: Upkeep,
    private readonly traffic: TrafficObserver,
  ) {
    const { topics } = host.catalog.state;
    this.index = new TopicIndex(topics.values());
    this.members = new GroupMembers(host);
    if (host.isClustered) for (const topic of topics.values()) this.members.add(topic);
  }

  /**
   * Makes the topic, or gives the one with its id its definition. That shows at once, and the promise resolves
   * when it is on disk and the partitions led here are on their engine. Whoever leads next finishes a switch.
   */
  async put(row: TopicRow): Promise<void> {
    const { catalog, groups } = this.host;
    const known = catalog.state.topics.get(row.id);
    const topic = known ?? row;
    if (known) this.index.redefine(known, row.definition);
    else this.index.add(topic);
    this.members.add(topic);
    catalog.saveTopic(topic);
    if (!known && topic.definition.mayVanish) this.upkeep.onMayVanish(topic);
    const partitions = LocalPartition.allOf(this.host, topic);
    for (const id of new Set(partitions.map(({ groupId }) => groupId)))
      groups.leaderOf(id)?.holdBack(catalog.lastWrite);
    try {
      await Promise.all([catalog.confirm(), known && this.switchPartitions(known)]);
    } finally {
      if (known) this.upkeep.onTopicChanged(known);
    }
  }

  switchPartitions(topic: TopicRow): Promise<unknown> {
    const led = LocalPartition.allOf(this.host, topic).filter(({ role }) => role !== "other");
    return Promise.all(led.map(switchEngine));
  }

  /** Once the catalog has the deletion, a log that a crash leaves behind is removed at the next start. */
  async remove(topic: TopicRow): Promise<void> {
    const { catalog, highWatermarks, producers, upkeep, groups, storage } = this.host;
    const partitions = LocalPartition.allOf(this.host, topic).map((partition) => ({
      partition,
      logs: partition.storedSpans.map((span) => partition.logOf(span)),
    }));
    topic.deleted = true;
    this.index.delete(topic);
    this.members.delete(topic);
    this.traffic.onTopicDeleted(topic);
    catalog.deleteTopic(topic);
    for (const { partition, logs } of partitions) {
      for (const log of logs) log.abandon?.();
      highWatermarks.forget(partition.id);
      producers.forget(partition.id);
      this.upkeep.forget(partition.id);
    }
    for (const listener of this.deletionListeners) listener(topic);
    await catalog.confirm();
    await forEachConcurrently(partitions, PARTITIONS_AT_ONCE, async ({ partition, logs }) => {
      try {
        await upkeep.run(partition.id, () => Promise.all(logs.map((log) => log.remove())));
      } catch (error) {
        const fields = { topic: topic.name, error: messageOf(error) };
        storage.context.logger.error(fields, "A deleted topic's data stays until the next start");
      }
      groups.release(partition.id);
    });
  }
}
