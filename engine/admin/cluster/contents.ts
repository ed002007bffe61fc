/** What replica groups hold. A shared one may hold thousands of partitions, so it is counted seldom. */

import { CATALOG_GROUP, FIRST_ID } from "../../cluster/group-ids";
import { type GroupState, minIsrOf } from "../../cluster/group-state";
import { addToGroup } from "../../common/groups";
import { Pacer } from "../../common/pacer";
import type { Partition, Topic, Topics } from "../../topics/types";
import type { Inventory } from "../gate/inventory";
import { Sight } from "../gate/sight";
import { MAX_NAMED, namesListed } from "../words";
import type { GroupContents } from "./types";

/** A group with fewer partitions is counted at each request. */
const MIN_REMEMBERED_PARTITIONS = 100;
const REMEMBERED_MS = 10_000;

export interface Tally {
  partitionCount: number;
  /** Of this node's copy, as is `offsets`: the sum of the end offsets. */
  bytes: number;
  offsets: number;
  /** The highest that a topic asks for; 0 if none does. */
  minInSyncReplicas: number;
  /** The first few with `memory` data. */
  readonly memoryTopics: Topic[];
}

export const isShared = (groupId: number): boolean => groupId < FIRST_ID && groupId !== CATALOG_GROUP;

const UNSEEN = "topics that you may not see";

function firstOf(partitions: Iterable<Partition>, count: number): Partition[] {
  const first: Partition[] = [];
  for (const partition of partitions) if (first.push(partition) === count) break;
  return first;
}

export class Contents {
  /** `inventory` is absent for one who sees every topic. */
  constructor(
    private readonly topics: Topics,
    private readonly sight = new Sight(undefined),
    private readonly inventory?: Inventory,
    private readonly remembered = new Map<number, { time: number; tally: Promise<Tally> }>(),
  ) {}

  /** The same, naming only what the caller may see. */
  seenBy(sight: Sight, inventory: Inventory | undefined): Contents {
    return new Contents(this.topics, sight, inventory, this.remembered);
  }

  get showsAll(): boolean {
    return !this.inventory;
  }

  /** Whether lists and alerts have it. */
  shows(groupId: number): boolean {
    return this.inventory
      ? groupId === CATALOG_GROUP || this.inventory.groups.has(groupId)
      : this.inUse(groupId);
  }

  quoted(topic: Topic): string {
    if (!this.sight.hasTopic(topic)) return UNSEEN;
    return `${topic.namespace === "default" ? "" : "the internal "}${JSON.stringify(topic.name)}`;
  }

  /** False for a shared group that holds nothing, which is of no concern to anyone. */
  inUse(groupId: number): boolean {
    return !isShared(groupId) || firstOf(this.topics.partitionsOfGroup(groupId), 1).length > 0;
  }

  async tally(groupId: number): Promise<Tally> {
    const earlier = this.remembered.get(groupId);
    if (earlier && performance.now() - earlier.time < REMEMBERED_MS) return earlier.tally;
    const tally = this.count(groupId);
    this.remembered.set(groupId, { time: performance.now(), tally });
    if ((await tally).partitionCount < MIN_REMEMBERED_PARTITIONS) this.remembered.delete(groupId);
    return tally;
  }

  /** Below it, some topic of the group refuses writes. */
  async minIsr(state: GroupState): Promise<number> {
    return Math.max(minIsrOf(state), (await this.tally(state.id)).minInSyncReplicas);
  }

  /** `shown` takes the place of the group's first partitions. */
  async describe(id: number, shown?: readonly Partition[]): Promise<GroupContents> {
    if (id === CATALOG_GROUP) return { id, kind: "catalog", partitionCount: 0, partitions: [] };
    return {
      id,
      kind: isShared(id) ? "shared" : "partition",
      partitionCount: isShared(id) ? await this.countSeenIn(id) : 1,
      partitions: (shown?.slice(0, MAX_NAMED) ?? firstOf(this.seenIn(id), MAX_NAMED)).map(
        ({ topic, index }) => ({
          topic: topic.name,
          partition: index,
          internal: topic.namespace !== "default",
        }),
      ),
    };
  }

  /** A few of the groups' topics, for a sentence. */
  named(groups: readonly GroupState[]): string {
    return (
      namesListed(this.names(groups)) ||
      (this.sight.identity ? UNSEEN : "a topic that is being made or deleted")
    );
  }

  /** A topic's partitions, by the id of their group. */
  async groupsOf(topic: Topic): Promise<Map<number, Partition[]>> {
    const groups = new Map<number, Partition[]>();
    const pacer = new Pacer();
    for (let index = 0; index < topic.partitionCount; index++) {
      if (pacer.due) await pacer.rest();
      const partition = topic.deleted ? undefined : this.topics.partition(topic, index);
      if (!partition) break;
      const { id } = partition.replicaState;
      addToGroup(groups, id, partition);
    }
    return groups;
  }

  private *names(groups: readonly GroupState[]): Iterable<string> {
    for (const { id } of groups) {
      if (id === CATALOG_GROUP) yield "the catalog";
      else for (const { topic } of this.seenIn(id)) yield this.quoted(topic);
    }
  }

  private *seenIn(groupId: number): Iterable<Partition> {
    const { inventory, topics, sight } = this;
    const partitions = inventory ? inventory.groups.get(groupId)?.first : topics.partitionsOfGroup(groupId);
    for (const partition of partitions ?? []) if (sight.hasTopic(partition.topic)) yield partition;
  }

  private async countSeenIn(groupId: number): Promise<number> {
    if (this.inventory) return this.inventory.groups.get(groupId)?.count ?? 0;
    return (await this.tally(groupId)).partitionCount;
  }

  private async count(groupId: number): Promise<Tally> {
    const tally: Tally = { partitionCount: 0, bytes: 0, offsets: 0, minInSyncReplicas: 0, memoryTopics: [] };
    const pacer = new Pacer();
    for (const partition of this.topics.partitionsOfGroup(groupId)) {
      const { topic } = partition;
      tally.partitionCount++;
      tally.bytes += partition.sizeBytes;
      tally.offsets += partition.endOffset;
      tally.minInSyncReplicas = Math.max(tally.minInSyncReplicas, topic.settings.minInSyncReplicas);
      if (topic.storage.engine === "memory" && tally.memoryTopics.length <= MAX_NAMED)
        tally.memoryTopics.push(topic);
      if (pacer.due) await pacer.rest();
    }
    return tally;
  }
}
