import type { OffsetRange } from "../../storage/key-index/offset-range";
import type { Range } from "../../topics/gaps";
import { leaderNotReady } from "../../topics/routing/leader-method";
import type { Partition, Topic } from "../../topics/types";
import type { Broker } from "../../types";
import { NodeMethod } from "../live-nodes";
import { noSuchTopic } from "./require";

export interface Committed extends OffsetRange {
  readonly gaps: readonly Range[];
}

async function committedOf(partition: Partition | undefined): Promise<Committed | undefined> {
  if (partition?.role !== "leader" || partition.isCutOff) return undefined;
  const end = partition.lastStableOffset ?? (await partition.stableView()).endOffset;
  return partition.role === "leader"
    ? { start: Math.min(partition.startOffset, end), end, gaps: partition.gaps }
    : undefined;
}

/** Which offsets of a topic's partitions can be read now. It takes one call to each of their leaders. */
export class CommittedRanges {
  private readonly method: NodeMethod<{ topicId: number; indexes: number[] }, (Committed | undefined)[]>;

  constructor(broker: Broker) {
    const { topics } = broker;
    this.method = new NodeMethod(broker, "messages.committed", ({ topicId, indexes }) => {
      const topic = topics.findById(topicId);
      return Promise.all(indexes.map((index) => committedOf(topic && topics.partition(topic, index))));
    });
  }

  /** By partition number. Rejects with LEADER_NOT_READY unless every leader answers. */
  async of(topic: Topic, partitions: readonly Partition[]): Promise<Map<number, Committed>> {
    const requests = new Map<number, { topicId: number; indexes: number[] }>();
    for (const { index, replicaState } of partitions) {
      const request = requests.get(replicaState.leader) ?? { topicId: topic.id, indexes: [] };
      requests.set(replicaState.leader, request);
      request.indexes.push(index);
    }
    const ranges = new Map<number, Committed>();
    for (const [nodeId, answer] of await this.method.askEach(requests)) {
      requests.get(nodeId)?.indexes.forEach((index, at) => {
        if (answer[at]) ranges.set(index, answer[at]);
      });
    }
    if (topic.deleted) throw noSuchTopic(topic.name);
    const missing = partitions.find(({ index }) => !ranges.has(index));
    if (missing) throw leaderNotReady(missing);
    return ranges;
  }
}
