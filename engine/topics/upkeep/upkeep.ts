import { Pacer } from "../../common/pacer";
import { Repeater } from "../../common/repeater";
import { SerialByKey } from "../../common/serial";
import type { TopicRow } from "../catalog/topic-row";
import { Holders } from "../holds/holders";
import { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";
import { compacts } from "../settings";
import type { WriteFollower } from "../writes/appender";
import type { DuplicateFilter } from "../writes/duplicates";
import type { ProducerLedger } from "../writes/producer-ledger";
import { Compactor } from "./compactor";
import { Retention } from "./retention";

/** The background work on topics. Each job runs by itself, so a long one delays no other. */
export class Upkeep implements WriteFollower {
  readonly holders = new Holders();
  private readonly retention: Retention;
  private readonly compactor: Compactor;
  private readonly jobs: Record<string, { pauseMs: number; run(): Promise<void> }>;
  private readonly turns = new SerialByKey<string>();
  private readonly repeaters: Repeater[];
  private readonly starting: Promise<void>;

  constructor(
    private readonly host: PartitionHost,
    producers: ProducerLedger,
    duplicates: DuplicateFilter,
  ) {
    const { catalog, storage } = host;
    this.retention = new Retention(host);
    this.compactor = new Compactor(host, producers);
    this.jobs = {
      retention: { pauseMs: 500, run: () => this.retention.run() },
      compaction: { pauseMs: 1_000, run: () => this.compactor.run() },
      "producer snapshots": { pauseMs: 500, run: () => producers.sweep() },
      "duplicate windows": { pauseMs: 2_000, run: () => duplicates.sweep() },
      "catalog snapshot": { pauseMs: 2_000, run: () => catalog.tidy() },
    };
    this.repeaters = Object.entries(this.jobs).map(
      ([name, { pauseMs, run }]) =>
        new Repeater({ name, pauseMs, logger: storage.context.logger, job: () => this.turns.run(name, run) }),
    );
    this.starting = this.scheduleAll();
  }

  onCommitted(partition: LocalPartition, bytes: number): void {
    this.retention.onCommitted(partition.topic);
    if (compacts(partition.topic.settings)) this.compactor.noteDirty(partition, bytes);
  }

  beforeVolatileAck(partition: LocalPartition, batch: Buffer, endOffset: number): Promise<void> | undefined {
    return this.compactor.beforeVolatileAck(partition, batch, endOffset);
  }

  onTopicChanged(topic: TopicRow): void {
    this.retention.lookAt(topic, 0);
    this.scheduleCompaction(topic);
  }

  /** After a follower's log was cut. */
  startOver(partition: LocalPartition): void {
    this.forget(partition.id);
    if (partition.sizeBytes > 0) this.onCommitted(partition, partition.sizeBytes);
  }

  forget(partitionId: number): void {
    this.compactor.forget(partitionId);
  }

  /** Does all that is due now, without waiting for the timers. */
  async runDue(): Promise<void> {
    await this.starting;
    for (const [name, { run }] of Object.entries(this.jobs)) await this.turns.run(name, run);
  }

  async stop(): Promise<void> {
    this.retention.stopped = true;
    this.compactor.stopped = true;
    await Promise.all([this.starting, ...this.repeaters.map((repeater) => repeater.stop())]);
    await this.turns.idle();
  }

  private async scheduleAll(): Promise<void> {
    const pacer = new Pacer();
    for (const topic of this.host.catalog.state.topics.values()) {
      if (this.retention.stopped) return;
      this.retention.scheduleAtStart(topic);
      this.scheduleCompaction(topic);
      if (pacer.due) await pacer.rest();
    }
  }

  private scheduleCompaction(topic: TopicRow): void {
    if (!compacts(topic.settings)) return;
    for (const partition of LocalPartition.allOf(this.host, topic)) {
      if (partition.sizeBytes > 0) this.compactor.noteDirty(partition, partition.sizeBytes);
    }
  }
}
