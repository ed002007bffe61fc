/** The topics that take most of this node's disk. A count of very many takes a while, so nobody waits for it. */
import { setTimeout as sleep } from "node:timers/promises";
import { holdersOf } from "../../cluster/group-state";
import { Pacer } from "../../common/pacer";
import { QUEUE_KIND } from "../../protocols/amqp/queues/directory";
import type { Partition, Topic } from "../../topics/types";
import type { Broker } from "../../types";
import { Top } from "../top";
import type { DiskBytes } from "./types";

/** More than a list shows, since other nodes' shares and a user's rules change which those are. */
const MAX_LARGEST = 500;
const PAGE_TOPICS = 500;
const PATIENCE_MS = 50;
/** For each partition looked at, which keeps counting to a few percent of the engine's time. */
const KEPT_MS_PER_PARTITION = 0.03;

export interface TopicShare extends DiskBytes {
  readonly topicId: number;
}

export interface Count {
  readonly time: number;
  readonly shares: readonly TopicShare[];
}

export const bytesOf = ({ kvBytes, segmentBytes }: DiskBytes): number => kvBytes + segmentBytes;

export class LargestTopics {
  private last: Count | undefined;
  private counting: Promise<void> | undefined;
  private dueAt = 0;

  constructor(private readonly broker: Broker) {}

  /** A fresh count if that is quick, or else the last. Undefined until there is one. */
  async latest(): Promise<Count | undefined> {
    if (performance.now() >= this.dueAt) {
      this.counting ??= this.count().finally(() => {
        this.counting = undefined;
      });
      await Promise.race([this.counting, sleep(PATIENCE_MS)]);
    }
    return this.last;
  }

  private async count(): Promise<void> {
    const { topics, nodeId } = this.broker;
    const time = Date.now();
    const top = new Top<TopicShare>(MAX_LARGEST, (a, b) => bytesOf(b) - bytesOf(a));
    const pacer = new Pacer();
    let partitionCount = 0;
    for await (const page of this.pages()) {
      for (const topic of page) {
        const share = { topicId: topic.id, kvBytes: 0, segmentBytes: 0 };
        for (let index = 0; index < topic.partitionCount && !topic.deleted; index++, partitionCount++) {
          const partition = topics.partition(topic, index) as Partition;
          const spans = holdersOf(partition.replicaState).includes(nodeId) ? partition.spans : [];
          for (const { engine, log } of spans)
            if (engine !== "memory")
              share[`${engine}Bytes`] += Math.min(log.sizeBytes, log.diskBytes ?? Infinity);
          if (pacer.due) await pacer.rest();
        }
        if (bytesOf(share) > 0) top.add(share);
      }
    }
    this.last = { time, shares: top.items() };
    this.dueAt = performance.now() + partitionCount * KEPT_MS_PER_PARTITION;
  }

  /** With the topics of queues in other virtual hosts, which no list has. */
  private async *pages(): AsyncGenerator<Topic[]> {
    const { topics, queues } = this.broker;
    for (let after: string | undefined = ""; after !== undefined; ) {
      const { items, more }: { items: Topic[]; more: boolean } = await topics.list({
        after,
        limit: PAGE_TOPICS,
      });
      after = more ? items.at(-1)?.name : undefined;
      yield items;
    }
    yield [...queues.all(QUEUE_KIND)].flatMap(
      (queue) => (queue.namespace !== "default" && queues.topicOf(queue)) || [],
    );
  }
}
