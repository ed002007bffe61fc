import type { NewRecord } from "../records/record";
import type { EngineName } from "../storage/types";
import type { TopicIndex } from "./catalog/topic-index";
import type { TopicRow } from "./catalog/topic-row";
import { heldFrom } from "./holds/holders";
import { LocalPartition } from "./local-partition";
import type { PartitionHost } from "./partition-host";
import type { TopicChanges } from "./topic-editor";
import type { TopicLifecycle } from "./topic-lifecycle";
import type { Draft, TopicPlanner } from "./topic-planner";
import type {
  AppendListener,
  Hold,
  Holder,
  Namespace,
  Origin,
  Partition,
  Protocol,
  Topic,
  TopicChange,
  TopicQuery,
  TopicRequest,
  TopicSettings,
  Topics,
  WriteGate,
} from "./types";
import { findExpired } from "./upkeep/expiry";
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
  get hasMirror(): boolean {
    return this.planner.hasMirror;
  }
  get lakeTopics(): ReadonlySet<Topic> {
    return this.index.lakeTopics;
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

  firstFrom(name: string): Topic | undefined {
    return this.index.order.firstFrom(name);
  }

  list(query: TopicQuery): Promise<{ items: Topic[]; total: number; more: boolean }> {
    return this.index.list(query);
  }

  partition(topic: Topic, index: number): Partition | undefined {
    return LocalPartition.at(this.host, topic as TopicRow, index);
  }

  partitionsOf(topic: Topic): Partition[] {
    const partitions: Partition[] = [];
    for (let index = 0; index < topic.partitionCount; index++) {
      const partition = this.partition(topic, index);
      if (partition) partitions.push(partition);
    }
    return partitions;
  }

  appendToMany(
    partitions: readonly Partition[],
    batch: Buffer,
    protocol: Protocol,
    listener: AppendListener,
  ): void {
    this.host.appender.appendToMany(partitions as readonly LocalPartition[], batch, protocol, listener);
  }

  setWriteGate(gate: WriteGate): void {
    this.host.appender.gate = gate;
  }

  captureOf(mqttTopic: string): Topic | undefined {
    return this.index.captures.topicOf(mqttTopic);
  }

  capturesWithin(filter: string): Set<Topic> {
    return this.index.captures.within(filter);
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
    this.upkeep.onHoldMoved(partition as LocalPartition);
  }

  holdsOf(partition: Partition): Promise<Hold[]> {
    return this.upkeep.holders.holdsOf(partition);
  }

  isHeldBack(topic: Topic): boolean {
    return this.upkeep.heldBack.has(topic.id);
  }

  heldBack(): Topic[] {
    return [...this.upkeep.heldBack.topicIds()].flatMap((id) => this.host.catalog.state.topics.get(id) ?? []);
  }

  whenFlowing(topic: Topic): Promise<void> {
    return this.upkeep.heldBack.whenFlowing(topic.id);
  }

  keep(topic: Topic): Promise<void> {
    return this.upkeep.ownChanges.keep(topic as TopicRow);
  }

  async adopt(topic: Topic): Promise<void> {
    if (topic.origin === "queue") await this.upkeep.ownChanges.make(topic as TopicRow, "adopted");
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

  delete(topic: Topic, ifOrigin?: Origin): Promise<void> {
    return this.changes.delete(topic, ifOrigin);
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
  ): Promise<{ messages: number; bytes: number; heldBy: string[] }> {
    const total = { messages: 0, bytes: 0 };
    const heldBy = new Set<string>();
    for (const partition of LocalPartition.allOf(this.host, topic as TopicRow)) {
      if (partition.role !== "leader") continue;
      const { spans } = partition;
      const now = this.host.storage.context.now();
      const due = await findExpired(partition, settings, now);
      // If a holder cannot tell, the preview errs on the side of more loss.
      const holds = due.bytes > 0 ? await this.holdsOf(partition).catch(() => []) : [];
      const inTheWay = holds.filter((hold) => hold.offset < due.offset);
      for (const { holder } of inTheWay) heldBy.add(holder);
      const { offset, bytes } =
        inTheWay.length > 0
          ? await findExpired(partition, settings, now, { heldFrom: heldFrom(topic, holds) })
          : due;
      for (const span of spans)
        total.messages += Math.max(0, Math.min(offset, span.endOffset) - span.startOffset);
      total.bytes += bytes;
    }
    return { ...total, heldBy: [...heldBy] };
  }

  async close(): Promise<void> {
    await this.changes.close();
    await this.upkeep.stop();
    await this.host.appender.close();
    await this.host.upkeep.idle();
    await this.host.producers.flush();
  }
}
