/** Applies the committed records of the cluster's catalog to this node's topics, on its leader too. */
import { messageOf } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { baseOffsetOf, batchesIn, endOffsetOf } from "../../records/batch-header";
import { RecordCursor, recordAt } from "../../records/read-records";
import { decodeTopic } from "../catalog/catalog-state";
import type { TopicRow } from "../catalog/topic-row";
import type { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { readCommitted } from "../partition-reads";
import { OffsetWaiters } from "../shared/offset-waiters";
import type { TopicLifecycle } from "../topic-lifecycle";
import type { PartitionWatcher } from "../types";
import { catalogPartitionOf } from "./catalog-log";

const READ_BYTES = 256 * 1024;
const RETRY_MS = 1_000;

const topicIdAt = ({ bytes, keyStart, keyLength }: RecordCursor): number =>
  Number(bytes.toString("latin1", keyStart, keyStart + keyLength));

export class CatalogFollower implements PartitionWatcher {
  /** Switches and removals that records have set off, and that are still under way. */
  readonly effects = new Set<Promise<void>>();
  private readonly partition: LocalPartition;
  private next: number;
  /** Compaction leaves a topic only its last record, so only a pass that reached the end vouches for absence. */
  private completeOffset = 0;
  private readonly waiters = new OffsetWaiters();
  private applying: Promise<void> | undefined;
  private mayHaveMissedDeletions = false;
  private stopped = false;

  constructor(
    private readonly host: PartitionHost,
    private readonly lifecycle: TopicLifecycle,
    private readonly onPut: (topic: TopicRow) => void,
  ) {
    this.partition = catalogPartitionOf(host);
    this.next = host.catalog.state.applying[0];
    this.partition.watch(this);
  }

  has(offset: number): boolean {
    return this.completeOffset >= offset;
  }

  async whenReached(offset: number): Promise<void> {
    if (!this.has(offset)) await this.waiters.wait(offset, Number.POSITIVE_INFINITY);
  }

  onPartitionChanged(): void {
    this.applying ??= Promise.resolve()
      .then(() => this.applyAll())
      .catch((error) => {
        this.applying = undefined;
        if (this.stopped) return;
        this.host.storage.context.logger.error(
          { error: messageOf(error) },
          "Cannot apply the cluster's catalog",
        );
        setTimeout(() => this.onPartitionChanged(), RETRY_MS).unref();
      });
  }

  /** While the node holds no copy, compaction keeps no tombstones for it. */
  onCopyDiscarded(): void {
    this.mayHaveMissedDeletions = true;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.applying;
    await Promise.all(this.effects);
  }

  private async applyAll(): Promise<void> {
    const { partition } = this;
    const pacer = new Pacer(1);
    while (partition.knowsCommitted && !this.stopped) {
      // A replica that was away starts later, if the leader has compacted away all that it held.
      this.next = Math.max(this.next, partition.startOffset);
      if (this.next >= partition.highWatermark) {
        if (this.mayHaveMissedDeletions) await this.removeUnlisted();
        if (this.next < partition.highWatermark) continue;
        this.onComplete();
        break;
      }
      for (const batch of batchesIn(await readCommitted(partition, this.next, READ_BYTES))) {
        this.apply(batch);
        if (pacer.due) await pacer.rest();
      }
    }
    this.applying = undefined;
  }

  private apply(batch: Buffer): void {
    const { catalog } = this.host;
    // It throws if the node's own catalog has failed, and the batch must then not pass for applied.
    catalog.saveApplying(baseOffsetOf(batch), endOffsetOf(batch));
    this.next = endOffsetOf(batch);
    for (const cursor = new RecordCursor(batch); cursor.next(); ) {
      const { value } = recordAt(cursor);
      const known = catalog.state.topics.get(topicIdAt(cursor));
      if (value) {
        const row = decodeTopic(value);
        // A restored backup may have missed the deletion of the name's last bearer.
        const namesake = known ? undefined : this.lifecycle.index.find(row.name, row.namespace);
        if (namesake) this.track(this.lifecycle.remove(namesake));
        this.track(this.lifecycle.put(row));
        this.onPut(known ?? row);
      } else if (known) this.track(this.lifecycle.remove(known));
    }
  }

  /** Removes the topics that have no record, but only once it has all of a leader's copy. */
  private async removeUnlisted(): Promise<void> {
    const { partition } = this;
    const unlisted = new Map(this.host.catalog.state.topics);
    unlisted.delete(partition.topicId);
    let offset = partition.startOffset;
    while (offset < partition.highWatermark && !this.stopped) {
      for (const batch of batchesIn(await readCommitted(partition, offset, READ_BYTES))) {
        for (const cursor = new RecordCursor(batch); cursor.next(); ) unlisted.delete(topicIdAt(cursor));
        offset = endOffsetOf(batch);
      }
    }
    if (offset < this.next || !partition.knowsCommitted || this.stopped) return;
    this.mayHaveMissedDeletions = false;
    if (partition.role !== "other") return;
    for (const topic of unlisted.values()) this.track(this.lifecycle.remove(topic));
  }

  /** A switch that fails is finished by the next write, and a failed catalog is reported where it fails. */
  private track(effect: Promise<void>): void {
    const done = (): void => void this.effects.delete(tracked);
    const tracked = effect.then(done, done);
    this.effects.add(tracked);
  }

  private onComplete(): void {
    this.completeOffset = this.next;
    this.waiters.onReached(this.next);
  }
}
