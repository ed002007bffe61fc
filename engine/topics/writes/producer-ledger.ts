/**
 * Idempotence across restarts. A partition's producers are its last snapshot in the catalog plus the batches
 * after it. They are loaded at the first write that needs them and dropped again when the partition idles.
 * Every busy partition gets snapshots, or its first idempotent producer would wait for a long replay.
 */
import { Pacer } from "../../common/pacer";
import type { RowTable } from "../../common/row-table";
import { baseOffsetOf, endOffsetOf, producerIdOf } from "../../records/batch-header";
import type { WriteProgress } from "../../storage/types";
import type { Catalog } from "../catalog/catalog";
import type { LocalPartition } from "../local-partition";
import { readableBatchesOf } from "../partition-reads";
import { type ProducerSnapshot, ProducerTable } from "./producer-table";
import { WRITE_ROW } from "./write-rows";

/** A replay's cost is counted in bytes, and this much more for each batch, which on `kv` is a read of its own. */
const BATCH_COST = 4_096;
const SNAPSHOT_AFTER_COST = 2 * 1024 * 1024;
const IDLE_UNLOAD_MS = 5 * 60 * 1000;

interface Taken {
  readonly snapshot: ProducerSnapshot;
  readonly progress: WriteProgress;
  readonly ticket: number;
}

interface Loaded {
  readonly table: ProducerTable;
  usedAt: number;
}

export class ProducerLedger {
  private readonly loaded = new Map<number, Loaded>();
  private readonly loading = new Map<number, Promise<void>>();
  private readonly dueForSnapshot = new Map<number, LocalPartition>();
  /** Snapshots that wait for the batches which they cover to be synced. */
  private readonly taken = new Map<number, Taken>();
  private lastUnloadAt = 0;

  constructor(
    private readonly catalog: Catalog,
    private readonly rows: RowTable,
    private readonly now: () => number,
  ) {}

  tableOf(partitionId: number): ProducerTable | undefined {
    return this.loaded.get(partitionId)?.table;
  }

  /** An idempotent batch needs its partition's table loaded. */
  onAppended(partition: LocalPartition, batch: Buffer, baseOffset: number): void {
    const { id } = partition;
    const { rows } = this;
    if (producerIdOf(batch) >= 0) {
      const entry = this.loaded.get(id) as Loaded;
      entry.usedAt = this.now();
      entry.table.add(batch, baseOffset, entry.usedAt);
      rows.set(id, WRITE_ROW.plainFrom, 0);
    } else if (rows.get(id, WRITE_ROW.plainFrom) === 0) {
      rows.set(id, WRITE_ROW.plainFrom, baseOffset + 1);
    }
    this.addCost(partition, batch.length + BATCH_COST);
  }

  /** Batches that are not idempotent may be appended meanwhile. */
  load(partition: LocalPartition): Promise<void> {
    const { id } = partition;
    if (this.loaded.has(id)) return Promise.resolve();
    const loading = this.loading.get(id) ?? this.replay(partition).finally(() => this.loading.delete(id));
    this.loading.set(id, loading);
    return loading;
  }

  /** Before compaction, which may remove a producer's last batch. It syncs the partition too. */
  async snapshotNow(partition: LocalPartition): Promise<void> {
    await (await this.take(partition))?.progress.sync();
    this.storeSynced();
    await this.catalog.log.sync();
  }

  /** Runs twice a second. */
  async sweep(): Promise<void> {
    const pacer = new Pacer();
    for (const partition of [...this.dueForSnapshot.values()]) {
      if (!this.taken.has(partition.id)) await this.take(partition);
      if (pacer.due) await pacer.rest();
    }
    this.storeSynced();
    if (this.now() - this.lastUnloadAt < IDLE_UNLOAD_MS) return;
    this.lastUnloadAt = this.now();
    for (const [id, { usedAt }] of this.loaded) {
      if (this.now() - usedAt > IDLE_UNLOAD_MS) this.loaded.delete(id);
      if (pacer.due) await pacer.rest();
    }
  }

  /** At a clean stop, so that the next start replays little. */
  async flush(): Promise<void> {
    await Promise.allSettled([...this.dueForSnapshot.values()].map((partition) => this.take(partition)));
    await Promise.allSettled([...this.taken.values()].map(({ progress }) => progress.sync()));
    this.storeSynced();
  }

  forget(partitionId: number): void {
    for (const each of [this.loaded, this.dueForSnapshot, this.taken, this.rows]) each.delete(partitionId);
  }

  private async replay(partition: LocalPartition): Promise<void> {
    const { id } = partition;
    const snapshot = this.catalog.state.producersOf(id);
    // No batch from here on is idempotent.
    const plainFrom = this.rows.get(id, WRITE_ROW.plainFrom);
    const endOffset = plainFrom > 0 ? plainFrom - 1 : partition.endOffset;
    const table = new ProducerTable(snapshot);
    const pacer = new Pacer();
    let { offset } = snapshot;
    let cost = 0;
    for await (const batch of readableBatchesOf(partition, offset, endOffset)) {
      if (baseOffsetOf(batch) > offset) table.noteGap();
      if (producerIdOf(batch) >= 0) table.add(batch, baseOffsetOf(batch), this.now());
      offset = endOffsetOf(batch);
      cost += batch.length + BATCH_COST;
      if (pacer.due) await pacer.rest();
    }
    if (offset < endOffset) table.noteGap();
    if (partition.topic.deleted) return;
    this.loaded.set(id, { table, usedAt: this.now() });
    this.addCost(partition, cost);
  }

  private addCost(partition: LocalPartition, cost: number): void {
    const before = this.rows.get(partition.id, WRITE_ROW.replayCost);
    this.rows.set(partition.id, WRITE_ROW.replayCost, before + cost);
    if (before < SNAPSHOT_AFTER_COST && before + cost >= SNAPSHOT_AFTER_COST) {
      this.dueForSnapshot.set(partition.id, partition);
    }
  }

  private async take(partition: LocalPartition): Promise<Taken | undefined> {
    const { id } = partition;
    while (!this.loaded.has(id) && !partition.topic.deleted) await this.load(partition);
    const table = this.tableOf(id);
    if (!table) return undefined;
    const { progress, endOffset } = partition.activeLog;
    const taken = { snapshot: table.snapshot(endOffset, this.now()), progress, ticket: progress.appended };
    this.taken.set(id, taken);
    this.dueForSnapshot.delete(id);
    this.rows.set(id, WRITE_ROW.replayCost, 0);
    return taken;
  }

  /** A snapshot ahead of the disk would, after a power cut, vouch for batches that are gone. */
  private storeSynced(): void {
    if (this.catalog.log.failure) return;
    for (const [id, { snapshot, progress, ticket }] of this.taken) {
      if (progress.synced < ticket) continue;
      this.taken.delete(id);
      this.catalog.saveProducers(id, snapshot);
      // Most partitions have no such producer, and should not keep a table.
      if (this.tableOf(id)?.isEmpty) this.loaded.delete(id);
    }
  }
}
