import type { Change } from "../../../topics/internal-table";
import { ERROR, Refusal } from "../errors";
import { ClassicGroup } from "./classic/classic-group";
import type { StoredClassicMember } from "./classic/member";
import type { StoredClassicGroup } from "./classic/rebalancer";
import { ConsumerGroup, type StoredConsumerGroup } from "./consumer/consumer-group";
import type { StoredConsumerMember } from "./consumer/member";
import type { TopicSource } from "./consumer/subscriptions";
import { GroupOffsets } from "./group-offsets";
import { GROUP_NOT_EMPTY, WRONG_PROTOCOL } from "./refusals";
import { encodeFields, groupKey, memberKey } from "./stored";

export const OFFSET_RETENTION_MS = 7 * 24 * 60 * 60 * 1000;
/** How long a group with neither members nor offsets stays in lists. */
const VACANT_RETENTION_MS = 10 * 60 * 1000;

const CLASSIC_MEMBERS = new Refusal(
  ERROR.GROUP_ID_NOT_FOUND,
  "The group has members on the classic protocol. It can change protocol once they have all stopped",
);

export type StoredGroup = { readonly emptySince: number } & (
  | ({ readonly type: "classic" } & StoredClassicGroup)
  | ({ readonly type: "consumer" } & StoredConsumerGroup)
);

/** A group id's members, on either protocol, and its offsets, which outlast both. */
export class Group {
  membership: ClassicGroup | ConsumerGroup = new ClassicGroup();
  readonly offsets: GroupOffsets;
  /** Epoch milliseconds. 0 while it has members, or if it never had any. */
  private emptySince = 0;
  private isStored = false;
  private readonly changes: Change[] = [];

  constructor(
    readonly id: string,
    private readonly topics: TopicSource,
  ) {
    this.offsets = new GroupOffsets(id, this.changes);
  }

  get hasMembers(): boolean {
    return this.membership.members.size > 0;
  }

  /** Nothing of it is stored or awaited, so it need not be kept. */
  get isBlank(): boolean {
    return !this.isStored && this.isVacant;
  }

  private get isVacant(): boolean {
    const { membership } = this;
    return (
      !this.hasMembers &&
      this.offsets.isEmpty &&
      !(membership.type === "classic" && membership.expectsMembers)
    );
  }

  restore(stored: StoredGroup, members: ReadonlyMap<string, unknown>, now: number): void {
    this.isStored = true;
    this.emptySince = stored.emptySince;
    if (stored.type === "classic") {
      this.membership = new ClassicGroup();
      this.membership.restore(stored, members as Map<string, StoredClassicMember>, now);
    } else {
      this.membership = new ConsumerGroup(this.topics, stored.generation);
      this.membership.restore(members as Map<string, StoredConsumerMember>, now);
    }
  }

  /** For a member that joins. A group with no members changes protocol, and its generations count on. */
  asClassic(): ClassicGroup {
    const { membership } = this;
    if (membership.type === "classic") return membership;
    if (this.hasMembers) throw WRONG_PROTOCOL;
    const { generation, protocolType } = membership;
    this.membership = Object.assign(new ClassicGroup(), { generation, protocolType });
    return this.membership;
  }

  asConsumer(): ConsumerGroup {
    const { membership } = this;
    if (membership.type === "consumer") return membership;
    if (this.hasMembers) throw CLASSIC_MEMBERS;
    this.membership = new ConsumerGroup(this.topics, membership.generation);
    return this.membership;
  }

  /** Leaves it blank. */
  delete(): void {
    if (this.hasMembers) throw GROUP_NOT_EMPTY;
    this.offsets.clear();
    this.membership = new ClassicGroup();
    if (this.isStored) this.changes.push([groupKey(this.id), null]);
    this.isStored = false;
  }

  /** Drops the offsets of deleted topics, and those that no member has needed for the retention time. */
  expire(wallTime: number): void {
    const subscribed = this.membership.subscribedTopics();
    this.offsets.deleteWhere((topicId, { committedAt, expiresAt }) => {
      const topic = this.topics.findById(topicId);
      if (!topic) return true;
      if (!subscribed || subscribed.has(topic.name)) return false;
      return wallTime >= (expiresAt || Math.max(committedAt, this.emptySince) + OFFSET_RETENTION_MS);
    });
    if (this.isVacant && wallTime >= this.emptySince + VACANT_RETENTION_MS) this.delete();
  }

  /** All that has changed since the last call. */
  takeChanges(wallTime: number): Change[] {
    const { id, membership, changes } = this;
    if (membership.isUnsaved) {
      this.emptySince = this.hasMembers ? 0 : wallTime;
      const stored = { type: membership.type, emptySince: this.emptySince, ...membership.storedGroup() };
      changes.push([groupKey(id), encodeFields(stored)]);
      membership.isUnsaved = false;
      this.isStored = true;
    }
    for (const memberId of membership.unsavedMembers) {
      const stored = membership.storedMember(memberId);
      changes.push([memberKey(id, memberId), stored ? encodeFields(stored) : null]);
      membership.unsavedMembers.delete(memberId);
    }
    return changes.splice(0);
  }
}
