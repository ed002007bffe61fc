import type { Partition, PartitionWatcher } from "../../topics/types";

/** Where a request waits for partitions to change. A connection has one for its Fetch requests. */
export class LongPoll implements PartitionWatcher {
  /** The connection is ending, so nothing should wait any more. */
  cancelled = false;
  private resume: (() => void) | undefined;

  /** Resolves to false when the time ran out, and sooner when a partition changed or on `cancel`. */
  async wait(partitions: readonly Partition[], timeoutMs: number): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    const changed = await new Promise<boolean>((resolve) => {
      this.resume = () => resolve(true);
      timer = setTimeout(resolve, timeoutMs, false);
      for (const partition of partitions) partition.watch(this);
    });
    clearTimeout(timer);
    for (const partition of partitions) partition.unwatch(this);
    return changed;
  }

  onPartitionChanged(): void {
    this.resume?.();
    this.resume = undefined;
  }

  cancel(): void {
    this.cancelled = true;
    this.onPartitionChanged();
  }
}
