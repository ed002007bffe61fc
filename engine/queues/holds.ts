import { BrokerError, hasCode } from "../common/errors";
import type { Hold, Holder, Partition, Topic } from "../topics/types";
import type { QueueContext } from "./context";
import type { Definition } from "./definitions";
import type { HomeOperations } from "./home/operations";
import { holdingFrom, mayReuseOffsets } from "./state/reuse";

/** Keeps what queues have yet to settle. It goes by their committed state, which a crash falls back to. */
export class QueueHolder implements Holder {
  constructor(
    private readonly context: QueueContext,
    private readonly operations: HomeOperations,
  ) {}

  mayHold(topic: Topic): boolean {
    const { definitions } = this.context;
    if (topic.namespace === "internal") return false;
    return !definitions.table.isCurrent || definitions.onTopic(topic.id).length > 0;
  }

  refersTo(topic: Topic): boolean {
    const { definitions, kinds } = this.context;
    const queues = definitions.onTopic(topic.id);
    return !definitions.table.isCurrent || queues.some(({ kind }) => !kinds.get(kind)?.isIncidental);
  }

  async holdsOf(partition: Partition): Promise<Hold[]> {
    const { definitions } = this.context;
    if (!this.mayHold(partition.topic)) return [];
    if (!definitions.table.isCurrent)
      throw new BrokerError("LEADER_NOT_READY", "The queues are not known yet");
    const queues = definitions.onTopic(partition.topic.id);
    return (await Promise.all(queues.map((queue) => this.holdsBy(queue, partition)))).flat();
  }

  /** An idle queue has not looked whether its offsets still mean the same messages. */
  private async ownHoldOf(queue: Definition, partition: Partition): Promise<Omit<Hold, "holder">> {
    const { epoch, ...hold } = await this.operations.hold(queue, partition.index);
    if (epoch === undefined || epoch >= partition.replicaState.leaderEpoch || !mayReuseOffsets(partition))
      return hold;
    return holdingFrom(await this.context.logs.epochEnd.call(partition, epoch), hold);
  }

  private async holdsBy(queue: Definition, partition: Partition): Promise<Hold[]> {
    const kind = this.context.kinds.get(queue.kind);
    if (!kind) throw new BrokerError("LEADER_NOT_READY", "The queue's protocol has not started yet");
    try {
      // In this order: what the queue has settled by now, its kind has taken over.
      const own = { ...(await this.ownHoldOf(queue, partition)), holder: kind.labelOf(queue) };
      const further = await kind.holdOf?.(queue, partition);
      return further ? [own, further] : [own];
    } catch (error) {
      if (hasCode(error, "QUEUE_NOT_FOUND")) return [];
      throw error;
    }
  }
}
