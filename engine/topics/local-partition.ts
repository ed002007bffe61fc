import { sharedGroupId } from "../cluster/group-ids";
import { type GroupState, NO_LEADER } from "../cluster/group-state";
import type { Leader } from "../cluster/replication/leader";
import { batchAfter, lastBatchUpTo } from "../cluster/replication/log-match";
import type { Replica } from "../cluster/replication/store";
import { BrokerError } from "../common/errors";
import { hasAppendTime, stampAppendTime } from "../records/batch-header";
import type { EngineName, Log, StorageEngine, WriteProgress } from "../storage/types";
import type { StoredSpan } from "./catalog/catalog-state";
import { beganShared } from "./catalog/definition";
import type { TopicRow } from "./catalog/topic-row";
import { gapsOf, NO_GAPS, type Range } from "./gaps";
import type { PartitionHost } from "./partition-host";
import { findByTime, findNewest, labelOf, readCommitted, topicDeleted } from "./partition-reads";
import { compacts } from "./settings";
import { deleteBefore } from "./spans";
import { joinsTransaction } from "./transactions/admission";
import { lastStableOffsetOf, producersOf, stableViewOf } from "./transactions/reads";
import type { StableView } from "./transactions/stable-view";
import type {
  AppendListener,
  Partition,
  PartitionWatcher,
  ProducerSummary,
  Protocol,
  Role,
  Span,
} from "./types";

/** A handle to this node's copy of a partition, which is empty where the node is no replica. */
export class LocalPartition implements Partition, Replica {
  private constructor(
    readonly host: PartitionHost,
    readonly topic: TopicRow,
    readonly index: number,
    readonly id: number,
    /** It decides the replica group, and is the engine of the first span, whose log has `id`. */
    readonly firstEngine: EngineName,
  ) {}

  static at(host: PartitionHost, topic: TopicRow, index: number): LocalPartition | undefined {
    if (!Number.isInteger(index) || index < 0) return undefined;
    let step = index;
    for (const run of topic.definition.runs) {
      if (step < run[1]) return new LocalPartition(host, topic, index, topic.id + run[0] + step, run[2]);
      step -= run[1];
    }
    return undefined;
  }

  /** The partition of a log, from the owner that its engine was given. */
  static owning(host: PartitionHost, owner: object): LocalPartition {
    return owner instanceof LocalPartition
      ? owner
      : (LocalPartition.at(host, owner as TopicRow, 0) as LocalPartition);
  }

  static allOf(host: PartitionHost, topic: TopicRow): LocalPartition[] {
    return Array.from(
      { length: topic.partitionCount },
      (_, at) => LocalPartition.at(host, topic, at) as LocalPartition,
    );
  }

  get topicId(): number {
    return this.topic.id;
  }
  get isDeleted(): boolean {
    return this.topic.deleted;
  }
  get createdAt(): number {
    return this.topic.createdAt;
  }
  get flush(): "always" | "interval" {
    return this.topic.settings.flush;
  }
  get isCompacted(): boolean {
    return compacts(this.topic.settings);
  }
  get progress(): WriteProgress {
    return this.activeLog.progress;
  }

  /** The coordinator decides when a partition leaves its shared group, so every node sees that in one order. */
  get groupId(): number {
    return !this.beganShared || this.host.coordinator.hasGroup(this.id) ? this.id : this.sharedGroupId;
  }

  get beganShared(): boolean {
    return beganShared(this.topic.definition, this.firstEngine);
  }

  /** Where it began. */
  get firstOffset(): number {
    return this.index === 0 ? (this.topic.definition.firstOffset ?? 0) : 0;
  }

  get sharedGroupId(): number {
    return sharedGroupId(this.topic.groupSlot, this.index, this.topic.definition.groupReplicas);
  }

  /** It is about to get a group of its own, and takes no changes until then. */
  get isSealed(): boolean {
    return this.topic.definition.ownGroups && this.host.isClustered && this.groupId !== this.id;
  }

  get replicaState(): GroupState {
    return this.host.groups.stateOf(this.groupId);
  }

  get role(): Role {
    const leader = this.host.groups.leaderOf(this.groupId);
    if (!leader || leader.isDeposed) return "other";
    return leader.isEstablished ? "leader" : "starting";
  }

  get isCutOff(): boolean {
    return this.host.groups.leaderOf(this.groupId)?.isCutOff ?? false;
  }

  /** Without it, `highWatermark` may be too high. */
  get knowsCommitted(): boolean {
    return this.host.groups.find(this.groupId)?.lineage.knowsCommitted ?? false;
  }

  /** Throws unless this node may change the partition now. */
  get writer(): Leader {
    if (this.topic.deleted) throw topicDeleted(this.topic);
    const leader = this.host.groups.leaderOf(this.groupId);
    if (!leader) throw this.notLed();
    if (leader.refusal) throw leader.refusal;
    if (this.isSealed)
      throw new BrokerError("LEADER_NOT_READY", "The partition is changing its replica group");
    return leader;
  }

  get storedSpans(): readonly StoredSpan[] {
    return this.switchedSpans ?? [[this.firstEngine, this.id, this.firstOffset]];
  }

  get activeEngine(): EngineName {
    return this.switchedSpans?.at(-1)?.[0] ?? this.firstEngine;
  }

  get activeLog(): Log {
    const spans = this.switchedSpans;
    return spans
      ? this.logOf(spans.at(-1) as StoredSpan)
      : this.logAt(this.firstEngine, this.id, this.firstOffset);
  }

  /** Without the closed spans that hold nothing any more. A deleted topic has none. */
  get spans(): Span[] {
    if (this.topic.deleted) return [];
    const spans: Span[] = [];
    const stored = this.storedSpans;
    for (const [at, span] of stored.entries()) {
      const log = this.logOf(span);
      const { startOffset, endOffset } = log;
      if (at < stored.length - 1 && startOffset >= endOffset) continue;
      spans.push({ engine: span[0], startOffset, endOffset, log });
    }
    return spans;
  }

  get gaps(): readonly Range[] {
    return this.switchedSpans ? gapsOf(this) : NO_GAPS;
  }

  get startOffset(): number {
    if (this.topic.deleted) return 0;
    const stored = this.switchedSpans;
    if (!stored) return this.activeLog.startOffset;
    const { log, startOffset } = this.spans[0] as Span;
    return stored.find(([, logId]) => logId === log.id)?.[3] ?? startOffset;
  }

  get endOffset(): number {
    return this.topic.deleted ? 0 : this.activeLog.endOffset;
  }

  get highWatermark(): number {
    return this.host.highWatermarks.get(this.id) ?? this.endOffset;
  }

  get hasTransactions(): boolean {
    return this.host.catalog.state.transactions.of(this.id) !== undefined;
  }

  get lastStableOffset(): number | undefined {
    return this.hasTransactions ? lastStableOffsetOf(this) : this.highWatermark;
  }

  get sizeBytes(): number {
    return this.spans.reduce((sum, { log }) => sum + log.sizeBytes, 0);
  }

  logOf(span: StoredSpan): Log {
    return this.logAt(span[0], span[1], span[2]);
  }

  /** Absent while the partition has just the span that it was made with, as nearly all do. */
  private get switchedSpans(): readonly StoredSpan[] | undefined {
    const { spans } = this.host.catalog.state;
    return spans.size > 0 ? spans.get(this.id) : undefined;
  }

  private logAt(engine: EngineName, logId: number, firstOffset: number): Log {
    const storageEngine: StorageEngine = this.host.storage.engines[engine];
    // The topic stands for its first partition, so that a million small topics keep no handles alive.
    return storageEngine.log(logId, firstOffset, this.index === 0 ? this.topic : this);
  }

  private notLed(): BrokerError {
    const { leader } = this.replicaState;
    const label = labelOf(this);
    if (leader === NO_LEADER) return new BrokerError("LEADER_NOT_READY", `${label} has no leader`);
    return leader === this.host.coordinator.nodeId
      ? new BrokerError("LEADER_NOT_READY", `${label} has a new leader, which is not ready yet`)
      : new BrokerError("NOT_LEADER", `${label} is led by node ${leader}`);
  }

  private asLeader<Result>(read: () => Promise<Result>): Promise<Result> {
    if (this.topic.deleted) return Promise.reject(topicDeleted(this.topic));
    return this.role !== "other" && this.knowsCommitted ? read() : Promise.reject(this.notLed());
  }

  append(batch: Buffer, protocol: Protocol, listener: AppendListener, token: number): void {
    if (this.topic.settings.timestampType === "append" && !hasAppendTime(batch))
      stampAppendTime(batch, this.host.storage.context.now());
    this.host.appender.append(this, batch, protocol, listener, token, performance.now());
  }

  read(offset: number, maxBytes: number, endOffset?: number): Promise<Buffer> {
    return this.asLeader(() => readCommitted(this, offset, maxBytes, endOffset));
  }

  stableView(): Promise<StableView> {
    return this.asLeader(() => stableViewOf(this));
  }

  joinsTransaction(batch: Buffer): boolean {
    return joinsTransaction(this, batch);
  }

  producers(): Promise<ProducerSummary[]> {
    return this.asLeader(() => producersOf(this));
  }

  findByTime(timestamp: number): Promise<{ offset: number; timestamp: number } | undefined> {
    return this.asLeader(() => findByTime(this, timestamp));
  }

  findNewest(): Promise<{ offset: number; timestamp: number } | undefined> {
    return this.asLeader(() => findNewest(this));
  }

  findEpochEnd(epoch: number): Promise<{ epoch: number; endOffset: number }> {
    return this.asLeader(async () => {
      const last = await lastBatchUpTo(this, epoch);
      const { endOffset } = this;
      const next = await batchAfter(this, last?.endOffset ?? this.startOffset);
      return {
        epoch: last?.epoch ?? -1,
        endOffset: Math.max(this.startOffset, next?.baseOffset ?? endOffset),
      };
    });
  }

  deleteBefore(offset: number): Promise<void> {
    return this.asLeader(() => deleteBefore(this, offset));
  }

  watch(watcher: PartitionWatcher): void {
    this.host.highWatermarks.watch(this.id, watcher);
  }

  unwatch(watcher: PartitionWatcher): void {
    this.host.highWatermarks.unwatch(this.id, watcher);
  }
}
