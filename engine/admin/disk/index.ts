import { groupBy } from "../../common/groups";
import { sumOf } from "../../common/lists";
import type { Metrics } from "../../metrics/metrics";
import type { MetricsRange } from "../../metrics/ranges";
import { sumHistories } from "../../metrics/sums";
import { isAmqpQueue } from "../../protocols/amqp/queues/directory";
import type { Broker } from "../../types";
import { Sight } from "../gate/sight";
import type { Served } from "../gate/types";
import { NodeMethod } from "../live-nodes";
import { bytesOf, LargestTopics, type TopicShare } from "./largest-topics";
import type { SpaceWatch } from "./space";
import type { DiskAdmin, DiskPoint, TopicDisk } from "./types";

type Share = TopicShare & { bytesInPerSecond: number };

const sumPoints = (parts: DiskPoint[]): DiskPoint => ({
  time: Math.max(...parts.map(({ time }) => time)),
  freeBytes: sumOf(parts, (part) => part.freeBytes),
  kvBytes: sumOf(parts, (part) => part.kvBytes),
  segmentBytes: sumOf(parts, (part) => part.segmentBytes),
});

export function createDiskAdmin(broker: Broker, metrics: Metrics, space: SpaceWatch): Served<DiskAdmin> {
  const largest = new LargestTopics(broker);
  const histories = new NodeMethod(broker, "disk.history", (range: MetricsRange) => space.points(range));
  const usages = new NodeMethod(broker, "disk.usage", async (_: undefined) => {
    const { time, shares = [] } = (await largest.latest()) ?? {};
    const withRate = (share: TopicShare): Share => ({
      ...share,
      bytesInPerSecond: metrics.rates.ratesOf(share.topicId).bytesIn,
    });
    return { disk: space.now(), countedAt: time, shares: shares.map(withRate) };
  });

  function rowOf(topicId: number, shares: Share[], sight: Sight): TopicDisk | [] {
    const topic = broker.topics.findById(topicId);
    if (!topic) return [];
    const owner = topic.origin === "queue" ? broker.queues.onTopic(topic).find(isAmqpQueue) : undefined;
    if (!(owner ? sight.has("topic", owner.data.name, owner.data.vhost) : sight.hasTopic(topic))) return [];
    const { retentionMs, retentionBytes, cleanupPolicy } = topic.settings;
    return {
      name: owner?.data.name ?? topic.name,
      queue: owner ? { id: owner.id, name: owner.data.name, vhost: owner.data.vhost } : null,
      kvBytes: sumOf(shares, (share) => share.kvBytes),
      segmentBytes: sumOf(shares, (share) => share.segmentBytes),
      bytesInPerSecond: sumOf(shares, (share) => share.bytesInPerSecond),
      retentionMs,
      retentionBytes,
      cleanupPolicy,
    };
  }

  return {
    async diskUsage({ limit }, identity) {
      const sight = new Sight(identity);
      const answers = [...(await usages.askAll(undefined)).values()];
      const byTopic = groupBy(
        answers.flatMap(({ shares }) => shares),
        ({ topicId }) => topicId,
      );
      const topics = [...byTopic].flatMap(([topicId, shares]) => rowOf(topicId, shares, sight));
      return {
        nodes: answers.map(({ disk }) => disk),
        topics: topics.sort((a, b) => bytesOf(b) - bytesOf(a)).slice(0, limit),
        countedAt: Math.min(...answers.map(({ countedAt }) => countedAt ?? 0)) || null,
      };
    },

    diskHistory: async ({ range, node }) =>
      sumHistories(range, await histories.askOneOrAll(node, range), sumPoints),
  };
}
