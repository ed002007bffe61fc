/**
 * Idempotence across restarts. A partition's producers are its last snapshot in the catalog plus the batches
 * after it. They are loaded at the first write that needs them and dropped again when the partition idles.
 */
import { Pacer } from "../../common/pacer";
import { RowTable } from "../../common/row-table";
import { baseOffsetOf, endOffsetOf, producerIdOf } from "../../records/batch-header";
import type { WriteProgress } from "../../storage/types";
import type { Catalog } from "../catalog/catalog";
import type { LocalPartition } from "../local-partition";
import { readableBatchesOf } from "../partition-reads";
import { type ProducerSnapshot, ProducerTable } from "./producer-table";

/** Less than this is quicker to replay than to keep a snapshot of. */
const SNAPSHOT_AFTER_BYTES = 1024 * 1024;
const IDLE_UNLOAD_MS = 5 * 60 * 1000;

interface Loaded {
  readonly partition: LocalPartition;
  readonly table: ProducerTable;
  usedAt: number;
  /** Taken, and stored once the batches that it covers are synced. */
  waiting: { snapshot: ProducerSnapshot; progress: WriteProgress; ticket: number } | undefined;
}

export class ProducerLedger {
  private readonly loaded = new Map<number, Loaded>();
  private readonly bytesSinceSnapshot = new RowTable(1);

  constructor(
    private readonly catalog: Catalog,
    private readonly now: () => number,
  ) {}

  tableOf(partitionId: number): ProducerTable | undefined {
    return this.loaded.get(partitionId)?.table;
  }

  /** Every busy partition gets snapshots, or its first idempotent producer would have to wait for a long replay. */
  wantsSnapshot(partitionId: number): boolean {
    return this.bytesSinceSnapshot.get(partitionId, 0) >= SNAPSHOT_AFTER_BYTES;
  }

  countBytes(partitionId: number, bytes: number): void {
    this.bytesSinceSnapshot.add(partitionId, 0, bytes);
  }

  /** Nothing may be appended to the partition meanwhile. */
  async load(partition: LocalPartition): Promise<void> {
    const snapshot = this.catalog.state.producers.get(partition.id);
    const table = new ProducerTable(snapshot);
    const pacer = new Pacer();
    let offset = snapshot?.offset ?? 0;
    let bytes = 0;
    for await (const batch of readableBatchesOf(partition, offset)) {
      if (baseOffsetOf(batch) > offset) table.noteGap();
      if (producerIdOf(batch) >= 0) table.add(batch, baseOffsetOf(batch), this.now());
      offset = endOffsetOf(batch);
      bytes += batch.length;
      if (pacer.due) await pacer.rest();
    }
    if (offset < partition.endOffset) table.noteGap();
    if (partition.topic.deleted || this.loaded.has(partition.id)) return;
    this.bytesSinceSnapshot.set(partition.id, 0, bytes);
    this.loaded.set(partition.id, { partition, table, usedAt: this.now(), waiting: undefined });
  }

  /** Before compaction, which may remove a producer's last batch. The table must be loaded. */
  async snapshotNow(partition: LocalPartition): Promise<void> {
    const entry = this.loaded.get(partition.id);
    if (!entry) return;
    await this.take(entry).progress.sync();
    this.storeIfSynced(entry);
    await this.catalog.log.sync();
  }

  /** Runs every few seconds. */
  async sweep(): Promise<void> {
    const pacer = new Pacer();
    for (const [partitionId, entry] of this.loaded) {
      this.storeIfSynced(entry);
      if (entry.waiting) continue;
      const bytes = this.bytesSinceSnapshot.get(partitionId, 0);
      if (bytes >= SNAPSHOT_AFTER_BYTES) {
        this.take(entry);
        entry.usedAt = this.now();
      } else if (this.now() - entry.usedAt > IDLE_UNLOAD_MS) {
        this.loaded.delete(partitionId);
      }
      if (pacer.due) await pacer.rest();
    }
  }

  /** At a clean stop, so that the next start replays little. */
  async flush(): Promise<void> {
    const busy = [...this.loaded.values()].filter(
      (each) => each.waiting || this.wantsSnapshot(each.partition.id),
    );
    await Promise.allSettled(busy.map((entry) => this.take(entry).progress.sync()));
    for (const entry of busy) this.storeIfSynced(entry);
  }

  forget(partitionId: number): void {
    this.loaded.delete(partitionId);
    this.bytesSinceSnapshot.delete(partitionId);
  }

  private take(entry: Loaded): NonNullable<Loaded["waiting"]> {
    const { id, activeLog } = entry.partition;
    const { progress, endOffset } = activeLog;
    entry.waiting = {
      snapshot: entry.table.snapshot(endOffset, this.now()),
      progress,
      ticket: progress.appended,
    };
    this.bytesSinceSnapshot.set(id, 0, 0);
    return entry.waiting;
  }

  /** A snapshot ahead of the disk would, after a power cut, vouch for batches that are gone. */
  private storeIfSynced(entry: Loaded): void {
    const { waiting, partition } = entry;
    if (!waiting || waiting.progress.synced < waiting.ticket || this.catalog.log.failure) return;
    entry.waiting = undefined;
    if (!partition.topic.deleted) this.catalog.saveProducers(partition.id, waiting.snapshot);
  }
}
