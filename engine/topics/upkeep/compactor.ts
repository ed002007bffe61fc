/** Decides when each partition of a compacted topic is worth a pass. */
import { holdersOf } from "../../cluster/group-state";
import { BrokerError, comesWithFailover, messageOf, shuttingDown } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { RowTable } from "../../common/row-table";
import { YieldingPacer } from "../../storage/yielding-pacer";
import type { Holders } from "../holds/holders";
import type { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { offsetAppendedAt, topicDeleted } from "../partition-reads";
import { compacts, expires } from "../settings";
import { dropCompactedSpans } from "../spans";
import { stableViewOf } from "../transactions/reads";
import type { ProducerLedger } from "../writes/producer-ledger";
import { CompactionPass } from "./compaction-pass";

/** A pass starts when the new bytes pass both this and the clean ones... */
const MIN_DIRTY_BYTES = 4 * 1024 * 1024;
/** ...or after a delay that grows with the partition, so that a trickle of writes causes little rewriting. */
const MIN_DELAY_MS = 5_000;
const DELAY_BYTES_PER_MS = 1_024;
const RETRY_MS = 60_000;
const FAILOVER_RETRY_MS = 10_000;

interface Appointment {
  readonly partition: LocalPartition;
  dirtyBytes: number;
  dueAt: number;
}

export class Compactor {
  stopped = false;
  /** Not stored: after a start, each partition's first pass reads all of it. */
  private readonly cleanOffsets = new RowTable(1);
  /** Of each replicated partition's group, at its last pass. */
  private readonly groupVersions = new RowTable(1);
  private readonly appointments = new Map<number, Appointment>();

  constructor(
    private readonly host: PartitionHost,
    private readonly producers: ProducerLedger,
    private readonly holders: Holders,
  ) {}

  /** `bytes` are new to compaction: just written, or all of the partition. */
  noteDirty(partition: LocalPartition, bytes: number): void {
    const appointment = this.appointmentOf(partition);
    if (appointment.dirtyBytes === 0) {
      const delayMs = Math.max(MIN_DELAY_MS, (partition.sizeBytes - bytes) / DELAY_BYTES_PER_MS);
      appointment.dueAt = Math.min(
        appointment.dueAt,
        this.host.storage.context.now() + withinMaxLag(partition, delayMs),
      );
    }
    appointment.dirtyBytes += bytes;
  }

  /**
   * A restart loses a tombstone in a `memory` span and keeps the value on disk that it deleted. So such a
   * tombstone is acknowledged only when compaction has removed that value, unless an open transaction or a hold
   * is in the way: that may be waiting for this very acknowledgement.
   */
  beforeVolatileAck(partition: LocalPartition, endOffset: number): Promise<void> | undefined {
    const hasDiskData = partition.spans.some(({ engine, log }) => engine !== "memory" && log.sizeBytes > 0);
    if (!hasDiskData) return undefined;
    return this.host.upkeep.run(partition.id, async () => {
      if ((await stableViewOf(partition)).endOffset < endOffset) return;
      while (this.cleanOffsets.get(partition.id, 0) < endOffset && this.isWanted(partition)) {
        const heldFrom = await this.holders.heldFrom(partition);
        if (heldFrom < endOffset) return;
        await this.compact(partition, heldFrom, true);
      }
      const { topic, spans } = partition;
      if (!compacts(topic.settings)) return;
      if (this.cleanOffsets.get(partition.id, 0) < endOffset) {
        throw topic.deleted ? topicDeleted(topic) : shuttingDown();
      }
      if (!spans.some((span) => span.startOffset < endOffset && endOffset <= span.endOffset)) {
        throw new BrokerError(
          "STORAGE_FAILED",
          "The memory budget evicted the tombstone before it took effect",
        );
      }
    });
  }

  async run(): Promise<void> {
    const { now, logger } = this.host.storage.context;
    for (const { partition, dirtyBytes, dueAt } of [...this.appointments.values()]) {
      const isMostlyDirty = dirtyBytes >= MIN_DIRTY_BYTES && dirtyBytes * 2 >= partition.sizeBytes;
      if ((dueAt > now() && !isMostlyDirty) || !partition.knowsCommitted) continue;
      this.appointments.delete(partition.id);
      try {
        const heldFrom = await this.holders.heldFrom(partition);
        if (heldFrom < partition.highWatermark && this.isWanted(partition)) {
          this.lookAt(partition, now() + Math.max(MIN_DELAY_MS, partition.sizeBytes / DELAY_BYTES_PER_MS));
          if (heldFrom <= Math.max(partition.startOffset, this.cleanOffsets.get(partition.id, 0))) continue;
        }
        await this.host.upkeep.run(partition.id, () => this.compact(partition, heldFrom, false));
      } catch (error) {
        if (!this.isWanted(partition)) continue;
        if (comesWithFailover(error)) {
          this.lookAt(partition, now() + FAILOVER_RETRY_MS);
          continue;
        }
        const fields = { topic: partition.topic.name, partition: partition.index, error: messageOf(error) };
        logger.error(fields, "Compaction failed, and will be tried again");
        this.lookAt(partition, now() + RETRY_MS);
      }
    }
  }

  forget(partitionId: number): void {
    this.appointments.delete(partitionId);
    this.cleanOffsets.delete(partitionId);
    this.groupVersions.delete(partitionId);
  }

  private async compact(partition: LocalPartition, heldFrom: number, isAwaited: boolean): Promise<void> {
    if (!this.isWanted(partition)) return;
    const { storage } = this.host;
    const { tombstoneRetentionMs, dedupWindowMs, minCompactionLagMs } = partition.topic.settings;
    const view = await stableViewOf(partition);
    const { highWatermark, replicaState } = partition;
    const isWhole = holdersOf(replicaState).length === replicaState.isr.length;
    const now = storage.context.now();
    // Duplicate detection reads its ids back from the messages of its window.
    const windowMs = Math.max(dedupWindowMs, minCompactionLagMs);
    const windowOffset =
      windowMs > 0 && !isAwaited ? await offsetAppendedAt(partition, now - windowMs) : highWatermark;
    const endOffset = Math.min(view.endOffset, windowOffset, heldFrom);
    const cleanOffset = Math.min(endOffset, this.cleanOffsets.get(partition.id, 0));
    const expiredOffset = isWhole ? await offsetAppendedAt(partition, now - tombstoneRetentionMs) : 0;
    // A follower cuts off a last batch that its leader lacks, so it gets the time between two passes to apply it.
    const seenByAll = this.groupVersions.get(partition.id, 0) === replicaState.version ? cleanOffset : 0;
    const spentOffset = replicaState.isr.length > 1 ? Math.min(expiredOffset, seenByAll) : expiredOffset;

    const result = await new CompactionPass(partition, {
      cleanOffset,
      endOffset,
      view,
      // A replica that missed a tombstone would keep the value that it deleted, and one may begin to copy meanwhile.
      get tombstoneOffset() {
        return partition.replicaState.version === replicaState.version ? spentOffset : 0;
      },
      pacer: isAwaited ? new Pacer() : new YieldingPacer(storage.context.backlog),
      isCancelled: () => !this.isWanted(partition),
      // The newer records must be synced before the older ones go.
      beforeRewrite: () => this.producers.snapshotNow(partition),
    }).run();
    if (partition.topic.deleted) return;

    this.cleanOffsets.set(partition.id, 0, result.cleanOffset);
    if (replicaState.isr.length > 1) this.groupVersions.set(partition.id, 0, replicaState.version);
    this.producers.forgetAbortsBefore(partition, result.abortedFrom);
    // Where the start can move, it would jump the hole, and put a reader in there out of range.
    if (!expires(partition.topic.settings)) await dropCompactedSpans(partition, result.cleanOffset);
    if (result.cleanOffset < endOffset) this.lookAt(partition, now);
    // What an open transaction held back is looked at again when its marker comes.
    if (windowOffset < highWatermark)
      this.lookAt(partition, now + withinMaxLag(partition, Math.max(MIN_DELAY_MS, windowMs)));
    if (result.firstKeptTombstone === undefined) return;
    const { firstKeptTombstone } = result;
    const span = partition.spans.find((each) => each.endOffset > firstKeptTombstone);
    const [entry] = (await span?.log.entries(firstKeptTombstone, 1)) ?? [];
    const soonest = now + Math.max(MIN_DELAY_MS, partition.sizeBytes / DELAY_BYTES_PER_MS);
    this.lookAt(partition, Math.max(soonest, (entry?.appendedAt ?? now) + tombstoneRetentionMs + 1));
  }

  private isWanted({ id, topic }: LocalPartition): boolean {
    return !this.stopped && !this.host.cutting.has(id) && !topic.deleted && compacts(topic.settings);
  }

  private lookAt(partition: LocalPartition, time: number): void {
    const appointment = this.appointmentOf(partition);
    appointment.dueAt = Math.min(appointment.dueAt, time);
  }

  private appointmentOf(partition: LocalPartition): Appointment {
    let appointment = this.appointments.get(partition.id);
    if (!appointment) {
      appointment = { partition, dirtyBytes: 0, dueAt: Number.POSITIVE_INFINITY };
      this.appointments.set(partition.id, appointment);
    }
    return appointment;
  }
}

/** The minimum lag may keep a record from one pass, so the next must follow within the difference. */
function withinMaxLag({ topic }: LocalPartition, delayMs: number): number {
  const { minCompactionLagMs, maxCompactionLagMs } = topic.settings;
  return maxCompactionLagMs < 0 ? delayMs : Math.min(delayMs, maxCompactionLagMs - minCompactionLagMs);
}
