/** Keeps the coordinator's groups true to the topics: it makes, changes, splits off and deletes them. */
import { setTimeout as sleep } from "node:timers/promises";
import type { GroupWrite, SharedCoordinator } from "../../cluster/coordinator";
import { isIntact } from "../../cluster/elections";
import { CATALOG_GROUP, SHARED_GROUP_COUNT, sharedGroupId } from "../../cluster/group-ids";
import { changeGroup, type GroupState, newGroup } from "../../cluster/group-state";
import { placeNewGroup } from "../../cluster/placement";
import { BrokerError } from "../../common/errors";
import { beganShared } from "../catalog/definition";
import type { TopicRow } from "../catalog/topic-row";
import { LocalPartition } from "../local-partition";
import type { PartitionHost } from "../partition-host";

const POLL_MS = 5;
const MAX_POLLS = 200;

export type GroupNeed = Pick<GroupState, "id" | "wanted" | "minIsr" | "partition">;

const ownGroupOf = ({ settings, id: topicId }: TopicRow, id: number, index: number): GroupNeed => ({
  id,
  wanted: settings.replicas,
  minIsr: settings.minInSyncReplicas || undefined,
  partition: { topicId, index },
});

export const sharedGroupsFor = (wanted: number): GroupNeed[] =>
  Array.from({ length: SHARED_GROUP_COUNT }, (_, slot) => ({ id: sharedGroupId(slot, 0, wanted), wanted }));

/** The groups of a topic's partitions from `firstIndex` on, if these hold nothing that another group has. */
export function* groupsNeededBy(topic: TopicRow, firstIndex: number): Generator<GroupNeed | number> {
  const { runs, ownGroups, groupReplicas } = topic.definition;
  let index = 0;
  for (const [idStep, count, engine] of runs) {
    const isShared = beganShared(topic.definition, engine) && !ownGroups;
    if (isShared) yield groupReplicas;
    for (let step = Math.max(0, firstIndex - index); step < count && !isShared; step++) {
      yield ownGroupOf(topic, topic.id + idStep + step, index + step);
    }
    index += count;
  }
}

export class TopicGroups {
  /** Ids of topics whose groups may be stored before the catalog has them. */
  private readonly making = new Set<number>();
  private readonly sharedReady = new Map<number, Promise<void>>();
  /** Topics with partitions that this node has not yet seen ready in the group that they need. */
  private readonly unsettled = new Set<TopicRow>();
  private readonly splitting = new Set<number>();

  constructor(
    private readonly host: PartitionHost,
    private readonly coordinator: SharedCoordinator,
  ) {
    for (const topic of host.catalog.state.topics.values())
      if (topic.definition.ownGroups) this.unsettled.add(topic);
  }

  /** On the catalog's leader. A topic's groups exist before any node can see it. */
  async whileMaking(row: TopicRow, log: () => Promise<void>): Promise<void> {
    const known = this.host.catalog.state.topics.get(row.id);
    this.making.add(row.id);
    try {
      const needs = [...groupsNeededBy(row, known?.partitionCount ?? 0)];
      await Promise.all(
        needs.map((need) => (typeof need === "number" ? this.ensureShared(need) : this.make(need))),
      );
      await log();
      // `sweep` makes up for a failure.
      if (known)
        await Promise.allSettled(LocalPartition.allOf(this.host, known).map(({ id }) => this.align(id)));
    } finally {
      this.making.delete(row.id);
    }
  }

  /** On the catalog's leader, with all of the catalog applied. */
  async sweep(): Promise<void> {
    const settled = [...this.coordinator.groups()].filter(
      ({ partition }) => !this.making.has(partition?.topicId ?? 0),
    );
    await Promise.allSettled(settled.flatMap(({ id }) => this.align(id) ?? []));
  }

  onTopicPut(topic: TopicRow): void {
    this.unsettled.add(topic);
  }

  /** Gives the sealed partitions that this node leads their own groups. Returns whether all here are ready. */
  settle(): boolean {
    let isReady = true;
    for (const topic of this.unsettled) {
      const partitions = topic.deleted ? [] : LocalPartition.allOf(this.host, topic);
      const sealed = partitions.filter(({ isSealed }) => isSealed);
      for (const partition of sealed) void this.split(partition);
      if (sealed.length > 0 || partitions.some((partition) => this.isStarting(partition))) isReady = false;
      else this.unsettled.delete(topic);
    }
    return isReady;
  }

  /** So that the first request to a new topic is not turned away. It gives up after a second. */
  async whenUsable(): Promise<void> {
    for (let polls = 0; polls < MAX_POLLS && !this.settle(); polls++) await sleep(POLL_MS);
    for (const topic of this.unsettled) if (!topic.definition.ownGroups) this.unsettled.delete(topic);
  }

  private isStarting({ groupId, role }: LocalPartition): boolean {
    const state = this.coordinator.stateOf(groupId);
    return (
      !state || (state.leader === this.coordinator.nodeId && role !== "leader" && state.events.length === 1)
    );
  }

  private ensureShared(wanted: number): Promise<void> {
    let ready = this.sharedReady.get(wanted);
    if (!ready) {
      ready = Promise.all(sharedGroupsFor(wanted).map((need) => this.make(need))).then(() => {});
      ready.catch(() => this.sharedReady.delete(wanted));
      this.sharedReady.set(wanted, ready);
    }
    return ready;
  }

  private async make(need: GroupNeed): Promise<void> {
    const { coordinator } = this;
    const { nodes } = coordinator;
    if (coordinator.hasGroup(need.id)) return;
    // A node that is still copying the catalog would not know the topic.
    const catalog = this.host.groups.stateOf(CATALOG_GROUP);
    const replicas = placeNewGroup(need.id, need.wanted, nodes);
    const event = { time: Date.now(), cause: "The group was made" };
    const state = newGroup(
      { ...need, replicas, leaderEpoch: 0 },
      (node) => (isIntact(catalog, nodes, node) ? catalog.incarnations[node] : undefined),
      event,
    );
    if (state.isr.length === 0)
      throw new BrokerError("NOT_ENOUGH_REPLICAS", "No node that could hold the topic is up");
    await coordinator.writeGroup({ id: need.id, version: 0, state });
  }

  /** Guarded, since a deposed leader's catalog lacks the topics that its successor made. */
  private align(id: number): Promise<boolean> | undefined {
    const { coordinator } = this;
    const state = coordinator.stateOf(id);
    const catalog = coordinator.stateOf(CATALOG_GROUP);
    if (!state?.partition || id === CATALOG_GROUP || catalog?.leader !== coordinator.nodeId) return undefined;
    const { topicId, index } = state.partition;
    const write: Omit<GroupWrite, "state"> = { id, version: state.version, guard: catalog };
    const topic = this.host.catalog.state.topics.get(topicId);
    if (!topic || LocalPartition.at(this.host, topic, index)?.id !== id) {
      return coordinator.writeGroup({ ...write, state: undefined });
    }
    const { wanted, minIsr } = ownGroupOf(topic, id, index);
    if (wanted === state.wanted && minIsr === state.minIsr) return undefined;
    return coordinator.writeGroup({ ...write, state: changeGroup(state, { wanted, minIsr }) });
  }

  /**
   * The partition takes no changes, so once the shared group has committed all so far, each of its safe replicas
   * holds all of it. The new group starts as a copy of the shared one's state, if that has not moved on.
   */
  private async split(partition: LocalPartition): Promise<void> {
    const { id, index, topic } = partition;
    const leader = this.host.groups.leaderOf(partition.groupId);
    if (!leader || this.splitting.has(id)) return;
    this.splitting.add(id);
    try {
      await leader.whenCommitted(this.host.catalog.lastWrite);
      const shared = leader.isr.state;
      const change = { leaderEpoch: shared.leaderEpoch + 1, handTo: undefined, recovery: undefined };
      const event = {
        kind: "created",
        time: Date.now(),
        cause: "The partition left its shared group",
      } as const;
      const state = changeGroup({ ...shared, ...ownGroupOf(topic, id, index), events: [] }, change, event);
      await this.coordinator.writeGroup({ id, version: 0, state, guard: shared });
    } catch {
      // The partition stays sealed, and whoever leads then tries again.
    } finally {
      this.splitting.delete(id);
    }
  }
}
