/** Frees the batches in the middle of a queue's topic that are settled, so that one stuck message pins little. */
import { messageOf } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { RowTable } from "../../common/row-table";
import { firstIndexWhere } from "../../common/search";
import { Semaphore } from "../../common/serial";
import { baseOffsetOf, endOffsetOf } from "../../records/batch-header";
import { entryPagesOf } from "../../storage/log-walk";
import { countBetween, countIn, type Range } from "../gaps";
import type { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import type { Hold } from "../types";

/** A release reads all that it keeps, so it must free this much, and half of the partition. */
export const MIN_SPARE_BYTES = 64 * 1024;
/** The index is walked again once this share of the unsettled offsets has changed. */
const CHANGED_SHARE = 1 / 8;
const PARTITIONS_AT_ONCE = 8;

/** What every holder is done with, in order and with no two that touch. There must be a hold. */
export function spareOf(holds: readonly Hold[]): Range[] {
  return holds.map(({ offset, spare = [] }) => joined([[0, offset], ...spare])).reduce(common);
}

function joined(ranges: readonly Range[]): Range[] {
  const result: [number, number][] = [];
  for (const [from, to] of ranges) {
    const last = result.at(-1);
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else result.push([from, to]);
  }
  return result;
}

function common(ones: readonly Range[], others: readonly Range[]): Range[] {
  const result: Range[] = [];
  for (let [left, right] = [0, 0]; left < ones.length && right < others.length; ) {
    const [one, other] = [ones[left] as Range, others[right] as Range];
    const [from, to] = [Math.max(one[0], other[0]), Math.min(one[1], other[1])];
    if (from < to) result.push([from, to]);
    if (one[1] < other[1]) left++;
    else right++;
  }
  return result;
}

function covers(ranges: readonly Range[], from: number, to: number): boolean {
  const range = ranges[firstIndexWhere(ranges.length, (at) => (ranges[at] as Range)[1] >= to)];
  return range !== undefined && range[0] <= from;
}

/** Each replica releases by itself, as it compacts by itself. */
export class SpareRelease {
  stopped = false;
  /** By partition id: how many offsets were spare at the last walk. */
  private readonly seenSpare = new RowTable(1);
  private readonly turns = new Semaphore(PARTITIONS_AT_ONCE);
  private readonly running = new Map<number, Promise<void>>();

  constructor(
    private readonly host: PartitionHost,
    private readonly onReleased: (partition: LocalPartition) => void,
  ) {}

  /** Starts a release if one may be worth it. Returns false if it has to be asked again. */
  consider(partition: LocalPartition, holds: readonly Hold[]): boolean {
    const { id, startOffset, highWatermark, sizeBytes, topic } = partition;
    if (sizeBytes < MIN_SPARE_BYTES || !holds.some(({ spare }) => spare?.length)) return true;
    if (this.running.has(id)) return false;
    const ranges = spareOf(holds);
    const spare = countIn(ranges, partition.gaps, startOffset, highWatermark);
    const unsettled = countBetween(partition.gaps, startOffset, highWatermark) - spare;
    if (spare < unsettled || Math.abs(spare - this.seenSpare.get(id, 0)) <= unsettled * CHANGED_SHARE)
      return true;
    this.seenSpare.set(id, 0, spare);
    const release = this.turns
      .run(() => this.host.upkeep.run(id, () => this.release(partition, ranges)))
      .catch((error) => {
        this.forget(id);
        const fields = { topic: topic.name, error: messageOf(error) };
        if (this.isWanted(partition))
          this.host.storage.context.logger.error(fields, "Settled messages were not freed");
      })
      .finally(() => this.running.delete(id));
    this.running.set(id, release);
    return true;
  }

  forget(partitionId: number): void {
    this.seenSpare.delete(partitionId);
  }

  async idle(): Promise<void> {
    await Promise.all(this.running.values());
  }

  private async release(partition: LocalPartition, ranges: readonly Range[]): Promise<void> {
    const { spans, highWatermark, sizeBytes } = partition;
    if (!this.isWanted(partition)) return;
    // The last batch stays, since replicas compare their logs by it.
    const isSpare = (from: number, to: number): boolean => to < highWatermark && covers(ranges, from, to);
    const pacer = new Pacer();
    let spareBytes = 0;
    for (const { log, startOffset } of spans) {
      for await (const entries of entryPagesOf(log, startOffset)) {
        for (const entry of entries)
          if (isSpare(entry.baseOffset, entry.endOffset)) spareBytes += entry.sizeBytes;
        if ((entries.at(-1)?.endOffset ?? 0) >= highWatermark) break;
        if (pacer.due) await pacer.rest();
      }
    }
    if (spareBytes < Math.max(MIN_SPARE_BYTES, sizeBytes / 2)) return;
    const spareEnd = Math.min(highWatermark, ranges.at(-1)?.[1] ?? 0);
    for (const { log, startOffset, endOffset } of spans) {
      if (startOffset >= spareEnd || !this.isWanted(partition)) continue;
      await log.rewrite(startOffset, Math.min(endOffset, spareEnd), async (batch) => {
        if (pacer.due) await pacer.rest();
        return isSpare(baseOffsetOf(batch), endOffsetOf(batch)) && this.isWanted(partition)
          ? undefined
          : batch;
      });
    }
    this.onReleased(partition);
  }

  private isWanted({ id, topic, knowsCommitted }: LocalPartition): boolean {
    return (
      !this.stopped &&
      !topic.deleted &&
      topic.origin === "queue" &&
      knowsCommitted &&
      !this.host.cutting.has(id)
    );
  }
}
