/** The topics that one user sees, counted. Each open console asks every second, so a slow count is kept a while. */
import { Pacer } from "../../common/pacer";
import type { EngineName } from "../../storage/types";
import type { Partition, Topic } from "../../topics/types";
import type { Broker } from "../../types";
import { MAX_NAMED } from "../words";
import type { Sight } from "./sight";

const MIN_KEPT_TOPICS = 5_000;
/** For each topic looked at, which keeps counting to a few percent of the engine's time. */
const KEPT_MS_PER_TOPIC = 0.03;

export interface Inventory {
  topics: number;
  readonly topicsByEngine: Record<EngineName, number>;
  partitions: number;
  /** By the id of a replica group: how many of the partitions it holds, and the first few. */
  readonly groups: Map<number, { count: number; readonly first: Partition[] }>;
}

export class Inventories {
  private readonly kept = new Map<string, { version: number; inventory: Promise<Inventory> }>();

  constructor(private readonly broker: Broker) {}

  /** Undefined for one who sees every topic. */
  async of(sight: Sight): Promise<Inventory | undefined> {
    if (sight.isTotal) return undefined;
    const { version } = this.broker.access;
    const user = sight.identity?.user?.name;
    const earlier = user === undefined ? undefined : this.kept.get(user);
    if (earlier?.version === version) return earlier.inventory;
    const counting = this.count(sight);
    if (user === undefined) return counting.then(({ inventory }) => inventory);
    const entry = { version, inventory: counting.then(({ inventory }) => inventory) };
    const forget = (): unknown => this.kept.get(user) === entry && this.kept.delete(user);
    this.kept.set(user, entry);
    counting.then(
      ({ seen }) =>
        seen < MIN_KEPT_TOPICS ? forget() : setTimeout(forget, seen * KEPT_MS_PER_TOPIC).unref(),
      forget,
    );
    return entry.inventory;
  }

  private async count(sight: Sight): Promise<{ inventory: Inventory; seen: number }> {
    const { topics } = this.broker;
    const found: Topic[] = [];
    let seen = 0;
    const where = (topic: Topic): boolean => {
      seen++;
      if (sight.hasTopic(topic)) found.push(topic);
      return false;
    };
    await topics.list({ ...sight.topicQuery, where, limit: 0 });

    const topicsByEngine = { memory: 0, kv: 0, segment: 0 };
    const inventory: Inventory = { topics: found.length, topicsByEngine, partitions: 0, groups: new Map() };
    const pacer = new Pacer();
    for (const topic of found) {
      topicsByEngine[topic.storage.engine]++;
      inventory.partitions += topic.partitionCount;
      for (let index = 0; index < topic.partitionCount && !topic.deleted; index++) {
        const partition = topics.partition(topic, index) as Partition;
        const { id } = partition.replicaState;
        const group = inventory.groups.get(id) ?? { count: 0, first: [] };
        if (group.count++ < MAX_NAMED) group.first.push(partition);
        inventory.groups.set(id, group);
        if (pacer.due) await pacer.rest();
      }
    }
    return { inventory, seen };
  }
}
