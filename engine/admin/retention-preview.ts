import { sumOf } from "../common/lists";
import type { Topic, TopicSettings } from "../topics/types";
import type { Broker } from "../types";
import { NodeMethod, SLOW_ANSWER_MS } from "./live-nodes";
import type { Loss } from "./types";

type Share = Loss & { partitionCount: number; heldBy: string[] };

/** What retention would remove, added up over a topic's leaders. */
export class RetentionPreview {
  private readonly shares: NodeMethod<{ topicId: number; settings: TopicSettings }, Share>;

  constructor(private readonly broker: Broker) {
    this.shares = new NodeMethod(
      broker,
      "topics.previewRetention",
      async ({ topicId, settings }) => {
        const topic = broker.topics.findById(topicId);
        if (!topic) return { messages: 0, bytes: 0, partitionCount: 0, heldBy: [] };
        const partitionCount = broker.topics
          .partitionsOf(topic)
          .filter(({ role }) => role === "leader").length;
        return { ...(await broker.topics.previewRetention(topic, settings)), partitionCount };
      },
      SLOW_ANSWER_MS,
    );
  }

  /** `uncounted` is the number of partitions whose leader did not answer. */
  async of(
    topic: Topic,
    settings: TopicSettings,
  ): Promise<{ removes: Loss; uncounted: number; heldBy: string[] }> {
    const partitions = this.broker.topics.partitionsOf(topic);
    const leaders = new Set(partitions.map(({ replicaState }) => replicaState.leader));
    const answers = await this.shares.askEach(
      Array.from(leaders, (nodeId) => [nodeId, { topicId: topic.id, settings }]),
    );
    const sum = (field: Exclude<keyof Share, "heldBy">): number =>
      sumOf([...answers.values()], (share) => share[field]);
    return {
      removes: { messages: sum("messages"), bytes: sum("bytes") },
      uncounted: topic.partitionCount - sum("partitionCount"),
      heldBy: [...new Set([...answers.values()].flatMap((share) => share.heldBy))],
    };
  }
}
