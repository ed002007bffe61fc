/** The node's partitions, as replication sees them. */

import type { Write } from "../../cluster/commit-stream";
import { CATALOG_GROUP } from "../../cluster/group-ids";
import type { Append, PartitionKey } from "../../cluster/replication/messages";
import type { ReplicaStore } from "../../cluster/replication/store";
import { SerialByKey } from "../../common/serial";
import { type EngineName, SHARED_WRITE } from "../../storage/types";
import { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { dropBefore, dropEmptySpans, followAdvance, logForHole, truncate } from "../spans";
import type { TopicLifecycle } from "../topic-lifecycle";
import type { ProducerSnapshot } from "../writes/producer-table";
import { reserveShareOf } from "../writes/reserve-share";
import type { CatalogFollower } from "./catalog-follower";

export class LocalStore implements ReplicaStore {
  host!: PartitionHost;
  lifecycle!: TopicLifecycle;
  /** Absent on a single node, which replicates nothing. */
  catalog!: CatalogFollower;
  /** By partition id: what a follower appended since its last commit. */
  private readonly newBytes = new Map<number, number>();
  private readonly endChanges = new SerialByKey<number>();
  private wakeIsDue = false;

  get catalogOffset(): number {
    return this.host.catalog.state.applying[1];
  }

  get catalogWrite(): Write {
    return this.host.catalog.lastWrite;
  }

  hasCatalog(offset: number): boolean {
    return this.catalog.has(offset);
  }

  whenCatalogReaches(offset: number): Promise<void> {
    return this.catalog.whenReached(offset);
  }

  find({ topicId, index }: PartitionKey): LocalPartition | undefined {
    const topic = this.host.catalog.state.topics.get(topicId);
    return topic && LocalPartition.at(this.host, topic, index);
  }

  partitionsOf(groupId: number): Iterable<LocalPartition> {
    return this.lifecycle.members.of(groupId);
  }

  prepareFor(partition: LocalPartition, change: Append): (() => Promise<void>) | undefined {
    const { producers } = this.host;
    const { batch, baseOffset } = change;
    if (change.refill) {
      const isReady = producers.isReadyForRefill(partition.id, batch, baseOffset);
      return isReady ? undefined : () => producers.replayFrom(partition, baseOffset);
    }
    if (change.engine !== partition.activeEngine)
      return () => this.advance(partition, change.baseOffset, change.engine);
    const isReady = producers.isReadyFor(partition.id, batch, baseOffset);
    return isReady ? undefined : () => producers.prepare(partition, batch, baseOffset);
  }

  append(partition: LocalPartition, change: Append): void {
    const { storage, highWatermarks, producers } = this.host;
    const { batch, baseOffset, engine, epoch, sequence, flush, refill } = change;
    const { id, endOffset } = partition;
    const log = refill ? logForHole(partition, baseOffset) : partition.activeLog;
    if (engine !== "memory") storage.diskGuard.admit(batch.length, reserveShareOf(partition.topic));
    const { segmentBytes, segmentMs } = partition.topic.settings;
    const options = { flush, segmentBytes, segmentMs };
    highWatermarks.pin(id, endOffset);
    log.append(batch, { group: partition.groupId, epoch, sequence }, options, baseOffset, change.appendedAt);
    this.newBytes.set(id, (this.newBytes.get(id) ?? 0) + batch.length);
    if (refill) return;
    if (baseOffset > endOffset) producers.noteGap(id);
    producers.onAppended(partition, batch, baseOffset);
  }

  appendToMany(partitions: readonly LocalPartition[], changes: readonly Append[]): void {
    const { storage, appender } = this.host;
    const { batch, appendedAt } = changes[0] as Append;
    storage.diskGuard.admit(batch.length);
    const flush = changes.some((change) => change.flush === "always") ? "always" : "interval";
    const stamps = partitions.map(({ groupId }, at) => {
      const { epoch, sequence } = changes[at] as Append;
      return { group: groupId, epoch, sequence };
    });
    const logs = partitions.map(({ activeLog }) => activeLog);
    const baseOffsets = storage.engines.kv.appendToMany(logs, batch, stamps, SHARED_WRITE[flush], appendedAt);
    for (const [at, partition] of partitions.entries()) {
      appender.noteAppended(partition, batch, baseOffsets[at] as number);
      this.newBytes.set(partition.id, (this.newBytes.get(partition.id) ?? 0) + batch.length);
    }
  }

  advance(partition: LocalPartition, offset: number, engine: EngineName): Promise<void> {
    if (offset > partition.endOffset) this.host.producers.noteGap(partition.id);
    return this.endChanges.run(partition.id, () => followAdvance(partition, offset, engine));
  }

  async truncate(partition: LocalPartition, offset: number): Promise<void> {
    await this.endChanges.run(partition.id, () => truncate(partition, offset));
    if (!partition.isDeleted) this.lifecycle.upkeep.startOver(partition);
  }

  dropHead(partition: LocalPartition, offset: number): Promise<void> {
    const drop = (): Promise<void> =>
      this.host.upkeep.run(partition.id, async () => {
        await dropBefore(partition, offset);
        await dropEmptySpans(partition);
      });
    if (offset <= partition.endOffset) return drop();
    this.host.producers.noteGap(partition.id);
    return this.endChanges.run(partition.id, drop);
  }

  whenUnchanging({ id }: LocalPartition): Promise<void> {
    return this.endChanges.run(id, async () => {});
  }

  async discard(partition: LocalPartition): Promise<void> {
    if (partition.endOffset === 0) return;
    if (partition.id === CATALOG_GROUP) this.catalog.onCopyDiscarded();
    await this.truncate(partition, 0);
  }

  commit(partition: LocalPartition, endOffset: number): void {
    const bytes = this.newBytes.get(partition.id) ?? 1;
    this.newBytes.delete(partition.id);
    if (partition.isDeleted || endOffset === 0) return;
    // A repeated batch names an old offset, and a partition not written to since the start has no stored mark.
    const offset = Math.max(endOffset, partition.highWatermark);
    this.host.highWatermarks.raise(partition.id, Math.min(offset, partition.endOffset));
    this.lifecycle.upkeep.onCommitted(partition, bytes);
  }

  /** A partition's own group goes on from the shared one that it left. */
  ceilingOf(groupId: number): number {
    const { offsetCeilings } = this.host.catalog.state;
    const key = this.host.groups.stateOf(groupId).partition;
    const partition = key && this.find(key);
    const inherited = partition?.beganShared && offsetCeilings.get(partition.sharedGroupId);
    return Math.max(offsetCeilings.get(groupId) ?? 0, inherited || 0);
  }

  raiseCeiling(groupId: number, offset: number): void {
    const { catalog } = this.host;
    if (offset > (catalog.state.offsetCeilings.get(groupId) ?? 0)) catalog.saveOffsetCeiling(groupId, offset);
  }

  floorOf({ id }: LocalPartition): number {
    return this.host.catalog.state.offsetCeilings.get(-id) ?? 0;
  }

  async raiseFloor(partition: LocalPartition, offset: number): Promise<void> {
    const { catalog } = this.host;
    if (offset > this.floorOf(partition)) catalog.saveOffsetCeiling(-partition.id, offset);
    await catalog.log.sync();
  }

  producersOf({ id }: LocalPartition): ProducerSnapshot | undefined {
    const snapshot = this.host.catalog.state.producersOf(id);
    return snapshot.producers.length > 0 ? snapshot : undefined;
  }

  adoptProducers(partition: LocalPartition, snapshot: ProducerSnapshot): Promise<void> {
    return this.host.producers.adopt(partition, snapshot);
  }

  /** A failover changes many groups at once, and the watchers are woken once for all. */
  onRoleChanged(): void {
    if (this.wakeIsDue) return;
    this.wakeIsDue = true;
    setImmediate(() => {
      this.wakeIsDue = false;
      this.host.highWatermarks.notifyAll();
    });
  }
}
