import { NO_LEADER } from "../../../cluster/group-state";
import type { InternalTable } from "../../../topics/internal-table";
import type { Hold, Holder, Topic } from "../../../topics/types";
import type { GroupShard } from "./group-shard";

/** A group's offset keeps no message, but it keeps its topic from vanishing. Each node answers for its own shards. */
export class OffsetHolder implements Holder {
  /** Kept for one run of questions, which come by the hundred. */
  private topicIds: Set<number> | undefined;

  constructor(
    private readonly table: InternalTable<GroupShard>,
    private readonly nodeId: number,
  ) {}

  mayHold(): boolean {
    return false;
  }

  async holdsOf(): Promise<Hold[]> {
    return [];
  }

  refersTo(topic: Topic): boolean {
    const isUnknown = this.table.shards.some(
      ({ leader, state }) => !state && (leader === this.nodeId || leader === NO_LEADER),
    );
    this.topicIds ??= this.collect();
    return isUnknown || this.topicIds.has(topic.id);
  }

  private collect(): Set<number> {
    const topicIds = new Set<number>();
    for (const { groups } of this.table.states()) {
      for (const { offsets } of groups.values()) for (const id of offsets.byTopic.keys()) topicIds.add(id);
    }
    queueMicrotask(() => {
      this.topicIds = undefined;
    });
    return topicIds;
  }
}
