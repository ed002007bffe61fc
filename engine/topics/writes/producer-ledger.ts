/**
 * Idempotence and transactions across restarts. A partition's producers are its last snapshot in the catalog
 * plus the batches after it, and so are its transactions. They are loaded when they are first needed, and
 * dropped again when the partition idles, unless it has seen a transaction: then its readers need them too.
 * Every busy partition gets snapshots, or its first idempotent producer would wait for a long replay.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError, hasCode } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import type { RowTable } from "../../common/row-table";
import { isTransactional, producerIdOf } from "../../records/batch-header";
import type { WriteProgress } from "../../storage/types";
import type { Catalog } from "../catalog/catalog";
import type { LocalPartition } from "../local-partition";
import { AbortedRanges } from "../transactions/aborted-ranges";
import type { TransactionSnapshot, TransactionTable } from "../transactions/transaction-table";
import { replayCostOf, replayProducers } from "./producer-replay";
import type { ProducerSnapshot, ProducerTable } from "./producer-table";
import { WRITE_ROW } from "./write-rows";

const SNAPSHOT_AFTER_COST = 2 * 1024 * 1024;
const IDLE_UNLOAD_MS = 5 * 60 * 1000;

const COMMIT_POLL_MS = 10;
const COMMIT_POLLS = 500;

interface Taken {
  readonly partition: LocalPartition;
  readonly snapshot: ProducerSnapshot;
  readonly transactions: TransactionSnapshot | undefined;
  readonly progress: WriteProgress;
  readonly ticket: number;
}

interface Loaded {
  readonly table: ProducerTable;
  readonly transactions: TransactionTable | undefined;
  usedAt: number;
}

const isCommitted = ({ partition, snapshot }: Taken): boolean =>
  partition.knowsCommitted && partition.highWatermark >= snapshot.offset;

function laterIfUnavailable(error: unknown): void {
  if (!hasCode(error, "MIRROR_UNAVAILABLE")) throw error;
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

  /** Absent unless the partition has seen a transaction, and is loaded. */
  transactionsOf(partitionId: number): TransactionTable | undefined {
    return this.loaded.get(partitionId)?.transactions;
  }

  /** Whether `onAppended` can take the batch now. If not, `prepare` for it and ask again. */
  isReadyFor(partitionId: number, batch: Buffer, baseOffset: number): boolean {
    if (producerIdOf(batch) < 0) return true;
    return this.loaded.has(partitionId) && !this.escapesReplay(partitionId, batch, baseOffset);
  }

  async prepare(partition: LocalPartition, batch: Buffer, baseOffset: number): Promise<void> {
    if (this.escapesReplay(partition.id, batch, baseOffset)) await this.replayFrom(partition, baseOffset);
    await this.load(partition);
  }

  /** Whether a batch can be put into a hole in the log now. If not, `replayFrom` it and ask again. */
  isReadyForRefill(partitionId: number, batch: Buffer, baseOffset: number): boolean {
    if (!isTransactional(batch)) return true;
    const isInUse = this.loaded.has(partitionId) || this.loading.has(partitionId);
    return !isInUse && !this.escapesReplay(partitionId, batch, baseOffset);
  }

  /** Unloads the partition, and makes sure that every later replay meets a transactional batch at `offset`. */
  replayFrom(partition: LocalPartition, offset: number): Promise<void> {
    return this.without(partition, async () => {
      const { id, highWatermark } = partition;
      if (this.catalog.state.transactions.of(id)) return this.rewindTransactions(id, offset);
      const start = Math.min(offset, highWatermark);
      this.catalog.saveTransactions(id, { offset: start, open: [], aborted: new AbortedRanges() });
      await this.catalog.log.sync();
    });
  }

  /** The log holds no aborted batch below `offset` any more, and no restart can bring one back. */
  forgetAbortsBefore({ id }: LocalPartition, offset: number): void {
    const stored = this.catalog.state.transactions.of(id);
    if (!stored || this.catalog.log.failure) return;
    const live = this.transactionsOf(id);
    if (live) live.aborted = live.aborted.after(offset);
    const aborted = stored.aborted.after(offset);
    if (aborted !== stored.aborted) this.catalog.saveTransactions(id, { ...stored, aborted });
  }

  onAppended(partition: LocalPartition, batch: Buffer, baseOffset: number): void {
    const { id } = partition;
    const { rows } = this;
    if (producerIdOf(batch) >= 0) {
      const entry = this.loaded.get(id) as Loaded;
      entry.usedAt = this.now();
      entry.table.add(batch, baseOffset, entry.usedAt);
      if (isTransactional(batch))
        entry.transactions?.add(batch, baseOffset, partition.activeEngine !== "memory");
      rows.set(id, WRITE_ROW.plainFrom, 0);
    } else if (rows.get(id, WRITE_ROW.plainFrom) === 0) {
      rows.set(id, WRITE_ROW.plainFrom, baseOffset + 1);
    }
    this.addCost(partition, replayCostOf(batch));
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
    const taken = await this.take(partition);
    await taken?.progress.sync();
    for (let polls = 0; taken && !isCommitted(taken) && !partition.topic.deleted; polls++) {
      // The cut waits for the caller's turn of upkeep, and the follower waits for the cut.
      if (partition.host.cutting.has(partition.id))
        throw new BrokerError("NOT_LEADER", "The log is being cut");
      if (polls === COMMIT_POLLS)
        throw new BrokerError("NOT_ENOUGH_REPLICAS", "The latest writes are not committed");
      await sleep(COMMIT_POLL_MS);
    }
    this.storeSynced();
    await this.catalog.log.sync();
  }

  /** Sees to it that no replay reads below `offset`, so that a write never waits for the cold tier. */
  async snapshotPast(partition: LocalPartition, offset: number): Promise<void> {
    const { id, host } = partition;
    const { state } = this.catalog;
    if (Math.min(state.producersOf(id).offset, state.transactions.of(id)?.offset ?? offset) < offset)
      await host.upkeep.run(id, () => this.snapshotNow(partition));
  }

  /** For a follower that steps over offsets, which may have held any producer's batches. */
  noteGap(partitionId: number): void {
    this.tableOf(partitionId)?.noteGap();
  }

  /** Takes the leader's snapshot, which may cover batches that this replica never got. */
  async adopt(partition: LocalPartition, snapshot: ProducerSnapshot): Promise<void> {
    if (snapshot.offset <= this.catalog.state.producersOf(partition.id).offset) return;
    await partition.progress.sync();
    await this.without(partition, async () => this.catalog.saveProducers(partition.id, snapshot));
  }

  /** Runs `cut`, which makes the log end at `offset`, and forgets all that was known of the batches after it. */
  truncating(partition: LocalPartition, offset: number, cut: () => Promise<void>): Promise<void> {
    return this.without(partition, async () => {
      if (this.catalog.state.producersOf(partition.id).offset > offset) {
        this.catalog.saveProducers(partition.id, { offset: 0, producers: [] });
        await this.catalog.log.sync();
      }
      await this.rewindTransactions(partition.id, offset);
      await cut();
    });
  }

  /** Runs twice a second. */
  async sweep(): Promise<void> {
    const pacer = new Pacer();
    for (const partition of [...this.dueForSnapshot.values()]) {
      if (!this.taken.has(partition.id)) await this.take(partition).catch(laterIfUnavailable);
      if (pacer.due) await pacer.rest();
    }
    this.storeSynced();
    if (this.now() - this.lastUnloadAt < IDLE_UNLOAD_MS) return;
    this.lastUnloadAt = this.now();
    for (const [id, { usedAt, transactions }] of this.loaded) {
      if (!transactions && this.now() - usedAt > IDLE_UNLOAD_MS) this.loaded.delete(id);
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

  /** The first transactional batch does, and so does one that a follower copies again after it lost its `memory`. */
  private escapesReplay(partitionId: number, batch: Buffer, baseOffset: number): boolean {
    if (!isTransactional(batch)) return false;
    const stored = this.catalog.state.transactions.of(partitionId);
    return !stored || baseOffset < stored.offset;
  }

  /** A snapshot that reaches beyond `offset` gives way to a replay of the whole log. */
  private async rewindTransactions(partitionId: number, offset: number): Promise<void> {
    const stored = this.catalog.state.transactions.of(partitionId);
    if (!stored || stored.offset <= offset) return;
    const aborted = stored.aborted.from(stored.aborted.end);
    this.catalog.saveTransactions(partitionId, { offset: 0, open: [], aborted });
    await this.catalog.log.sync();
  }

  /** Unloads the table, and keeps loads waiting while `change` runs. */
  private async without(partition: LocalPartition, change: () => Promise<void>): Promise<void> {
    const { id } = partition;
    while (this.loading.has(id)) await this.loading.get(id)?.catch(() => {});
    if (partition.topic.deleted) return;
    for (const each of [this.loaded, this.dueForSnapshot, this.taken]) each.delete(id);
    this.rows.set(id, WRITE_ROW.plainFrom, 0);
    this.rows.set(id, WRITE_ROW.replayCost, 0);
    const changing = change().finally(() => this.loading.delete(id));
    this.loading.set(id, changing);
    await changing;
  }

  private async replay(partition: LocalPartition): Promise<void> {
    const { id } = partition;
    // No batch from here on is idempotent.
    const plainFrom = this.rows.get(id, WRITE_ROW.plainFrom);
    const endOffset = plainFrom > 0 ? plainFrom - 1 : partition.endOffset;
    const { table, transactions, cost } = await replayProducers(partition, endOffset, this.now);
    if (partition.topic.deleted) return;
    this.loaded.set(id, { table, transactions, usedAt: this.now() });
    if (transactions) partition.host.highWatermarks.notify(id);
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
    const taken = {
      partition,
      snapshot: table.snapshot(endOffset, this.now()),
      // A follower that lost its `memory` is behind what its table knows.
      transactions: this.transactionsOf(id)?.snapshot(
        Math.max(endOffset, this.catalog.state.transactions.of(id)?.offset ?? 0),
      ),
      progress,
      ticket: progress.appended,
    };
    this.taken.set(id, taken);
    this.dueForSnapshot.delete(id);
    this.rows.set(id, WRITE_ROW.replayCost, 0);
    return taken;
  }

  /** A snapshot ahead of the disk, or of the other replicas, could vouch for batches that are gone. */
  private storeSynced(): void {
    if (this.catalog.log.failure) return;
    for (const [id, taken] of this.taken) {
      if (taken.progress.synced < taken.ticket || !isCommitted(taken)) continue;
      this.taken.delete(id);
      this.catalog.saveProducers(id, taken.snapshot);
      if (taken.transactions) this.catalog.saveTransactions(id, taken.transactions);
      // Most partitions have no such producer, and should not keep a table.
      else if (this.tableOf(id)?.isEmpty) this.loaded.delete(id);
    }
  }
}
