/** All that was ever shown as committed in one partition, to a producer, a reader or a replica. */
import type { LocalPartition } from "../../../topics/local-partition";
import type { LogImage, StoredBatch } from "../world/log-image";
import { describeBatch, holds, type PartitionName } from "./holdings";
import { Violation } from "./violation";

export type Durability = "memory" | "interval" | "always";

/** By durability: an election may have lost batches of the epochs below this. */
export type LossEpochs = Readonly<Record<Durability, number>>;

type Place = Pick<StoredBatch, "value" | "baseOffset">;

const placeOf = ({ value, baseOffset }: Place): string => `${value}@${baseOffset}`;

export class PartitionLedger implements PartitionName {
  readonly id: number;
  readonly topicId: number;
  readonly index: number;
  readonly sharedGroupId: number | undefined;
  /** What every safe replica must hold. */
  readonly owed = new Set<StoredBatch>();
  /** The highest deletion that was acknowledged. One that was not may have reached only some replicas. */
  deletedBefore = 0;
  private readonly flush: "always" | "interval";
  private readonly byOffset = new Map<number, StoredBatch>();
  private readonly byValue = new Map<number, StoredBatch>();
  private readonly released = new Set<string>();
  private readonly refused = new Set<number>();
  private watermark = { epoch: -1, offset: 0 };

  constructor(
    partition: LocalPartition,
    private readonly lossEpochs: () => LossEpochs,
  ) {
    ({ id: this.id, topicId: this.topicId, index: this.index, flush: this.flush } = partition);
    this.sharedGroupId = partition.firstEngine === "segment" ? undefined : partition.sharedGroupId;
  }

  durabilityOf({ engine }: StoredBatch): Durability {
    return engine === "memory" ? "memory" : this.flush;
  }

  /** Returns the batch if it is newly owed. */
  record(batch: StoredBatch): StoredBatch | undefined {
    if (this.byOffset.get(batch.baseOffset)?.value === batch.value) return undefined;
    if (this.refused.has(batch.value)) this.fail(`${describeBatch(batch)} was refused, and yet committed`);
    const lost = this.lossEpochs();
    const durability = this.durabilityOf(batch);
    // Word of it may come late, from a leader whose successor has rightly used its offsets again.
    if (batch.epoch < lost[durability === "memory" ? "always" : durability]) return undefined;
    for (let offset = batch.baseOffset; offset < batch.endOffset; offset++) {
      const other = this.byOffset.get(offset);
      if (other)
        this.fail(`offset ${offset} has two values: ${describeBatch(other)}, ${describeBatch(batch)}`);
      this.byOffset.set(offset, batch);
    }
    const twin = this.byValue.get(batch.value);
    if (twin && this.owed.has(twin))
      this.fail(`${describeBatch(twin)} is stored again at ${batch.baseOffset}`);
    this.byValue.set(batch.value, batch);
    if (batch.epoch < lost[durability] || this.isReleased(batch)) return undefined;
    this.owed.add(batch);
    return batch;
  }

  noteRefused(value: number): void {
    if (this.byValue.has(value)) this.fail(`batch ${value} was committed, and yet refused`);
    this.refused.add(value);
  }

  /** Retention or compaction may take it, on any replica. */
  release(batch: StoredBatch): void {
    this.released.add(placeOf(batch));
    const known = this.byOffset.get(batch.baseOffset);
    if (known?.value === batch.value) this.owed.delete(known);
  }

  owes({ baseOffset }: StoredBatch): boolean {
    return this.owed.has(this.byOffset.get(baseOffset) as StoredBatch);
  }

  isReleased(batch: Place): boolean {
    return this.released.has(placeOf(batch));
  }

  /** An election may lose what its winner lacks, of these durabilities. Only `interval` offsets come again. */
  allowLoss(winner: readonly LogImage[], durabilities: readonly Durability[]): void {
    const isForced = durabilities.includes("always");
    // A follower confirms a deletion before its disk has it.
    this.deletedBefore = 0;
    for (const batch of new Set(this.byOffset.values())) {
      const durability = this.durabilityOf(batch);
      if (!durabilities.includes(durability) || holds(winner, batch)) continue;
      this.owed.delete(batch);
      if (durability !== "interval" || isForced) continue;
      for (let offset = batch.baseOffset; offset < batch.endOffset; offset++) this.byOffset.delete(offset);
    }
  }

  /** For what a read of an epoch's leader stepped over. */
  checkGap(from: number, to: number, epoch: number): void {
    if (from >= to) return;
    for (const batch of this.owed) {
      if (batch.epoch <= epoch && batch.endOffset > from && batch.baseOffset < to)
        this.fail(`a reader in epoch ${epoch} found no ${describeBatch(batch)}`);
    }
  }

  /** For a batch that a read returned, and that its replica no longer had by then. */
  checkGone(offset: number, value: number): void {
    const known = this.byOffset.get(offset);
    if (known && known.value !== value && this.lossEpochs().interval === 0)
      this.fail(`a reader found batch ${value} in the place of ${describeBatch(known)}`);
  }

  /** An established leader shows no less than it or an earlier one has shown. */
  checkWatermark(epoch: number, offset: number): void {
    const { watermark } = this;
    const resetEpoch = this.flush === "interval" ? this.lossEpochs().interval : 0;
    if (epoch < watermark.epoch) return;
    if (offset < watermark.offset && watermark.epoch >= resetEpoch) {
      this.fail(
        `the high watermark fell from ${watermark.offset} in epoch ${watermark.epoch} to ${offset} in ${epoch}`,
      );
    }
    this.watermark = { epoch, offset };
  }

  fail(what: string): never {
    throw new Violation(`Partition ${this.id}: ${what}`);
  }
}
