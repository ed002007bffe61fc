import type { Change } from "../../../topics/internal-table";
import { type Committed, encodeCommitted, offsetKey } from "./stored";

/**
 * One group's committed offsets. Every change is also pushed to `changes`, which the group writes as one.
 *
 * These are the offsets that count. Those of an open transaction belong beside them, by producer id and under
 * keys of their own, until its marker passes them to `set` or drops them.
 */
export class GroupOffsets {
  /** By topic id and partition. It may still hold a topic that has been deleted. */
  readonly byTopic = new Map<number, Map<number, Committed>>();

  constructor(
    private readonly groupId: string,
    private readonly changes: Change[],
  ) {}

  /** An idle group with nothing here can be forgotten. */
  get isEmpty(): boolean {
    return this.byTopic.size === 0;
  }

  get(topicId: number, index: number): Committed | undefined {
    return this.byTopic.get(topicId)?.get(index);
  }

  restore(topicId: number, index: number, committed: Committed): void {
    const partitions = this.byTopic.get(topicId);
    if (partitions) partitions.set(index, committed);
    else this.byTopic.set(topicId, new Map([[index, committed]]));
  }

  set(topicId: number, index: number, committed: Committed): void {
    this.restore(topicId, index, committed);
    this.changes.push([offsetKey(this.groupId, topicId, index), encodeCommitted(committed)]);
  }

  delete(topicId: number, index: number): void {
    const partitions = this.byTopic.get(topicId);
    if (!partitions?.delete(index)) return;
    if (partitions.size === 0) this.byTopic.delete(topicId);
    this.changes.push([offsetKey(this.groupId, topicId, index), null]);
  }

  deleteWhere(test: (topicId: number, committed: Committed) => boolean): void {
    for (const [topicId, partitions] of this.byTopic) {
      for (const [index, committed] of partitions) if (test(topicId, committed)) this.delete(topicId, index);
    }
  }

  /** The group is being deleted. */
  clear(): void {
    this.deleteWhere(() => true);
  }
}
