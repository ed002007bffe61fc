/**
 * A group of `group.protocol=consumer`. The broker assigns: each change of members, subscriptions or topics
 * gives a new epoch and new targets at once, and every member moves to its own at its own pace.
 */
import { ERROR, Refusal } from "../../errors";
import { CONSUMER_PROTOCOL_TYPE } from "../classic/consumer-protocol";
import {
  type Caller,
  type MemberIdentity,
  type MemberSummary,
  Membership,
  type MembershipState,
} from "../membership";
import {
  FENCED_INSTANCE,
  GROUP_FULL,
  GROUP_TOO_LARGE,
  MAX_GROUP_BYTES,
  MAX_MEMBERS,
  UNKNOWN_MEMBER,
} from "../refusals";
import { ASSIGNORS, type Assignor, DEFAULT_ASSIGNOR } from "./assignors";
import type { Heartbeat, HeartbeatAnswer } from "./heartbeat";
import { AWAY_EPOCH, ConsumerMember, JOIN_EPOCH, LEAVE_EPOCH, type StoredConsumerMember } from "./member";
import { byTopic, isSame, isSubset, type PartitionKey, type PartitionSet } from "./partition-sets";
import { Subscriptions, sizeOfNames, type TopicSource } from "./subscriptions";

export const SESSION_TIMEOUT_MS = 45_000;
/** Members learn of a change only by asking, so they ask more often while one is likely. */
const CALM_INTERVAL_MS = 3_000;
const BUSY_INTERVAL_MS = 500;
const WAITING_INTERVAL_MS = 200;
const BUSY_FOR_MS = 10_000;
const TOPIC_REFRESH_MS = 500;

const FENCED_EPOCH = new Refusal(ERROR.FENCED_MEMBER_EPOCH, "The member's epoch is not the one it was given");
const STALE_EPOCH = new Refusal(ERROR.STALE_MEMBER_EPOCH, "The member has moved on to another epoch");
const INSTANCE_IN_USE = new Refusal(
  ERROR.UNRELEASED_INSTANCE_ID,
  "A member that has not left has this instance id",
);

export interface StoredConsumerGroup {
  readonly generation: number;
}

export class ConsumerGroup extends Membership {
  readonly type = "consumer";
  readonly protocolType = CONSUMER_PROTOCOL_TYPE;
  readonly members = new Map<string, ConsumerMember>();
  private readonly byInstance = new Map<string, ConsumerMember>();
  private readonly taken = new Set<PartitionKey>();
  private readonly subscriptions: Subscriptions;
  private refreshAt = 0;
  private busyUntil = 0;

  constructor(
    private readonly topics: TopicSource,
    /** The group's epoch. */
    public generation = 0,
  ) {
    super();
    this.subscriptions = new Subscriptions(topics);
  }

  get state(): MembershipState {
    if (this.members.size === 0) return "Empty";
    const isMoving = (member: ConsumerMember): boolean =>
      member.epoch !== AWAY_EPOCH && !member.isSettledAt(this.generation);
    return [...this.members.values()].some(isMoving) ? "Reconciling" : "Stable";
  }

  /** The one that most members ask for. */
  get assignor(): string {
    const asked = [...this.members.values()].map(({ profile }) => profile.assignor);
    const votes = (name: string): number => asked.filter((each) => each === name).length;
    return [...ASSIGNORS.keys()].reduce(
      (best, name) => (votes(name) > votes(best) ? name : best),
      DEFAULT_ASSIGNOR,
    );
  }

  restore(members: ReadonlyMap<string, StoredConsumerMember>, now: number): void {
    for (const [memberId, stored] of members) {
      const member = ConsumerMember.restore(memberId, stored, this.taken, this.subscriptions);
      this.add(member);
      member.expiresAt = this.deadline(now + SESSION_TIMEOUT_MS);
      if (member.revoking.size > 0) member.revokeBy = this.deadline(now + stored.rebalanceTimeoutMs);
    }
    // Topics may have changed while the group had no coordinator.
    this.retarget(false, now);
  }

  heartbeat(beat: Heartbeat, now: number): HeartbeatAnswer {
    const { memberEpoch, owned } = beat;
    if (memberEpoch < JOIN_EPOCH) return this.depart(beat, now);
    if (!this.hasRoomFor(beat)) throw GROUP_TOO_LARGE;
    const { member, isNew } = memberEpoch === JOIN_EPOCH ? this.join(beat) : this.resume(beat);
    const hasChanged = this.update(member, beat) || isNew;
    if (this.refreshTopics(now) || hasChanged) this.retarget(hasChanged, now);

    const { assigned } = member;
    if (member.reconcile(this.generation, owned, now)) this.unsavedMembers.add(member.memberId);
    member.expiresAt = this.deadline(now + SESSION_TIMEOUT_MS);
    this.deadline(member.revokeBy);
    // A client sends every field after a failure, in which it may have missed an answer.
    const mayNotKnow = memberEpoch !== member.epoch || (owned !== null && beat.rebalanceTimeoutMs >= 0);
    const pace = now < this.busyUntil ? BUSY_INTERVAL_MS : CALM_INTERVAL_MS;
    return {
      memberEpoch: member.epoch,
      heartbeatIntervalMs: member.isSettledAt(this.generation) ? pace : WAITING_INTERVAL_MS,
      assignment: mayNotKnow || assigned !== member.assigned ? member.assigned : null,
    };
  }

  tick(now: number): void {
    this.dueAt = Number.POSITIVE_INFINITY;
    const { size } = this.members;
    for (const member of this.members.values()) {
      const endsAt = Math.min(member.expiresAt, member.revokeBy);
      if (endsAt <= now) this.remove(member);
      else this.deadline(endsAt);
    }
    if (this.members.size < size) this.retarget(true, now);
  }

  checkCommit({ memberId, instanceId, generation }: Caller, isTransactional: boolean): void {
    const isOutsider = generation < 0 && memberId === "" && instanceId === null;
    if ((generation < 0 && this.members.size === 0) || (isOutsider && isTransactional)) return;
    const member = this.members.get(memberId);
    if (!member) throw UNKNOWN_MEMBER;
    const { epoch, keptSince } = member;
    if (generation !== epoch && (generation > epoch || generation < keptSince)) throw STALE_EPOCH;
  }

  subscribedTopics(): ReadonlySet<string> {
    return this.subscriptions.topicNames();
  }

  summaries(): MemberSummary[] {
    return [...this.members.values()].map(({ memberId, instanceId, profile, assigned }) => ({
      memberId,
      instanceId,
      clientId: profile.clientId,
      clientHost: profile.clientHost,
      assignment: byTopic(assigned).flatMap(([topicId, partitions]) => {
        const topic = this.topics.findById(topicId)?.name;
        return topic === undefined ? [] : { topic, partitions };
      }),
    }));
  }

  storedGroup(): StoredConsumerGroup {
    return { generation: this.generation };
  }

  storedMember(memberId: string): StoredConsumerMember | undefined {
    return this.members.get(memberId)?.stored();
  }

  /** For an admin, who names a member by either of its ids. Returns an error code for each. */
  leave(leavers: readonly MemberIdentity[], now: number): number[] {
    const codes = leavers.map(({ memberId, instanceId }) => {
      const member = instanceId === null ? this.members.get(memberId) : this.byInstance.get(instanceId);
      if (!member) return ERROR.UNKNOWN_MEMBER_ID;
      if (memberId !== "" && memberId !== member.memberId) return ERROR.FENCED_INSTANCE_ID;
      this.remove(member);
      return ERROR.NONE;
    });
    if (codes.includes(ERROR.NONE)) this.retarget(true, now);
    return codes;
  }

  private hasRoomFor({ memberId, instanceId, topicNames }: Heartbeat): boolean {
    if (topicNames === null) return true;
    const replaced = instanceId === null ? this.members.get(memberId) : this.byInstance.get(instanceId);
    let sizeBytes = sizeOfNames(topicNames);
    for (const member of this.members.values())
      if (member !== replaced) sizeBytes += member.subscription.sizeBytes;
    return sizeBytes <= MAX_GROUP_BYTES;
  }

  /** A member that joins holds nothing. One that was here before, or whose instance was, finds its target again. */
  private join(beat: Heartbeat): { member: ConsumerMember; isNew: boolean } {
    const { memberId, instanceId, clientId, clientHost, rackId, rebalanceTimeoutMs, assignor } = beat;
    const namesake = this.members.get(memberId);
    const instance = instanceId === null ? undefined : this.byInstance.get(instanceId);
    if (instance && instance !== namesake && instance.epoch !== AWAY_EPOCH) throw INSTANCE_IN_USE;
    const former = instance ?? namesake;
    if (!former && this.members.size >= MAX_MEMBERS) throw GROUP_FULL;
    for (const each of new Set([instance, namesake])) if (each) this.remove(each);

    const profile = { clientId, clientHost, rackId, rebalanceTimeoutMs, assignor };
    const member = new ConsumerMember(memberId, instanceId, profile, this.taken);
    if (former) Object.assign(member, { target: former.target, subscription: former.subscription });
    this.add(member);
    return { member, isNew: !former || namesake !== undefined || former.profile.assignor !== assignor };
  }

  private resume(beat: Heartbeat): { member: ConsumerMember; isNew: boolean } {
    const { memberEpoch, owned } = beat;
    const member = this.require(beat);
    const missedAnswer =
      member.epoch > 0 && memberEpoch === member.previousEpoch && owned && isSubset(owned, member.assigned);
    if (memberEpoch !== member.epoch && !missedAnswer) throw FENCED_EPOCH;
    return { member, isNew: false };
  }

  private depart(beat: Heartbeat, now: number): HeartbeatAnswer {
    const member = this.require(beat);
    const staysAway = beat.memberEpoch === AWAY_EPOCH && member.instanceId !== null;
    if (staysAway) {
      member.releaseAll();
      member.epoch = AWAY_EPOCH;
      this.unsavedMembers.add(member.memberId);
    } else {
      this.remove(member);
      this.retarget(true, now);
    }
    return { memberEpoch: staysAway ? AWAY_EPOCH : LEAVE_EPOCH, heartbeatIntervalMs: 0, assignment: null };
  }

  private require({ memberId, instanceId }: MemberIdentity): ConsumerMember {
    const member = instanceId === null ? this.members.get(memberId) : this.byInstance.get(instanceId);
    if (!member) throw UNKNOWN_MEMBER;
    if (member.memberId !== memberId) throw FENCED_INSTANCE;
    return member;
  }

  /** Returns whether the member now wants something that bears on the assignment. */
  private update(member: ConsumerMember, beat: Heartbeat): boolean {
    const { profile, subscription } = member;
    const { topicNames, topicPattern } = beat;
    const isJoining = beat.memberEpoch === JOIN_EPOCH;
    if (topicNames !== null || topicPattern !== null) {
      const kept = isJoining ? { names: [], pattern: "" } : subscription;
      member.subscription = this.subscriptions.of(topicNames ?? kept.names, topicPattern ?? kept.pattern);
    }
    const rackId = beat.rackId ?? profile.rackId;
    const assignor = beat.assignor ?? profile.assignor;
    const rebalanceTimeoutMs =
      beat.rebalanceTimeoutMs < 0 ? profile.rebalanceTimeoutMs : beat.rebalanceTimeoutMs;
    const hasChanged = member.subscription !== subscription || assignor !== profile.assignor;
    if (hasChanged || rackId !== profile.rackId || rebalanceTimeoutMs !== profile.rebalanceTimeoutMs) {
      member.profile = { ...profile, rackId, assignor, rebalanceTimeoutMs };
      this.unsavedMembers.add(member.memberId);
    }
    return hasChanged;
  }

  private refreshTopics(now: number): boolean {
    if (now < this.refreshAt) return false;
    this.refreshAt = now + TOPIC_REFRESH_MS;
    return this.subscriptions.refresh();
  }

  /** A change of topics that moves no partition needs no new epoch. */
  private retarget(needsEpoch: boolean, now: number): void {
    const members = [...this.members.values()];
    this.subscriptions.keepOnly(members.map(({ subscription }) => subscription));
    this.subscriptions.refresh();
    const assign = ASSIGNORS.get(this.assignor) as Assignor;
    const targets = assign(
      members.map(({ subscription, target }) => ({ topics: subscription.topics, previous: target })),
    );
    const moved = members.filter((member, at) => {
      const { target } = member;
      member.target = targets[at] as PartitionSet;
      return !isSame(target, member.target);
    });
    if (moved.length === 0 && !needsEpoch) return;
    for (const { memberId } of moved) this.unsavedMembers.add(memberId);
    this.generation++;
    this.isUnsaved = true;
    this.busyUntil = now + BUSY_FOR_MS;
  }

  private add(member: ConsumerMember): void {
    this.members.set(member.memberId, member);
    if (member.instanceId !== null) this.byInstance.set(member.instanceId, member);
  }

  private remove(member: ConsumerMember): void {
    member.releaseAll();
    this.members.delete(member.memberId);
    if (member.instanceId !== null) this.byInstance.delete(member.instanceId);
    this.unsavedMembers.add(member.memberId);
  }
}
