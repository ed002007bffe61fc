import { groupSlotOf } from "../cluster/group-ids";
import type { ReplicaGroup } from "../cluster/replica-groups";
import { BrokerError, messageOf } from "../common/errors";
import { forEachConcurrently, SerialByKey } from "../common/serial";
import type { NewRecord } from "../records/record";
import type { EngineName } from "../storage/types";
import { defineTopic } from "./catalog/definition";
import { TopicIndex } from "./catalog/topic-index";
import { TopicRow } from "./catalog/topic-row";
import { LocalPartition } from "./local-partition";
import type { PartitionHost } from "./partition-host";
import { topicDeleted } from "./partition-reads";
import { switchEngine } from "./spans";
import { type Draft, TopicPlanner } from "./topic-planner";
import type {
  Namespace,
  Partition,
  Protocol,
  Topic,
  TopicChange,
  TopicQuery,
  TopicRequest,
  TopicSettings,
  Topics,
  TrafficObserver,
} from "./types";
import { findExpired } from "./upkeep/retention";
import { Upkeep } from "./upkeep/upkeep";
import { DuplicateFilter, type PublishOutcome } from "./writes/duplicates";
import type { ProducerLedger } from "./writes/producer-ledger";

const PARTITIONS_AT_ONCE = 64;
/** What one topic adds to the two copies of the catalog. */
const TOPIC_RECORD_BYTES = 512;

/** Makes, changes and deletes topics. */
export class TopicRegistry implements Topics {
  readonly upkeep: Upkeep;
  private readonly index: TopicIndex;
  private readonly planner: TopicPlanner;
  private readonly duplicates: DuplicateFilter;
  /** By topic id: changes and deletion take turns. */
  private readonly changes = new SerialByKey<number>();

  constructor(
    private readonly host: PartitionHost,
    private readonly producers: ProducerLedger,
    private readonly traffic: TrafficObserver,
    defaultPartitions: number,
  ) {
    this.index = new TopicIndex(host.catalog.state.topics.values());
    this.planner = new TopicPlanner(this.index, host.groups.coordinator.nodeCount, defaultPartitions);
    this.duplicates = new DuplicateFilter(host.storage.context.now);
    this.upkeep = new Upkeep(host, producers, this.duplicates);
    host.appender.follower = this.upkeep;
  }

  get count(): number {
    return this.index.size;
  }
  get countByEngine(): Readonly<Record<EngineName, number>> {
    return this.index.countByEngine;
  }
  get partitionCount(): number {
    return this.index.partitionCount;
  }

  find(name: string, namespace: Namespace = "default"): Topic | undefined {
    return this.index.find(name, namespace);
  }

  findById(id: number): Topic | undefined {
    const topic = this.host.catalog.state.topics.get(id);
    return topic?.namespace === "default" ? topic : undefined;
  }

  all(): Iterable<Topic> {
    return this.index.order.all();
  }

  list(query: TopicQuery): Promise<{ items: Topic[]; total: number; more: boolean }> {
    return this.index.list(query);
  }

  partition(topic: Topic, index: number): Partition | undefined {
    return LocalPartition.at(this.host, topic as TopicRow, index);
  }

  plan(request: TopicRequest): Draft {
    return this.planner.planTopic(request);
  }

  planChange(topic: Topic, change: TopicChange): Draft {
    return this.planner.planChange(topic as TopicRow, change);
  }

  async create(request: TopicRequest): Promise<Topic> {
    const { groups, storage, catalog } = this.host;
    const draft = this.plan(request);
    this.assertWritable();
    storage.diskGuard.admit(TOPIC_RECORD_BYTES);
    const definition = defineTopic({ ...draft, runs: [[0, draft.partitionCount, draft.placement.engine]] });
    const id = groups.coordinator.allocateIds(draft.partitionCount);
    const topic = new TopicRow(
      id,
      request.name,
      storage.context.now(),
      groupSlotOf(request.name),
      definition,
    );
    this.index.add(topic);
    await catalog.saveTopic(topic, this.groupsOf(topic));
    return topic;
  }

  /** The definition is saved first. If a crash cuts the switch short, the next start finishes it. */
  change(handle: Topic, change: TopicChange): Promise<void> {
    const topic = handle as TopicRow;
    return this.changes.run(topic.id, async () => {
      if (topic.deleted) throw topicDeleted(topic);
      const draft = this.planChange(topic, change);
      this.assertWritable();
      const runs = [...topic.definition.runs];
      const added = draft.partitionCount - topic.partitionCount;
      if (added > 0)
        runs.push([
          this.host.groups.coordinator.allocateIds(added) - topic.id,
          added,
          draft.placement.engine,
        ]);
      this.index.redefine(topic, defineTopic({ ...draft, runs }));
      // In one turn, so that no write is taken on the old engine under the new one's promise.
      await Promise.all([
        this.host.catalog.saveTopic(topic, this.groupsOf(topic)),
        this.switchPartitions(topic),
      ]);
      this.upkeep.onTopicChanged(topic);
    });
  }

  switchPartitions(topic: TopicRow): Promise<unknown> {
    const partitions = LocalPartition.allOf(this.host, topic);
    return Promise.all(partitions.map((partition) => switchEngine(partition, topic.storage.engine)));
  }

  /** Once the catalog has the deletion, a log that a crash leaves behind is removed at the next start. */
  delete(handle: Topic): Promise<void> {
    const topic = handle as TopicRow;
    return this.changes.run(topic.id, async () => {
      if (topic.deleted) throw topicDeleted(topic);
      this.assertWritable();
      const { catalog, highWatermarks, upkeep, groups, offsetCeilings, storage } = this.host;
      const partitions = LocalPartition.allOf(this.host, topic).map((partition) => ({
        partition,
        logs: partition.storedSpans.map((span) => partition.logOf(span)),
      }));
      topic.deleted = true;
      this.index.delete(topic);
      this.traffic.onTopicDeleted(topic);
      const saved = catalog.deleteTopic(topic, this.groupsOf(topic));
      for (const { partition, logs } of partitions) {
        for (const log of logs) log.abandon?.();
        highWatermarks.forget(partition.id);
        this.producers.forget(partition.id);
        this.upkeep.forget(partition.id);
      }
      await saved;
      await forEachConcurrently(partitions, PARTITIONS_AT_ONCE, async ({ partition, logs }) => {
        try {
          await upkeep.run(partition.id, () => Promise.all(logs.map((log) => log.remove())));
        } catch (error) {
          const fields = { topic: topic.name, error: messageOf(error) };
          storage.context.logger.error(fields, "A deleted topic's data stays until the next start");
        }
        groups.delete(partition.id);
        offsetCeilings.forget(partition.id);
      });
    });
  }

  publish(partition: Partition, records: readonly NewRecord[], protocol: Protocol): Promise<PublishOutcome> {
    return this.duplicates.publish(partition as LocalPartition, records, protocol);
  }

  async previewRetention(
    topic: Topic,
    settings: TopicSettings,
  ): Promise<{ messages: number; bytes: number }> {
    const total = { messages: 0, bytes: 0 };
    for (const partition of LocalPartition.allOf(this.host, topic as TopicRow)) {
      const { spans } = partition;
      const { offset, bytes } = await findExpired(partition, settings, this.host.storage.context.now());
      for (const span of spans)
        total.messages += Math.max(0, Math.min(offset, span.endOffset) - span.startOffset);
      total.bytes += bytes;
    }
    return total;
  }

  async close(): Promise<void> {
    await this.changes.idle();
    await this.upkeep.stop();
    await this.host.appender.close();
    await this.host.upkeep.idle();
    await this.producers.flush();
  }

  private assertWritable(): void {
    if (this.host.appender.closed) throw new BrokerError("SHUTTING_DOWN", "The node is shutting down");
    if (this.host.catalog.log.failure) throw this.host.catalog.log.failure;
  }

  private groupsOf(topic: TopicRow): ReplicaGroup[] {
    return [...new Set(LocalPartition.allOf(this.host, topic).map(({ group }) => group))];
  }
}
