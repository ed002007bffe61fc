/** The requests of the classic protocol. One member assigns, in bytes that the broker only passes on. */
import { randomUUID } from "node:crypto";
import { ERROR, Refusal } from "../../errors";
import type { RequestOf, ResponseOf } from "../../wire/apis";
import type { Caller, MemberIdentity, MemberSummary } from "../membership";
import {
  FENCED_INSTANCE,
  GROUP_FULL,
  GROUP_TOO_LARGE,
  MAX_GROUP_BYTES,
  MAX_MEMBERS,
  REBALANCING,
  UNKNOWN_MEMBER,
  WRONG_GENERATION,
  WRONG_PROTOCOL,
} from "../refusals";
import { CONSUMER_PROTOCOL_TYPE, readAssignment, readSubscription } from "./consumer-protocol";
import { ClassicMember, type JoinReply, NO_BYTES, type Profile, type SyncReply } from "./member";
import { Rebalancer } from "./rebalancer";

/** A client id can be as long as a whole Kafka string, which leaves no room for the rest of a member id. */
const MAX_ID_PREFIX_LENGTH = 1_000;

export interface Join extends MemberIdentity {
  readonly protocolType: string;
  readonly profile: Profile;
  /** From version 4 on, a client is first told its id, so that its retries do not pile up as members. */
  readonly asksForId: boolean;
  /** From version 9 on, a leader can be told that the assignments stand. */
  readonly canSkipAssignment: boolean;
}

export class ClassicGroup extends Rebalancer {
  readonly type = "classic";

  get assignor(): string | null {
    return this.protocolName;
  }

  get expectsMembers(): boolean {
    return this.promisedIds.size > 0;
  }

  /** Throws a Refusal, or calls `reply` once, now or when the rebalance has gathered everyone. */
  join(join: Join, reply: JoinReply, now: number): void {
    const { memberId, instanceId, protocolType, profile } = join;
    const isNew = memberId === "" || (instanceId === null && this.promisedIds.has(memberId));
    const known = isNew ? this.roster.findInstance(instanceId) : this.roster.require(join);
    const isOtherType = protocolType === "" || (this.members.size > 0 && protocolType !== this.protocolType);
    if (isOtherType || !this.roster.sharesOneOf(profile.protocols, known)) throw WRONG_PROTOCOL;
    if (!this.roster.hasRoomFor(profile, known)) throw GROUP_TOO_LARGE;

    if (!known) this.admit(join, reply, now);
    else if (isNew) this.replace(known, join, reply, now);
    else this.rejoin(known, profile, reply, now);
  }

  /** Throws a Refusal, or calls `reply` once, now or when the leader has assigned. */
  sync(request: Omit<RequestOf<"SyncGroup">, "groupId">, reply: SyncReply, now: number): void {
    const member = this.requireCurrent(request);
    const { protocolType, protocolName } = this;
    if ((request.protocolType ?? protocolType) !== protocolType) throw WRONG_PROTOCOL;
    if ((request.protocolName ?? protocolName) !== protocolName) throw WRONG_PROTOCOL;
    if (this.state === "PreparingRebalance") throw REBALANCING;
    if (request.assignments.reduce((sum, { assignment }) => sum + assignment.length, 0) > MAX_GROUP_BYTES)
      throw GROUP_TOO_LARGE;
    member.owesSync = false;
    member.awaitingSync?.(REBALANCING);
    member.awaitingSync = reply;
    if (this.state === "Stable") this.answerSync(member, now);
    else if (member.memberId === this.leaderId) this.assign(request.assignments, now);
  }

  heartbeat(caller: Caller, now: number): void {
    this.keepAlive(this.requireCurrent(caller), now);
    if (this.state === "PreparingRebalance") throw REBALANCING;
  }

  /** Returns an error code for each. An admin removes a static member by its instance id alone. */
  leave(leavers: readonly MemberIdentity[], now: number): number[] {
    const gone = new Set<ClassicMember>();
    const codes = leavers.map((leaver) => {
      if (this.promisedIds.delete(leaver.memberId)) return ERROR.NONE;
      try {
        const named = leaver.memberId === "" ? this.roster.findInstance(leaver.instanceId) : undefined;
        gone.add(named ?? this.roster.require(leaver));
        return ERROR.NONE;
      } catch (error) {
        if (error instanceof Refusal) return error.errorCode;
        throw error;
      }
    });
    if (gone.size > 0) this.expel([...gone], now);
    return codes;
  }

  checkCommit(caller: Caller, isTransactional: boolean, now: number): void {
    if (caller.generation < 0 && this.state === "Empty") return;
    if (caller.generation < 0 && caller.memberId === "" && caller.instanceId === null) {
      // Older transactional producers do not say which member they commit for.
      if (isTransactional) return;
      throw UNKNOWN_MEMBER;
    }
    const member = this.requireCurrent(caller);
    if (isTransactional) return;
    if (this.state === "CompletingRebalance") throw REBALANCING;
    this.keepAlive(member, now);
  }

  subscribedTopics(): ReadonlySet<string> | undefined {
    const topics = new Set<string>();
    for (const member of this.members.values()) {
      const names = this.subscriptionOf(member);
      if (!names) return undefined;
      for (const name of names) topics.add(name);
    }
    return topics;
  }

  summaries(): MemberSummary[] {
    const isReadable = this.protocolType === CONSUMER_PROTOCOL_TYPE;
    return this.roster.all().map(({ memberId, instanceId, profile, assignment }) => ({
      memberId,
      instanceId,
      clientId: profile.clientId,
      clientHost: profile.clientHost,
      assignment: (isReadable && readAssignment(assignment)) || [],
    }));
  }

  private requireCurrent(caller: Caller): ClassicMember {
    const member = this.roster.require(caller);
    if (caller.generation !== this.generation) throw WRONG_GENERATION;
    return member;
  }

  private admit(join: Join, reply: JoinReply, now: number): void {
    const { instanceId, profile } = join;
    this.promisedIds.delete(join.memberId);
    if (this.members.size + this.promisedIds.size >= MAX_MEMBERS) throw GROUP_FULL;
    const memberId = join.memberId || newMemberId(join);
    this.noteNewcomer(now);
    if (join.memberId === "" && instanceId === null && join.asksForId) {
      this.promisedIds.set(memberId, this.deadline(now + profile.sessionTimeoutMs));
      reply({ errorCode: ERROR.MEMBER_ID_REQUIRED, memberId });
      return;
    }
    const member = new ClassicMember(memberId, instanceId, profile);
    this.protocolType = join.protocolType;
    this.roster.add(member);
    this.awaitRebalance(member, reply, now);
  }

  /** A follower that asks again for the same has only missed its answer. A stable leader wants to assign anew. */
  private rejoin(member: ClassicMember, profile: Profile, reply: JoinReply, now: number): void {
    const isSettled =
      this.state === "CompletingRebalance" || (this.state === "Stable" && member.memberId !== this.leaderId);
    if (isSettled && member.offersExactly(profile.protocols)) {
      this.keepAlive(member, now);
      reply(this.joinAnswerFor(member));
      return;
    }
    this.roster.update(member, profile);
    this.awaitRebalance(member, reply, now);
  }

  /** A static member has restarted. It gets its assignment back, unless it now wants something else. */
  private replace(old: ClassicMember, join: Join, reply: JoinReply, now: number): void {
    const member = new ClassicMember(newMemberId(join), old.instanceId, join.profile);
    const formerLeader = this.leaderId;
    member.assignment = old.assignment;
    this.remove(old, FENCED_INSTANCE);
    this.roster.add(member);
    this.unsavedMembers.add(member.memberId);
    if (formerLeader === old.memberId) this.leaderId = member.memberId;
    const wantsTheSame = `${this.subscriptionOf(old)?.sort()}` === `${this.subscriptionOf(member)?.sort()}`;
    if (this.state !== "Stable" || !wantsTheSame || this.roster.electProtocol() !== this.protocolName) {
      this.awaitRebalance(member, reply, now);
      return;
    }
    this.keepAlive(member, now);
    const answer = this.joinAnswerFor(member);
    // An older leader would assign again, so it is not told that it leads.
    if (join.canSkipAssignment) reply({ ...answer, skipAssignment: member.memberId === this.leaderId });
    else reply({ ...answer, leader: formerLeader, members: [] });
  }

  private awaitRebalance(member: ClassicMember, reply: JoinReply, now: number): void {
    member.refuseWaiting(REBALANCING);
    member.awaitingJoin = reply;
    this.rebalance(now);
  }

  private assign(assignments: RequestOf<"SyncGroup">["assignments"], now: number): void {
    const byMember = new Map(assignments.map(({ memberId, assignment }) => [memberId, assignment]));
    this.state = "Stable";
    this.isUnsaved = true;
    for (const member of this.members.values()) {
      member.assignment = byMember.get(member.memberId) ?? NO_BYTES;
      this.unsavedMembers.add(member.memberId);
      this.answerSync(member, now);
    }
  }

  private answerSync(member: ClassicMember, now: number): void {
    if (!member.awaitingSync) return;
    const { protocolType, protocolName } = this;
    const answer: ResponseOf<"SyncGroup"> = { protocolType, protocolName, assignment: member.assignment };
    member.awaitingSync(answer);
    member.awaitingSync = undefined;
    this.keepAlive(member, now);
  }

  private subscriptionOf({ profile }: ClassicMember): string[] | undefined {
    if (this.protocolType !== CONSUMER_PROTOCOL_TYPE) return undefined;
    return readSubscription(profile.protocols[0]?.metadata ?? NO_BYTES);
  }
}

const newMemberId = ({ instanceId, profile }: Join): string =>
  `${[...(instanceId ?? profile.clientId)].slice(0, MAX_ID_PREFIX_LENGTH).join("")}-${randomUUID()}`;
