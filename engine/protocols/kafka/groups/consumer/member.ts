import type { ClientFacts, MemberIdentity } from "../membership";
import {
  type ByTopic,
  byTopic,
  filter,
  isSubset,
  NO_PARTITIONS,
  type PartitionKey,
  type PartitionSet,
  setOf,
} from "./partition-sets";
import { NO_SUBSCRIPTION, type Subscriptions } from "./subscriptions";

export const JOIN_EPOCH = 0;
export const LEAVE_EPOCH = -1;
/** Of a static member that has stopped, and whose place is kept until its session ends. */
export const AWAY_EPOCH = -2;

export interface Profile extends ClientFacts {
  readonly rackId: string | null;
  readonly rebalanceTimeoutMs: number;
  readonly assignor: string | null;
}

export interface StoredConsumerMember extends Profile {
  readonly instanceId: string | null;
  readonly topicNames: readonly string[];
  readonly topicPattern: string;
  readonly epochs: readonly [current: number, previous: number, keptSince: number];
  readonly target: ByTopic;
  readonly assigned: ByTopic;
  readonly revoking: ByTopic;
}

/** One member's way from what it has to its target. No partition is ever with two members. */
export class ConsumerMember implements MemberIdentity {
  subscription = NO_SUBSCRIPTION;
  epoch = JOIN_EPOCH;
  /** Where it still is if the answer that raised its epoch was lost. */
  previousEpoch = JOIN_EPOCH;
  /** It has lost no partition since this epoch, so a commit from then on cannot undo another member's. */
  keptSince = JOIN_EPOCH;
  target = NO_PARTITIONS;
  assigned = NO_PARTITIONS;
  /** Told to give up, and not yet confirmed. */
  revoking = NO_PARTITIONS;
  expiresAt = 0;
  revokeBy = Number.POSITIVE_INFINITY;

  constructor(
    readonly memberId: string,
    readonly instanceId: string | null,
    public profile: Profile,
    /** Shared by the group: every partition that some member is assigned or is revoking. */
    private readonly taken: Set<PartitionKey>,
  ) {}

  static restore(
    memberId: string,
    stored: StoredConsumerMember,
    taken: Set<PartitionKey>,
    subscriptions: Subscriptions,
  ): ConsumerMember {
    const { instanceId, topicNames, topicPattern, epochs, target, assigned, revoking, ...profile } = stored;
    const member = new ConsumerMember(memberId, instanceId, profile, taken);
    member.subscription = subscriptions.of(topicNames, topicPattern);
    [member.epoch, member.previousEpoch, member.keptSince] = epochs;
    member.target = setOf(target);
    member.assigned = setOf(assigned);
    member.revoking = setOf(revoking);
    for (const key of [...member.assigned, ...member.revoking]) taken.add(key);
    return member;
  }

  stored(): StoredConsumerMember {
    return {
      ...this.profile,
      instanceId: this.instanceId,
      topicNames: this.subscription.names,
      topicPattern: this.subscription.pattern,
      epochs: [this.epoch, this.previousEpoch, this.keptSince],
      target: byTopic(this.target),
      assigned: byTopic(this.assigned),
      revoking: byTopic(this.revoking),
    };
  }

  isSettledAt(groupEpoch: number): boolean {
    return this.epoch === groupEpoch && this.assigned.size === this.target.size;
  }

  /**
   * Takes one step: first it gives up what it must, at its old epoch, and only then does it move to the group's
   * epoch and take what others have let go. `owned` is what it reports. Returns whether anything changed.
   */
  reconcile(groupEpoch: number, owned: PartitionSet | null, now: number): boolean {
    if (this.isSettledAt(groupEpoch)) return false;
    const { assigned, target, revoking, epoch } = this;
    if (revoking.size > 0) {
      if (!owned || [...revoking].some((key) => owned.has(key))) return false;
      this.finishRevoking();
      this.keptSince = epoch + 1;
    }
    if (!isSubset(assigned, target)) {
      this.revoking = filter(assigned, (key) => !target.has(key));
      this.assigned = filter(assigned, (key) => target.has(key));
      this.revokeBy = now + this.profile.rebalanceTimeoutMs;
      return true;
    }
    const gained = filter(target, (key) => !this.taken.has(key));
    for (const key of gained) this.taken.add(key);
    if (gained.size > 0) this.assigned = new Set([...assigned, ...gained]);
    if (epoch === groupEpoch) return gained.size > 0;
    if (epoch === JOIN_EPOCH) this.keptSince = groupEpoch;
    this.previousEpoch = epoch;
    this.epoch = groupEpoch;
    return true;
  }

  /** For a member that is known to have stopped consuming. Its target stays reserved for it. */
  releaseAll(): void {
    this.finishRevoking();
    for (const key of this.assigned) this.taken.delete(key);
    this.assigned = NO_PARTITIONS;
  }

  private finishRevoking(): void {
    for (const key of this.revoking) this.taken.delete(key);
    this.revoking = NO_PARTITIONS;
    this.revokeBy = Number.POSITIVE_INFINITY;
  }
}
