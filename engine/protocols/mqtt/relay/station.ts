/**
 * A relay at its home. It pumps, or else it dozes: it then only watches its partitions, and its queue is not even
 * loaded. That is how most relays of a fleet spend their time. Only one whose partitions are all led here can doze.
 */
import type { QueueDefinition, QueueStatus } from "../../../queues/types";
import type { Partition, PartitionWatcher } from "../../../topics/types";
import { isDone } from "./backlogs";
import { partitionsOf } from "./context";
import { Pump, type PumpContext } from "./pump";

/** The sum of their committed ends, which is NaN unless all are led here. */
const endOf = (partitions: readonly Partition[]): number =>
  partitions.reduce(
    (sum, { role, highWatermark }) => sum + (role === "leader" ? highWatermark : Number.NaN),
    0,
  );

export class Station implements PartitionWatcher {
  pump: Pump | undefined;
  /** For how many sweeps no subscription has matched its topic. */
  unwantedSweeps = 0;
  private watched: Partition[] | undefined;
  private watchedEnd = 0;
  private filters: readonly string[] = [];

  constructor(
    private readonly context: PumpContext,
    readonly relay: QueueDefinition,
  ) {}

  /** It has just come here, or been stopped. */
  get isStill(): boolean {
    return !this.pump && !this.watched;
  }

  /** No watcher is told of new partitions. */
  get missesPartitions(): boolean {
    return this.watched !== undefined && this.watched[0]?.topic.partitionCount !== this.watched.length;
  }

  hasPassed(index: number, endOffset: number): boolean {
    return this.pump?.hasPassed(index, endOffset) ?? this.watched !== undefined;
  }

  wake(): void {
    const topic = this.context.queues.topicOf(this.relay);
    if (this.pump?.isStopped === false || !topic) return;
    this.unwatch();
    this.context.backlogs.note(this.relay);
    this.pump = new Pump(this.context, this.relay, topic, this.filters);
  }

  /** Dozes if `status` says that all which is committed now has been passed on, and else pumps. */
  review(status: QueueStatus | undefined): void {
    const partitions = partitionsOf(this.context, this.relay);
    // A publish that the filters captured when the pump last looked may still be on its way.
    const seen = this.pump?.filters ?? [];
    this.filters = seen.length > 0 ? seen : (partitions[0]?.topic.settings.mqttFilters ?? []);
    if (!isDone(status) || status?.endOffset !== endOf(partitions)) {
      this.wake();
      return;
    }
    void this.stop();
    this.context.backlogs.forget(this.relay);
    this.watched = partitions;
    this.watchedEnd = endOf(partitions);
    for (const partition of partitions) partition.watch(this);
  }

  /** Any election calls every watcher, and must not wake every relay. */
  onPartitionChanged(): void {
    if (this.watched && endOf(this.watched) !== this.watchedEnd)
      queueMicrotask(() => this.watched && this.wake());
  }

  /** Resolves when no reference of its is on the way any more. */
  async stop(): Promise<void> {
    const { pump } = this;
    this.pump = undefined;
    this.unwatch();
    await pump?.stop();
  }

  private unwatch(): void {
    for (const partition of this.watched ?? []) partition.unwatch(this);
    this.watched = undefined;
  }
}
