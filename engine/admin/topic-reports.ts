/** What one node knows of some topics: its share of their traffic, and the partitions that it leads. */
import { holdersOf } from "../cluster/group-state";
import { Pacer } from "../common/pacer";
import type { Metrics } from "../metrics/metrics";
import type { Partition, Topic } from "../topics/types";
import type { Broker } from "../types";
import { busyKvHint, HINT_WINDOW_SECONDS } from "./advice";
import type { HealthCheck } from "./health";
import type { PartitionExtent, Rates, TopicHealth } from "./types";

const SPARKLINE_SECONDS = 30;

export interface ReportRequest {
  readonly topicId: number;
  /** The partitions that the asker takes this node to lead. */
  readonly indexes: readonly number[];
}

export interface PartitionReport {
  readonly index: number;
  readonly extent: PartitionExtent;
  /** Then markers and aborted records take up offsets. */
  readonly hasTransactions: boolean;
  /** By follower, for those that are connected. */
  readonly lags: ReadonlyMap<number, number> | undefined;
}

export interface TopicReport {
  readonly partitions: PartitionReport[];
  readonly health: TopicHealth;
  readonly rates: Rates;
  readonly sparkline: number[];
  readonly hint: string | null;
}

/** By follower, then by partition id. */
type GroupLags = [nodeId: number, lags: ReadonlyMap<number, number>][];

function extentOf(partition: Partition): PartitionExtent {
  return {
    available: true,
    startOffset: partition.startOffset,
    endOffset: partition.endOffset,
    highWatermark: partition.highWatermark,
    bytes: partition.sizeBytes,
    spans: partition.spans.map(({ engine, startOffset, endOffset, log }) => ({
      engine,
      startOffset,
      endOffset,
      bytes: log.sizeBytes,
    })),
  };
}

export class TopicReporter {
  constructor(
    private readonly broker: Broker,
    private readonly metrics: Metrics,
    private readonly health: HealthCheck,
  ) {}

  /** Undefined for a topic that this node does not know. */
  async report(requests: readonly ReportRequest[]): Promise<(TopicReport | undefined)[]> {
    const { topics } = this.broker;
    const status = this.broker.storageStatus();
    const pacer = new Pacer();
    const lagsByGroup = new Map<number, GroupLags>();
    const reports: (TopicReport | undefined)[] = [];
    for (const { topicId, indexes } of requests) {
      if (pacer.due) await pacer.rest();
      const topic = topics.findById(topicId);
      const partitions: PartitionReport[] = [];
      for (const index of indexes) {
        if (pacer.due) await pacer.rest();
        const partition = topic && topics.partition(topic, index);
        if (partition?.role !== "leader" || partition.topic.deleted) continue;
        const { hasTransactions } = partition;
        partitions.push({
          index,
          extent: extentOf(partition),
          hasTransactions,
          lags: this.lagsOf(partition, lagsByGroup),
        });
      }
      reports.push(
        topic && { partitions, health: await this.health.of(topic, status), ...this.trafficOf(topic) },
      );
    }
    return reports;
  }

  private lagsOf(
    { id, replicaState: group }: Partition,
    known: Map<number, GroupLags>,
  ): PartitionReport["lags"] {
    if (holdersOf(group).length === 1) return undefined;
    const { cluster } = this.broker;
    const followers =
      known.get(group.id) ??
      cluster
        .lagsOf(group.id)
        .filter(({ connected }) => connected)
        .map(({ nodeId }): GroupLags[number] => [nodeId, cluster.partitionLagsOf(group.id, nodeId)]);
    known.set(group.id, followers);
    return new Map(followers.map(([nodeId, lags]) => [nodeId, lags.get(id) ?? 0]));
  }

  private trafficOf(topic: Topic): Pick<TopicReport, "rates" | "sparkline" | "hint"> {
    const series = this.metrics.histories.find(topic)?.series;
    const sparkline = series?.points("5m", SPARKLINE_SECONDS).map(({ messagesIn }) => messagesIn) ?? [];
    return {
      rates: this.metrics.rates.ratesOf(topic.id),
      sparkline: sparkline.some((rate) => rate > 0) ? sparkline : [],
      hint:
        series && topic.storage.engine === "kv" ? busyKvHint(series.points("5m", HINT_WINDOW_SECONDS)) : null,
    };
  }
}
