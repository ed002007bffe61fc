import { Pacer } from "../../common/pacer";
import { type Family, gauge } from "../../metrics/prometheus";
import { SKIPPED_OFFSETS } from "../../mirror/restore/lost-tail";
import { keyOf, type PartitionKey } from "../../protocols/kafka/groups/consumer/partition-sets";
import type { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import type { Group } from "../../protocols/kafka/groups/group";
import type { Topics } from "../../topics/types";
import type { Sight } from "../gate/sight";
import { lagKeyOf } from "../lag/histories";
import {
  type Laggard,
  LagRound,
  type LagTools,
  lagAlerts,
  MAX_AGES,
  MAX_LAGGARDS,
  nextWatch,
  type Position,
  type Watch,
} from "../lag/laggards";
import type { Alert } from "../types";
import { lagOf, type OffsetRange } from "./partition-probes";

type Ranges = ReadonlyMap<PartitionKey, OffsetRange | undefined>;

export const lagKeyOfGroup = ({ id }: Group): string => lagKeyOf("group", id);

/** Samples the lag of the groups that this node coordinates, for their histories, alerts and metrics. */
export class LagSampler {
  private readonly watches = new WeakMap<Group, { watch: Watch; partitionCount: number }>();
  /** As of the last sample. */
  private laggards: Laggard<Group>[] = [];
  private totals = { groups: 0, lag: 0 };

  constructor(
    private readonly coordinator: GroupCoordinator,
    private readonly topics: Topics,
    private readonly tools: LagTools,
  ) {}

  /** For a group that somebody looks at. */
  keepHistoryOf(group: Group): void {
    const last = this.watches.get(group);
    if (last) this.tools.histories.begin(lagKeyOfGroup(group), last.watch);
  }

  /** What a reset skips was not consumed. */
  noteJump(group: Group): void {
    const last = this.watches.get(group);
    if (last) last.partitionCount = 0;
  }

  /** Its samples are sums over all its topics. */
  isSeenWhole({ offsets }: Group, sight: Sight): boolean {
    if (sight.isTotal) return true;
    const topics = [...offsets.byTopic.keys()].flatMap((id) => this.topics.findById(id) ?? []);
    return topics.every((topic) => sight.hasTopic(topic));
  }

  alertsFor(sight: Sight): Alert[] {
    return lagAlerts("group", this.laggardsSeenBy(sight), this.tools, ({ id }) => ({
      name: id,
      link: { group: id },
    }));
  }

  familiesFor(sight: Sight): Family[] {
    const laggards = this.laggardsSeenBy(sight);
    const byGroup = (name: string, help: string, of: (laggard: Laggard<Group>) => number | null): Family =>
      gauge(
        `consumer_group_${name}`,
        `${help}, for the ${MAX_LAGGARDS} groups that are furthest behind`,
        laggards.flatMap((laggard) => {
          const value = of(laggard);
          return value === null ? [] : { labels: { group: laggard.subject.id }, value };
        }),
      );
    return [
      gauge("consumer_groups", "Consumer groups that this node coordinates", this.totals.groups),
      gauge(
        "consumer_groups_lag_messages",
        "Offsets that all those groups have yet to commit",
        this.totals.lag,
      ),
      byGroup("lag_messages", "Offsets yet to be committed", ({ watch }) => watch.lag),
      byGroup("lag_seconds", "Age of the oldest uncommitted message", ({ secondsBehind }) => secondsBehind),
      byGroup("members", "Members", ({ watch }) => watch.consumerCount),
    ];
  }

  async sample(time: number): Promise<void> {
    const groups = this.coordinator.table.states().flatMap((shard) => [...shard.groups.values()]);
    const pacer = new Pacer();
    const keys = new Set<PartitionKey>();
    for (const group of groups) {
      this.eachOffset(group, (key) => keys.add(key));
      if (pacer.due) await pacer.rest();
    }
    const { probes } = this.tools;
    const ranges = await probes.rangesOf(keys);
    const round = new LagRound<Group>();
    let lag = 0;
    for (const group of groups) {
      const watch = this.note(group, time, ranges);
      if (watch) round.add(group, lagKeyOfGroup(group), watch);
      lag += watch?.lag ?? 0;
      if (pacer.due) await pacer.rest();
    }
    this.laggards = await round.end(probes, (group) => this.mostLaggingOf(group, ranges));
    this.totals = { groups: groups.length, lag };
  }

  private laggardsSeenBy(sight: Sight): Laggard<Group>[] {
    return this.laggards.filter(
      ({ subject }) => !subject.isBlank && sight.has("group", subject.id) && this.isSeenWhole(subject, sight),
    );
  }

  private note(group: Group, time: number, ranges: Ranges): Watch | undefined {
    const now = { time, lag: 0, produced: 0, consumed: 0 };
    let partitionCount = 0;
    let usedAt = 0;
    this.eachOffset(group, (key, offset, committedAt) => {
      const range = ranges.get(key);
      now.lag += range ? lagOf(offset, range) : Number.NaN;
      now.produced += range?.endOffset ?? 0;
      now.consumed += offset;
      usedAt = Math.max(usedAt, committedAt);
      partitionCount++;
    });
    const last = this.watches.get(group);
    if (partitionCount === 0) return undefined;
    // A sample that lacked a partition would look like progress, so the one before stands.
    if (Number.isNaN(now.lag)) return last?.watch;
    const { produced, consumed } = now;
    const isComparable = last?.partitionCount === partitionCount;
    let before = last && (isComparable ? last.watch : { ...last.watch, produced, consumed });
    // Its offsets have passed a gap that a restore left, so only its lag tells how much it has read.
    if (before && consumed - before.consumed > SKIPPED_OFFSETS / 2)
      before = { ...before, consumed: consumed - (before.lag + produced - before.produced - now.lag) };
    this.tools.histories.note(lagKeyOfGroup(group), before, now, group.hasMembers);
    const watch = nextWatch(before, now, group.membership.members.size, usedAt);
    this.watches.set(group, { watch, partitionCount });
    return watch;
  }

  private mostLaggingOf(group: Group, ranges: Ranges): Position[] {
    const behind: { lag: number; position: Position }[] = [];
    this.eachOffset(group, (key, offset) => {
      const range = ranges.get(key);
      const lag = range ? lagOf(offset, range) : 0;
      if (range && lag > 0) behind.push({ lag, position: [key, Math.max(offset, range.startOffset)] });
    });
    return behind
      .sort((a, b) => b.lag - a.lag)
      .slice(0, MAX_AGES)
      .map(({ position }) => position);
  }

  private eachOffset(
    group: Group,
    visit: (key: PartitionKey, offset: number, committedAt: number) => void,
  ): void {
    for (const [topicId, partitions] of group.offsets.byTopic) {
      if (!this.topics.findById(topicId)) continue;
      for (const [index, { offset, committedAt }] of partitions)
        if (offset >= 0) visit(keyOf(topicId, index), offset, committedAt);
    }
  }
}
