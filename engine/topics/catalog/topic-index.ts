import { isDeepStrictEqual } from "node:util";
import type { EngineName } from "../../storage/types";
import type { Namespace, Topic, TopicQuery } from "../types";
import { Captures } from "./captures";
import { NameOrder } from "./name-order";
import type { TopicRow } from "./topic-row";

/** Finds topics by name, and keeps count of those that clients can see. */
export class TopicIndex {
  readonly countByEngine: Record<EngineName, number> = { memory: 0, kv: 0, segment: 0 };
  partitionCount = 0;
  segmentPartitionCount = 0;
  /** In every namespace. */
  readonly totals = { topics: 0, partitions: 0 };
  routingVersion = 0;
  readonly order: NameOrder;
  readonly captures = new Captures();
  readonly lakeTopics = new Set<TopicRow>();
  private readonly visible = new Map<string, TopicRow>();
  /** A namespace is here while it has topics. */
  private readonly unseen = new Map<Namespace, Map<string, TopicRow>>();

  constructor(topics: Iterable<TopicRow>) {
    for (const topic of topics) this.enter(topic);
    this.order = new NameOrder([...this.visible.values()]);
  }

  get size(): number {
    return this.visible.size;
  }

  find(name: string, namespace: Namespace): TopicRow | undefined {
    return namespace === "default" ? this.visible.get(name) : this.unseen.get(namespace)?.get(name);
  }

  add(topic: TopicRow): void {
    this.enter(topic);
    if (topic.namespace === "default") this.order.add(topic);
    if (topic.settings.mqttFilters.length > 0) this.routingVersion++;
  }

  delete(topic: TopicRow): void {
    const { name, namespace } = topic;
    const names = this.namesIn(namespace);
    names.delete(name);
    if (namespace === "default") this.order.delete(topic);
    else if (names.size === 0) this.unseen.delete(namespace);
    this.count(topic, -1);
    this.captures.delete(topic);
    this.routingVersion++;
  }

  redefine(topic: TopicRow, definition: TopicRow["definition"]): void {
    if (!isDeepStrictEqual(topic.settings.mqttFilters, definition.settings.mqttFilters))
      this.routingVersion++;
    this.count(topic, -1);
    this.captures.delete(topic);
    topic.definition = definition;
    this.count(topic, 1);
    this.captures.add(topic);
  }

  async list(query: TopicQuery): Promise<{ items: Topic[]; total: number; more: boolean }> {
    const { search = "", engine, where, after = "", limit } = query;
    const counts = query.total === undefined && (search !== "" || where !== undefined);
    const knownTotal = engine ? this.countByEngine[engine] : this.size;
    if (knownTotal === 0) return { items: [], total: 0, more: false };
    const filtersEngine = knownTotal < this.size;
    const { items, total } = await this.order.find({
      search,
      where: filtersEngine ? (topic) => topic.storage.engine === engine && (!where || where(topic)) : where,
      nextFrom: query.nextFrom,
      after,
      limit: limit + 1,
      counts,
    });
    return {
      items: items.slice(0, limit),
      total: counts ? total : (query.total ?? knownTotal),
      more: items.length > limit,
    };
  }

  private enter(topic: TopicRow): void {
    this.namesIn(topic.namespace).set(topic.name, topic);
    this.count(topic, 1);
    this.captures.add(topic);
  }

  private namesIn(namespace: Namespace): Map<string, TopicRow> {
    if (namespace === "default") return this.visible;
    const names = this.unseen.get(namespace) ?? new Map();
    this.unseen.set(namespace, names);
    return names;
  }

  private count(topic: TopicRow, sign: 1 | -1): void {
    const { namespace, storage, partitionCount, settings } = topic;
    if (settings.lake) this.lakeTopics[sign > 0 ? "add" : "delete"](topic);
    this.totals.topics += sign;
    this.totals.partitions += sign * partitionCount;
    if (storage.engine === "segment") this.segmentPartitionCount += sign * partitionCount;
    if (namespace !== "default") return;
    this.countByEngine[storage.engine] += sign;
    this.partitionCount += sign * partitionCount;
  }
}
