import { Pacer } from "../../common/pacer";
import { keyOf, type PartitionKey } from "../../protocols/kafka/groups/consumer/partition-sets";
import type { GroupCoordinator } from "../../protocols/kafka/groups/coordinator";
import type { Group } from "../../protocols/kafka/groups/group";
import type { Topics } from "../../topics/types";
import { LagHistory } from "./lag-history";
import { lagOf, type PartitionProbes } from "./partition-probes";

interface Watch {
  /** Of the last sample. */
  time: number;
  lag: number;
  offsetSum: number;
  partitionCount: number;
  /** Absent until something has moved, so a group that nobody uses costs no history. */
  history?: LagHistory;
}

/** Samples the lag of the groups that this node coordinates. What it knows of one goes with the group. */
export class LagSampler {
  private readonly watches = new WeakMap<Group, Watch>();

  constructor(
    private readonly coordinator: GroupCoordinator,
    private readonly topics: Topics,
    private readonly probes: PartitionProbes,
  ) {}

  historyOf(group: Group): LagHistory | undefined {
    return this.watches.get(group)?.history;
  }

  /** For a group that somebody looks at. */
  keepHistoryOf(group: Group): LagHistory | undefined {
    const watch = this.watches.get(group);
    return watch && begin(watch);
  }

  /** What a reset skips was not consumed. */
  noteJump(group: Group): void {
    const watch = this.watches.get(group);
    if (watch) watch.partitionCount = 0;
  }

  async sample(time: number): Promise<void> {
    const groups = this.coordinator.table.states().flatMap((shard) => [...shard.groups.values()]);
    const pacer = new Pacer();
    const keys = new Set<PartitionKey>();
    for (const group of groups) {
      this.eachOffset(group, (key) => keys.add(key));
      if (pacer.due) await pacer.rest();
    }
    const ranges = await this.probes.rangesOf(keys);
    for (const group of groups) {
      const now: Watch = { time, lag: 0, offsetSum: 0, partitionCount: 0 };
      this.eachOffset(group, (key, offset) => {
        const range = ranges.get(key);
        now.lag += range ? lagOf(offset, range) : Number.NaN;
        now.offsetSum += offset;
        now.partitionCount++;
      });
      // A sample that lacked a partition would look like progress.
      if (now.partitionCount > 0 && !Number.isNaN(now.lag)) this.note(group, now);
      if (pacer.due) await pacer.rest();
    }
  }

  private note(group: Group, now: Watch): void {
    const watch = this.watches.get(group);
    if (!watch) return void this.watches.set(group, now);
    if (watch.history || group.hasMembers || now.lag !== watch.lag || now.offsetSum !== watch.offsetSum) {
      const isComparable = now.partitionCount === watch.partitionCount;
      begin(watch).add(now.time, now.lag, isComparable ? Math.max(0, now.offsetSum - watch.offsetSum) : 0);
    }
    Object.assign(watch, now);
  }

  private eachOffset(group: Group, visit: (key: PartitionKey, offset: number) => void): void {
    for (const [topicId, partitions] of group.offsets.byTopic) {
      if (!this.topics.findById(topicId)) continue;
      for (const [index, { offset }] of partitions) if (offset >= 0) visit(keyOf(topicId, index), offset);
    }
  }
}

function begin(watch: Watch): LagHistory {
  if (!watch.history) {
    watch.history = new LagHistory();
    watch.history.add(watch.time, watch.lag, 0);
  }
  return watch.history;
}
