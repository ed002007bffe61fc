import type { ReplicaState } from "../cluster/coordinator";
import { sharedGroupId } from "../cluster/group-ids";
import type { ReplicaGroup } from "../cluster/replica-groups";
import type { EngineName, Log } from "../storage/types";
import type { StoredSpan } from "./catalog/catalog-state";
import type { TopicRow } from "./catalog/topic-row";
import type { PartitionHost } from "./partition-host";
import { findByTime, findNewest, readCommitted } from "./partition-reads";
import type { AppendListener, Partition, PartitionWatcher, Protocol, Span } from "./types";

/** A handle to a partition that this node leads. */
export class LocalPartition implements Partition {
  private knownGroup: ReplicaGroup | undefined = undefined;

  private constructor(
    readonly host: PartitionHost,
    readonly topic: TopicRow,
    readonly index: number,
    readonly id: number,
    /** It decides the replica group for good, and is the engine of the first span, whose log has `id`. */
    private readonly firstEngine: EngineName,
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

  static allOf(host: PartitionHost, topic: TopicRow): LocalPartition[] {
    return Array.from(
      { length: topic.partitionCount },
      (_, at) => LocalPartition.at(host, topic, at) as LocalPartition,
    );
  }

  get groupId(): number {
    if (this.firstEngine === "segment") return this.id;
    return sharedGroupId(this.topic.groupSlot, this.index, this.topic.settings.replicas);
  }

  get group(): ReplicaGroup {
    this.knownGroup ??= this.host.groups.get(this.groupId);
    return this.knownGroup;
  }

  get replicaState(): ReplicaState {
    return this.host.groups.coordinator.stateOf(this.groupId);
  }

  get storedSpans(): readonly StoredSpan[] {
    return this.switchedSpans ?? [[this.firstEngine, this.id, 0]];
  }

  get activeEngine(): EngineName {
    return this.switchedSpans?.at(-1)?.[0] ?? this.firstEngine;
  }

  get activeLog(): Log {
    const spans = this.switchedSpans;
    return spans ? this.logOf(spans.at(-1) as StoredSpan) : this.logAt(this.firstEngine, this.id, 0);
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

  get startOffset(): number {
    if (this.topic.deleted) return 0;
    return this.switchedSpans ? (this.spans[0] as Span).startOffset : this.activeLog.startOffset;
  }

  get endOffset(): number {
    return this.topic.deleted ? 0 : this.activeLog.endOffset;
  }

  get highWatermark(): number {
    return this.host.highWatermarks.get(this.id) ?? this.endOffset;
  }

  get sizeBytes(): number {
    return this.spans.reduce((sum, { log }) => sum + log.sizeBytes, 0);
  }

  logOf(span: StoredSpan): Log {
    return this.logAt(...span);
  }

  /** Absent while the partition has just the span that it was made with, as nearly all do. */
  private get switchedSpans(): readonly StoredSpan[] | undefined {
    const { spans } = this.host.catalog.state;
    return spans.size > 0 ? spans.get(this.id) : undefined;
  }

  private logAt(engine: EngineName, logId: number, firstOffset: number): Log {
    const { storage, offsetCeilings } = this.host;
    if (engine !== "memory") return storage.engines[engine].log(logId, firstOffset);
    return storage.engines.memory.log(
      logId,
      Math.max(firstOffset, offsetCeilings.floorOf(this.groupId, logId)),
    );
  }

  append(batch: Buffer, protocol: Protocol, listener: AppendListener, token: number): void {
    this.host.appender.append(this, batch, protocol, listener, token, performance.now());
  }

  read(offset: number, maxBytes: number): Promise<Buffer> {
    return readCommitted(this, offset, maxBytes);
  }

  findByTime(timestamp: number): Promise<{ offset: number; timestamp: number } | undefined> {
    return findByTime(this, timestamp);
  }

  findNewest(): Promise<{ offset: number; timestamp: number } | undefined> {
    return findNewest(this);
  }

  watch(watcher: PartitionWatcher): void {
    this.host.highWatermarks.watch(this.id, watcher);
  }

  unwatch(watcher: PartitionWatcher): void {
    this.host.highWatermarks.unwatch(this.id, watcher);
  }
}
