/** Topics as plain data. */
import { Pacer } from "../common/pacer";
import type { Metrics } from "../metrics/metrics";
import type { Partition, Topic, TopicPlan } from "../topics/types";
import type { Broker, StorageStatus } from "../types";
import { busyKvHint, HINT_WINDOW_SECONDS } from "./advice";
import type { HealthCheck } from "./health";
import type { PartitionView, TopicView } from "./types";

const SPARKLINE_SECONDS = 30;

function partitionView(partition: Partition): PartitionView {
  const { leader, leaderEpoch, replicas, isr } = partition.replicaState;
  return {
    id: partition.index,
    startOffset: partition.startOffset,
    endOffset: partition.endOffset,
    highWatermark: partition.highWatermark,
    bytes: partition.sizeBytes,
    leader,
    leaderEpoch,
    replicas: [...replicas],
    isr: [...isr],
    spans: partition.spans.map(({ engine, startOffset, endOffset, log }) => ({
      engine,
      startOffset,
      endOffset,
      bytes: log.sizeBytes,
    })),
  };
}

export class TopicViews {
  constructor(
    private readonly broker: Broker,
    private readonly metrics: Metrics,
    private readonly health: HealthCheck,
  ) {}

  async ofAll(topics: readonly Topic[], brief = false): Promise<TopicView[]> {
    const status = this.broker.storageStatus();
    const pacer = new Pacer();
    const views: TopicView[] = [];
    for (const topic of topics) {
      const view = await this.of(topic, status, pacer);
      views.push(brief ? { ...view, partitions: [] } : view);
    }
    return views;
  }

  async of(
    topic: Topic,
    status: StorageStatus = this.broker.storageStatus(),
    pacer = new Pacer(),
  ): Promise<TopicView> {
    const partitions: PartitionView[] = [];
    let messages = 0;
    let bytes = 0;
    for (let index = 0; index < topic.partitionCount; index++) {
      if (pacer.due) await pacer.rest();
      const partition = topic.deleted ? undefined : this.broker.topics.partition(topic, index);
      if (!partition) break;
      const view = partitionView(partition);
      partitions.push(view);
      bytes += view.bytes;
      // A span with no bytes is a gap, such as the memory that a restart lost.
      for (const span of view.spans.filter((each) => each.bytes > 0)) {
        messages += Math.max(0, Math.min(span.endOffset, view.highWatermark) - span.startOffset);
      }
    }
    const series = this.metrics.histories.find(topic)?.series;
    const sparkline = series?.points("5m", SPARKLINE_SECONDS).map(({ messagesIn }) => messagesIn) ?? [];
    return {
      name: topic.name,
      createdAt: topic.createdAt,
      storage: { ...topic.storage },
      ...topic.settings,
      partitionCount: topic.partitionCount,
      partitions,
      messages,
      messagesEstimated: topic.settings.cleanupPolicy.includes("compact"),
      bytes,
      health: await this.health.of(topic, status),
      rates: this.metrics.rates.ratesOf(topic.id),
      sparkline: sparkline.some((rate) => rate > 0) ? sparkline : [],
      hint:
        series && topic.storage.engine === "kv" ? busyKvHint(series.points("5m", HINT_WINDOW_SECONDS)) : null,
    };
  }

  /** What a dry run shows for a topic that does not exist yet. */
  ofPlan(name: string, plan: TopicPlan): TopicView {
    return this.withPlan(
      {
        name,
        createdAt: Date.now(),
        partitionCount: 0,
        partitions: [],
        messages: 0,
        messagesEstimated: false,
        bytes: 0,
        health: "healthy",
        rates: { messagesIn: 0, messagesOut: 0, bytesIn: 0, bytesOut: 0 },
        sparkline: [],
        hint: null,
      },
      plan,
    );
  }

  /** The topic with the plan's settings, storage and further partitions. */
  withPlan(view: Omit<TopicView, "storage" | keyof TopicPlan["settings"]>, plan: TopicPlan): TopicView {
    const { nodeId } = this.broker;
    const empty = { startOffset: 0, endOffset: 0, bytes: 0 };
    const partitions = Array.from(
      { length: plan.partitionCount },
      (_, id): PartitionView =>
        view.partitions[id] ?? {
          id,
          ...empty,
          highWatermark: 0,
          leader: nodeId,
          leaderEpoch: 0,
          replicas: [nodeId],
          isr: [nodeId],
          spans: [{ engine: plan.storage.engine, ...empty }],
        },
    );
    return {
      ...view,
      ...plan.settings,
      storage: { ...plan.storage },
      partitionCount: plan.partitionCount,
      partitions,
    };
  }
}
