import type { EngineName } from "../../storage/types";
import type { Namespace, Topic, TopicQuery } from "../types";
import { NameOrder } from "./name-order";
import type { TopicRow } from "./topic-row";

/** Finds topics by name, and keeps count of those that clients can see. */
export class TopicIndex {
  readonly countByEngine: Record<EngineName, number> = { memory: 0, kv: 0, segment: 0 };
  partitionCount = 0;
  segmentPartitionCount = 0;
  readonly order: NameOrder;
  private readonly byName: Record<Namespace, Map<string, TopicRow>> = {
    default: new Map(),
    internal: new Map(),
  };

  constructor(topics: Iterable<TopicRow>) {
    for (const topic of topics) {
      this.byName[topic.namespace].set(topic.name, topic);
      this.count(topic, 1);
    }
    this.order = new NameOrder([...this.byName.default.values()]);
  }

  get size(): number {
    return this.byName.default.size;
  }

  find(name: string, namespace: Namespace): TopicRow | undefined {
    return this.byName[namespace].get(name);
  }

  add(topic: TopicRow): void {
    this.byName[topic.namespace].set(topic.name, topic);
    if (topic.namespace === "default") this.order.add(topic);
    this.count(topic, 1);
  }

  delete(topic: TopicRow): void {
    this.byName[topic.namespace].delete(topic.name);
    if (topic.namespace === "default") this.order.delete(topic);
    this.count(topic, -1);
  }

  redefine(topic: TopicRow, definition: TopicRow["definition"]): void {
    this.count(topic, -1);
    topic.definition = definition;
    this.count(topic, 1);
  }

  async list(query: TopicQuery): Promise<{ items: Topic[]; total: number; more: boolean }> {
    const { search = "", engine, where, after = "", limit } = query;
    const counts = search !== "" || where !== undefined;
    const knownTotal = engine ? this.countByEngine[engine] : this.size;
    if (knownTotal === 0) return { items: [], total: 0, more: false };
    const filtersEngine = knownTotal < this.size;
    const { items, total } = await this.order.find({
      search,
      where: filtersEngine ? (topic) => topic.storage.engine === engine && (!where || where(topic)) : where,
      after,
      limit: limit + 1,
      counts,
    });
    return { items: items.slice(0, limit), total: counts ? total : knownTotal, more: items.length > limit };
  }

  private count({ namespace, storage, partitionCount }: TopicRow, sign: 1 | -1): void {
    if (namespace !== "default") return;
    this.countByEngine[storage.engine] += sign;
    this.partitionCount += sign * partitionCount;
    if (storage.engine === "segment") this.segmentPartitionCount += sign * partitionCount;
  }
}
