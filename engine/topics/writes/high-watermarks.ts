import type { RowTable } from "../../common/row-table";
import type { PartitionWatcher } from "../types";
import { WRITE_ROW } from "./write-rows";

/** The high watermark of each partition written to since the start; any other's is its end offset. */
export class HighWatermarks {
  private readonly watchers = new Map<number, Set<PartitionWatcher>>();

  constructor(private readonly rows: RowTable) {}

  get(partitionId: number): number | undefined {
    const stored = this.rows.get(partitionId, WRITE_ROW.highWatermark);
    return stored === 0 ? undefined : stored - 1;
  }

  /** Before an append at `baseOffset`, which must stay hidden until it is committed. */
  pin(partitionId: number, baseOffset: number): void {
    if (this.rows.get(partitionId, WRITE_ROW.highWatermark) === 0)
      this.rows.set(partitionId, WRITE_ROW.highWatermark, baseOffset + 1);
  }

  raise(partitionId: number, offset: number): void {
    if (offset < this.rows.get(partitionId, WRITE_ROW.highWatermark)) return;
    this.rows.set(partitionId, WRITE_ROW.highWatermark, offset + 1);
    this.notify(partitionId);
  }

  /** Before the log is cut. */
  lower(partitionId: number, offset: number): void {
    this.rows.set(
      partitionId,
      WRITE_ROW.highWatermark,
      Math.min(offset, this.get(partitionId) ?? offset) + 1,
    );
  }

  notifyAll(): void {
    for (const partitionId of [...this.watchers.keys()]) this.notify(partitionId);
  }

  forget(partitionId: number): void {
    this.rows.delete(partitionId);
    this.notify(partitionId);
    this.watchers.delete(partitionId);
  }

  watch(partitionId: number, watcher: PartitionWatcher): void {
    const watchers = this.watchers.get(partitionId);
    if (watchers) watchers.add(watcher);
    else this.watchers.set(partitionId, new Set([watcher]));
  }

  unwatch(partitionId: number, watcher: PartitionWatcher): void {
    const watchers = this.watchers.get(partitionId);
    if (watchers?.delete(watcher) && watchers.size === 0) this.watchers.delete(partitionId);
  }

  notify(partitionId: number): void {
    const watchers = this.watchers.size > 0 && this.watchers.get(partitionId);
    if (watchers) for (const watcher of watchers) watcher.onPartitionChanged(partitionId);
  }
}
