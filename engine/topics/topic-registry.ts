import type { NewRecord } from "../records/record";
import type { EngineName } from "../storage/types";
import type { TopicIndex } from "./catalog/topic-index";
import type { TopicRow } from "./catalog/topic-row";
import { LocalPartition } from "./local-partition";
import type { PartitionHost } from "./partition-host";
import type { TopicChanges } from "./topic-editor";
import type { TopicLifecycle } from "./topic-lifecycle";
import type { Draft, TopicPlanner } from "./topic-planner";
import type {
  Holder,
  Namespace,
  Partition,
  Protocol,
  Topic,
  TopicChange,
  TopicQuery,
  TopicRequest,
  TopicSettings,
  Topics,
} from "./types";
import { findExpired } from "./upkeep/retention";
import type { Upkeep } from "./upkeep/upkeep";
import type { PublishOutcome } from "./writes/duplicates";
import type { Forwarder } from "./writes/forwarder";

/** The node's topics, as everything above them sees them. */
export class TopicRegistry implements Topics {
  readonly upkeep: Upkeep;
  private readonly index: TopicIndex;

  constructor(
    private readonly host: PartitionHost,
    private readonly lifecycle: TopicLifecycle,
    private readonly planner: TopicPlanner,
    private readonly changes: TopicChanges,
    private readonly forwarder: Forwarder,
  ) {
    this.index = lifecycle.index;
    this.upkeep = lifecycle.upkeep;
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

  captureOf(mqttTopic: string): Topic | undefined {
    return this.index.captures.topicOf(mqttTopic);
  }

  get routingVersion(): number {
    return this.index.routingVersion;
  }

  onDeleted(listener: (topic: Topic) => void): void {
    this.lifecycle.deletionListeners.push(listener);
  }

  addHolder(holder: Holder): void {
    this.upkeep.holders.add(holder);
  }

  onHoldMoved(partition: Partition): void {
    this.upkeep.onTopicChanged(partition.topic as TopicRow);
  }

  plan(request: TopicRequest): Draft {
    return this.planner.planTopic(request);
  }

  planChange(topic: Topic, change: TopicChange): Draft {
    return this.planner.planChange(topic as TopicRow, change);
  }

  partitionsOfGroup(groupId: number): Iterable<Partition> {
    return this.lifecycle.members.of(groupId);
  }

  create(request: TopicRequest): Promise<Topic> {
    return this.changes.create(request);
  }

  change(topic: Topic, change: TopicChange): Promise<void> {
    return this.changes.change(topic, change);
  }

  delete(topic: Topic): Promise<void> {
    return this.changes.delete(topic);
  }

  catchUp(): Promise<void> {
    return this.changes.catchUp();
  }

  publish(partition: Partition, records: readonly NewRecord[], protocol: Protocol): Promise<PublishOutcome> {
    return this.forwarder.publish(partition, records, protocol);
  }

  async previewRetention(
    topic: Topic,
    settings: TopicSettings,
  ): Promise<{ messages: number; bytes: number }> {
    const total = { messages: 0, bytes: 0 };
    for (const partition of LocalPartition.allOf(this.host, topic as TopicRow)) {
      if (partition.role !== "leader") continue;
      const { spans } = partition;
      const { offset, bytes } = await findExpired(partition, settings, this.host.storage.context.now());
      for (const span of spans)
        total.messages += Math.max(0, Math.min(offset, span.endOffset) - span.startOffset);
      total.bytes += bytes;
    }
    return total;
  }

  async close(): Promise<void> {
    await this.changes.close();
    await this.upkeep.stop();
    await this.host.appender.close();
    await this.host.upkeep.idle();
    await this.host.producers.flush();
  }
}
