/** A group's figures, worked out on its coordinator. */

import { byText } from "../../common/lists";
import { keyOf, type PartitionKey } from "../../protocols/kafka/groups/consumer/partition-sets";
import type { Group } from "../../protocols/kafka/groups/group";
import type { Topic } from "../../topics/types";
import type { Broker } from "../../types";
import type { Sight } from "../gate/sight";
import type { LagHistories, Pace } from "../lag/histories";
import { MAX_AGES } from "../lag/laggards";
import { type LagSampler, lagKeyOfGroup } from "./lag-sampler";
import { lagOf, type PartitionProbes } from "./partition-probes";
import type { ConsumerGroupState, ConsumerGroupSummary, ConsumerGroupView, PartitionLag } from "./types";

const UNKNOWN_PACE: Pace = { producedPerSecond: null, consumedPerSecond: null, secondsToCatchUp: null };

type Rows = Map<PartitionKey, PartitionLag>;

export function stateOf({ membership: { state } }: Group): ConsumerGroupState {
  if (state === "Empty") return "empty";
  return state === "Stable" ? "stable" : "rebalancing";
}

function known(rows: readonly PartitionLag[], field: "lag" | "secondsBehind"): number[] {
  return rows.flatMap((row) => row[field] ?? []);
}

export class GroupViews {
  constructor(
    private readonly broker: Broker,
    private readonly probes: PartitionProbes,
    private readonly sampler: LagSampler,
    private readonly histories: LagHistories,
  ) {}

  async summariesOf(
    groups: readonly Group[],
    onlyTopic: string | undefined,
    sight: Sight,
  ): Promise<ConsumerGroupSummary[]> {
    const tables = groups.map((group) => this.rowsOf(group, onlyTopic, sight));
    await this.measure(tables, MAX_AGES);
    return groups.map((group, at) => this.summaryOf(group, [...(tables[at] as Rows).values()], sight));
  }

  async viewOf(group: Group, sight: Sight): Promise<ConsumerGroupView> {
    const { assignor, generation } = group.membership;
    const members = group.membership.summaries().map((member) => ({
      ...member,
      assignment: member.assignment.filter(({ topic }) => sight.has("topic", topic)),
    }));
    const rows = this.rowsOf(group, undefined, sight);
    for (const { memberId, assignment } of members) {
      for (const { topic: name, partitions } of assignment) {
        const topic = this.broker.topics.find(name);
        for (const index of partitions) {
          if (topic && index >= 0 && index < topic.partitionCount)
            rowIn(rows, topic, index).memberId = memberId;
        }
      }
    }
    this.sampler.keepHistoryOf(group);
    await this.measure([rows], Number.POSITIVE_INFINITY);
    const partitions = [...rows.values()].sort(
      (a, b) => byText(a.topic, b.topic) || a.partition - b.partition,
    );
    return { ...this.summaryOf(group, partitions, sight), assignor, generation, members, partitions };
  }

  private rowsOf({ offsets }: Group, onlyTopic: string | undefined, sight: Sight): Rows {
    const rows: Rows = new Map();
    for (const [topicId, partitions] of offsets.byTopic) {
      const topic = this.broker.topics.findById(topicId);
      if (!topic || topic.name !== (onlyTopic ?? topic.name) || !sight.hasTopic(topic)) continue;
      for (const [index, { offset, committedAt }] of partitions) {
        if (offset >= 0) Object.assign(rowIn(rows, topic, index), { offset, committedAt });
      }
    }
    return rows;
  }

  private async measure(tables: readonly Rows[], agesEach: number): Promise<void> {
    const ranges = await this.probes.rangesOf(tables.flatMap((rows) => [...rows.keys()]));
    const lagging = tables.flatMap((rows) => {
      const behind: { key: PartitionKey; row: PartitionLag; lag: number; offset: number }[] = [];
      for (const [key, row] of rows) {
        const range = ranges.get(key);
        if (range) Object.assign(row, { startOffset: range.startOffset, endOffset: range.endOffset });
        if (!range || row.offset === null) continue;
        row.lag = lagOf(row.offset, range);
        if (row.lag === 0) row.secondsBehind = 0;
        else behind.push({ key, row, lag: row.lag, offset: Math.max(row.offset, range.startOffset) });
      }
      return behind.sort((a, b) => b.lag - a.lag).slice(0, agesEach);
    });
    const ages = await this.probes.ages.ask(lagging.map(({ key, offset }) => [key, offset]));
    for (const [at, { row }] of lagging.entries()) {
      const ageMs = ages[at];
      row.secondsBehind = ageMs === undefined ? null : ageMs / 1000;
    }
  }

  private summaryOf(group: Group, rows: readonly PartitionLag[], sight: Sight): ConsumerGroupSummary {
    const { membership } = group;
    const [lags, ages] = [known(rows, "lag"), known(rows, "secondsBehind")];
    const lag = lags.length > 0 ? lags.reduce((sum, each) => sum + each) : null;
    const key = this.sampler.isSeenWhole(group, sight) ? lagKeyOfGroup(group) : undefined;
    const pace = key ? this.histories.paceOf(key) : UNKNOWN_PACE;
    return {
      id: group.id,
      state: stateOf(group),
      protocol: membership.type,
      protocolType: membership.protocolType,
      coordinator: this.broker.nodeId,
      memberCount: membership.members.size,
      topics: [...new Set([...rows.map(({ topic }) => topic), ...(membership.subscribedTopics() ?? [])])]
        .filter((topic) => sight.has("topic", topic))
        .sort(),
      lag,
      secondsBehind: ages.length > 0 ? ages.reduce((most, each) => Math.max(most, each)) : null,
      unavailablePartitions: rows.filter(({ endOffset }) => endOffset === null).length,
      ...pace,
      ...(lag === 0 && { secondsToCatchUp: 0 }),
      recentLag: key ? this.histories.recentLagOf(key) : [],
    };
  }
}

function rowIn(rows: Rows, topic: Topic, partition: number): PartitionLag {
  const key = keyOf(topic.id, partition);
  const row = rows.get(key) ?? {
    topic: topic.name,
    partition,
    offset: null,
    committedAt: null,
    startOffset: null,
    endOffset: null,
    lag: null,
    secondsBehind: null,
    memberId: null,
  };
  rows.set(key, row);
  return row;
}
