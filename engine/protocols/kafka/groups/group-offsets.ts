import type { Marker } from "../../../records/marker";
import type { Change } from "../../../topics/internal-table";
import {
  type Committed,
  encodeCommitted,
  encodePending,
  offsetKey,
  type Pending,
  PROOF_KEY,
  pendingKey,
} from "./stored";

/**
 * One group's committed offsets. Every change is also pushed to `changes`, which the group writes as one.
 *
 * The offsets of an open transaction are pending beside them, until its marker makes them count or drops them.
 */
export class GroupOffsets {
  /** By topic id and partition. It may still hold a topic that has been deleted. */
  readonly byTopic = new Map<number, Map<number, Committed>>();
  /** By `<topic id>:<partition>` and producer id. Most groups never have any. */
  private pending: Map<string, Map<number, Pending>> | undefined;

  constructor(
    private readonly groupId: string,
    private readonly changes: Change[],
  ) {}

  /** An idle group with nothing here can be forgotten. */
  get isEmpty(): boolean {
    return this.byTopic.size === 0 && !this.pending?.size;
  }

  get(topicId: number, index: number): Committed | undefined {
    return this.byTopic.get(topicId)?.get(index);
  }

  restore(topicId: number, index: number, committed: Committed): void {
    const partitions = this.byTopic.get(topicId);
    if (partitions) partitions.set(index, committed);
    else this.byTopic.set(topicId, new Map([[index, committed]]));
  }

  /** It is newer than any pending offset of the partition, so those can never count. */
  set(topicId: number, index: number, committed: Committed): void {
    for (const pending of this.pending?.get(`${topicId}:${index}`)?.values() ?? []) this.drop(pending);
    this.store(topicId, index, committed);
  }

  hasPending(topicId: number, index: number): boolean {
    return this.pending?.has(`${topicId}:${index}`) ?? false;
  }

  restorePending(pending: Pending): void {
    const key = `${pending.topicId}:${pending.index}`;
    this.pending ??= new Map();
    this.pending.set(key, (this.pending.get(key) ?? new Map()).set(pending.producerId, pending));
  }

  setPending(pending: Pending): void {
    this.restorePending(pending);
    this.changes.push([pendingKey(this.groupId, pending), encodePending(pending)]);
  }

  /**
   * A marker that comes late or twice leaves the offsets of later transactions alone. It always writes: a
   * coordinator that was replaced lacks its successor's pending offsets, and only a write tells it so.
   */
  endTransaction({ producerId, number, commits }: Marker): void {
    const changesBefore = this.changes.length;
    for (const byProducer of this.pending?.values() ?? []) {
      const pending = byProducer.get(producerId);
      if (!pending || pending.number > number) continue;
      this.drop(pending);
      if (commits && pending.number === number) this.store(pending.topicId, pending.index, pending.committed);
    }
    if (this.changes.length === changesBefore) this.changes.push([PROOF_KEY, null]);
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
    for (const byProducer of this.pending?.values() ?? [])
      for (const pending of byProducer.values()) this.drop(pending);
  }

  private store(topicId: number, index: number, committed: Committed): void {
    this.restore(topicId, index, committed);
    this.changes.push([offsetKey(this.groupId, topicId, index), encodeCommitted(committed)]);
  }

  private drop(pending: Pending): void {
    const key = `${pending.topicId}:${pending.index}`;
    const byProducer = this.pending?.get(key);
    byProducer?.delete(pending.producerId);
    if (byProducer?.size === 0) this.pending?.delete(key);
    this.changes.push([pendingKey(this.groupId, pending), null]);
  }
}
