/** Topics as plain data, put together from one report by each live node. */

import { AUTO_REPLICAS, MAX_AUTO_REPLICAS, type ReplicaState } from "../cluster/group-state";
import { sumOf } from "../common/lists";
import { Pacer } from "../common/pacer";
import type { Metrics } from "../metrics/metrics";
import { sumRates, sumSparklines } from "../metrics/sums";
import type { Partition, Topic } from "../topics/types";
import type { Broker } from "../types";
import { largeKvHint } from "./advice";
import { healthOfGroup, replicaViewsOf, worstOf } from "./group-health";
import type { HealthCheck } from "./health";
import { liveNodesOf, NodeMethod } from "./live-nodes";
import { shownSettings } from "./planned-view";
import { holdViewsOf } from "./topic-holds";
import { type PartitionReport, type ReportRequest, type TopicReport, TopicReporter } from "./topic-reports";
import type { PartitionView, TopicHealth, TopicView } from "./types";

/** The nodes are asked about topics until their partitions come to this many. */
const ROUND_PARTITIONS = 10_000;

interface Subject {
  readonly topic: Topic;
  /** By partition number. */
  readonly groups: readonly ReplicaState[];
}

/** A span with no bytes is a gap, such as the memory that a restart lost. */
function messagesIn({ spans, highWatermark }: PartitionView): number {
  return sumOf(spans, ({ startOffset, endOffset, bytes }) =>
    bytes > 0 ? Math.max(0, Math.min(endOffset, highWatermark ?? 0) - startOffset) : 0,
  );
}

export class TopicViews {
  private readonly reports: NodeMethod<ReportRequest[], (TopicReport | undefined)[]>;

  constructor(
    private readonly broker: Broker,
    metrics: Metrics,
    health: HealthCheck,
  ) {
    const reporter = new TopicReporter(broker, metrics, health);
    this.reports = new NodeMethod(broker, "topics.report", (requests) => reporter.report(requests));
  }

  async of(topic: Topic): Promise<TopicView> {
    const view = (await this.ofAll([topic]))[0] as TopicView;
    return { ...view, holds: await holdViewsOf(this.broker.topics, topic, view.partitions) };
  }

  async ofAll(topics: readonly Topic[], brief = false): Promise<TopicView[]> {
    const pacer = new Pacer();
    const views: TopicView[] = [];
    let nodeIds = liveNodesOf(this.broker);
    while (views.length < topics.length) {
      const round = await this.subjectsOf(topics.slice(views.length), pacer);
      const answers = await this.reports.askEach(
        nodeIds.map((nodeId) => [nodeId, round.map((subject) => requestFor(nodeId, subject))]),
      );
      // A silent node is waited for once.
      nodeIds = [...answers.keys()];
      for (const [at, subject] of round.entries()) {
        const reports = [...answers.values()].flatMap((answer) => answer[at] ?? []);
        const view = await this.viewOf(subject, reports, pacer);
        views.push(brief ? { ...view, partitions: [] } : view);
      }
    }
    return views;
  }

  private async subjectsOf(topics: readonly Topic[], pacer: Pacer): Promise<Subject[]> {
    const subjects: Subject[] = [];
    let partitionCount = 0;
    for (const topic of topics) {
      const groups: ReplicaState[] = [];
      for (let index = 0; index < topic.partitionCount && !topic.deleted; index++) {
        groups.push((this.broker.topics.partition(topic, index) as Partition).replicaState);
        if (pacer.due) await pacer.rest();
      }
      subjects.push({ topic, groups });
      partitionCount += groups.length;
      if (partitionCount >= ROUND_PARTITIONS) break;
    }
    return subjects;
  }

  private async viewOf({ topic, groups }: Subject, reports: TopicReport[], pacer: Pacer): Promise<TopicView> {
    const led: PartitionReport[] = [];
    for (const report of reports) for (const partition of report.partitions) led[partition.index] = partition;
    let health = reports.map((report) => report.health).reduce<TopicHealth>(worstOf, "healthy");
    const partitions: PartitionView[] = [];
    for (const [index, group] of groups.entries()) {
      if (pacer.due) await pacer.rest();
      partitions.push(this.partitionView(index, group, led[index]));
      health = worstOf(health, led[index] ? healthOfGroup(this.broker.cluster, group) : "offline");
    }
    const autoReplicas = topic.settings.replicas === AUTO_REPLICAS;
    const fewestReplicas = Math.min(...groups.map(({ replicas }) => replicas.length), MAX_AUTO_REPLICAS);
    const view: Omit<TopicView, "hint"> = {
      name: topic.name,
      createdAt: topic.createdAt,
      storage: { ...topic.storage },
      origin: topic.origin ?? null,
      holds: null,
      heldBack: this.broker.topics.isHeldBack(topic),
      ...shownSettings(topic.settings),
      replicas: autoReplicas ? Math.max(1, fewestReplicas) : topic.settings.replicas,
      autoReplicas,
      partitionCount: topic.partitionCount,
      partitions,
      unavailablePartitions: sumOf(partitions, ({ available }) => Number(!available)),
      messages: sumOf(partitions, messagesIn),
      messagesEstimated:
        topic.origin === "queue" ||
        topic.settings.cleanupPolicy.includes("compact") ||
        led.some(({ hasTransactions }) => hasTransactions),
      bytes: sumOf(partitions, ({ bytes }) => bytes ?? 0),
      health,
      rates: sumRates(reports.map(({ rates }) => rates)),
      sparkline: sumSparklines(reports.map(({ sparkline }) => sparkline)),
    };
    return { ...view, hint: reports.find(({ hint }) => hint)?.hint ?? largeKvHint(view) };
  }

  private partitionView(id: number, group: ReplicaState, report: PartitionReport | undefined): PartitionView {
    return {
      id,
      ...(report?.extent ?? {
        available: false,
        startOffset: null,
        endOffset: null,
        highWatermark: null,
        bytes: null,
        spans: [],
      }),
      group: group.id,
      leader: group.leader,
      leaderEpoch: group.leaderEpoch,
      replicas: [...group.replicas],
      target: group.target ? [...group.target] : null,
      isr: [...group.isr],
      replicaStates: replicaViewsOf(this.broker.cluster, group, report?.lags),
    };
  }
}

function requestFor(nodeId: number, { topic, groups }: Subject): ReportRequest {
  const indexes: number[] = [];
  for (const [index, { leader }] of groups.entries()) if (leader === nodeId) indexes.push(index);
  return { topicId: topic.id, indexes };
}
