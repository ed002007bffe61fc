import { holdersOf, NO_LEADER } from "../../cluster/group-state";
import type { PeerCalls } from "../../cluster/peers";
import { Pacer } from "../../common/pacer";
import { Repeater } from "../../common/repeater";
import { SerialByKey } from "../../common/serial";
import type { TopicRow } from "../catalog/topic-row";
import { HeldBack } from "../holds/held-back";
import { HoldNews } from "../holds/hold-news";
import { Holders } from "../holds/holders";
import { MemoryKeeper } from "../holds/memory-keeper";
import { SpareRelease } from "../holds/spare-release";
import { LocalPartition } from "../local-partition";
import { OwnChanges } from "../own-changes";
import type { PartitionHost } from "../partition-host";
import { compacts } from "../settings";
import type { TopicChanges } from "../topic-editor";
import type { AppendListener, Protocol } from "../types";
import type { WriteFollower } from "../writes/appender";
import type { DuplicateFilter } from "../writes/duplicates";
import type { ProducerLedger } from "../writes/producer-ledger";
import { Compactor } from "./compactor";
import { Retention } from "./retention";
import { Vanishing } from "./vanishing";

/** The background work on topics. Each job runs by itself, so a long one delays no other. */
export class Upkeep implements WriteFollower {
  readonly holders = new Holders();
  readonly heldBack: HeldBack;
  readonly ownChanges: OwnChanges;
  private readonly holdNews: HoldNews;
  private readonly spares: SpareRelease;
  private readonly vanishing: Vanishing;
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
    calls: PeerCalls,
    changes: Pick<TopicChanges, "change" | "vanish" | "catchUp">,
  ) {
    const { catalog, storage } = host;
    const { holders } = this;
    const review = (topic: TopicRow): void => this.vanishing.review(topic);
    this.heldBack = new HeldBack(host.coordinator, calls);
    this.ownChanges = new OwnChanges(changes, this.heldBack);
    this.holdNews = new HoldNews(calls, (topicId) => this.lookAtHolds(catalog.state.topics.get(topicId)));
    this.spares = new SpareRelease(host, (partition) => this.tellFollowers(partition));
    this.retention = new Retention(host, holders, this.spares, review);
    this.vanishing = new Vanishing(host, holders, changes, calls, (topic, time) =>
      this.retention.lookAt(topic, time),
    );
    this.compactor = new Compactor(host, producers, holders);
    const memory = new MemoryKeeper(host, holders, this.heldBack, this.ownChanges, review);
    this.jobs = {
      retention: { pauseMs: 500, run: () => this.retention.run() },
      "news of holds": { pauseMs: 250, run: () => this.holdNews.send() },
      "held memory": { pauseMs: 250, run: () => memory.run() },
      vanishing: { pauseMs: 100, run: () => this.vanishing.run() },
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

  beforeAppend(
    partition: LocalPartition,
    protocol: Protocol,
    listener: AppendListener,
  ): (() => Promise<void>) | undefined {
    return this.ownChanges.before(partition.topic, protocol, listener);
  }

  beforeVolatileAck(partition: LocalPartition, endOffset: number): Promise<void> | undefined {
    return this.compactor.beforeVolatileAck(partition, endOffset);
  }

  onTopicChanged(topic: TopicRow): void {
    this.retention.lookAt(topic, 0);
    this.scheduleCompaction(topic);
  }

  onMayVanish(topic: TopicRow): void {
    this.vanishing.review(topic);
  }

  onHoldMoved(partition: LocalPartition): void {
    const { topic, role } = partition;
    const { leader } = partition.replicaState;
    if (role !== "other" || leader === NO_LEADER) this.lookAtHolds(topic);
    else this.holdNews.tell(leader, topic.id);
  }

  /** After a follower's log was cut. */
  startOver(partition: LocalPartition): void {
    this.forget(partition.id);
    if (partition.sizeBytes > 0) this.onCommitted(partition, partition.sizeBytes);
  }

  forget(partitionId: number): void {
    this.compactor.forget(partitionId);
    this.spares.forget(partitionId);
    this.vanishing.forget(partitionId);
  }

  /** Does all that is due now, without waiting for the timers. */
  async runDue(): Promise<void> {
    await this.starting;
    for (const [name, { run }] of Object.entries(this.jobs)) await this.turns.run(name, run);
    await this.spares.idle();
  }

  async stop(): Promise<void> {
    this.retention.stopped = true;
    this.compactor.stopped = true;
    this.spares.stopped = true;
    this.heldBack.stop();
    this.holders.stop();
    await Promise.all([this.starting, ...this.repeaters.map((repeater) => repeater.stop())]);
    await this.turns.idle();
    await this.spares.idle();
  }

  private lookAtHolds(topic: TopicRow | undefined): void {
    if (topic && !topic.deleted) this.retention.lookAt(topic, 0);
  }

  private tellFollowers({ role, replicaState, topicId }: LocalPartition): void {
    for (const nodeId of role === "leader" ? holdersOf(replicaState) : [])
      if (nodeId !== this.host.coordinator.nodeId) this.holdNews.tell(nodeId, topicId);
  }

  private async scheduleAll(): Promise<void> {
    const pacer = new Pacer();
    for (const topic of this.host.catalog.state.topics.values()) {
      if (this.retention.stopped) return;
      this.retention.scheduleAtStart(topic);
      this.vanishing.reviewAtStart(topic);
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
