/**
 * The phases of a classic group, and the deadlines that drive them.
 *
 *   Empty, Stable --a member comes, goes or changes--> PreparingRebalance
 *   PreparingRebalance --all have joined, or time is up--> CompletingRebalance, in a new generation
 *   CompletingRebalance --the leader sends the assignments--> Stable
 *
 * Members are stored with their assignments, so a new coordinator goes on from Stable with no rebalance.
 */
import type { Refusal } from "../../errors";
import type { ResponseOf } from "../../wire/apis";
import { Membership, type MembershipState } from "../membership";
import { NOT_COORDINATOR, REBALANCING, UNKNOWN_MEMBER } from "../refusals";
import { ClassicMember, type StoredClassicMember } from "./member";
import { Roster } from "./roster";

/** Members that start together should share one rebalance, so a new group waits until none has come for this long. */
export const GATHER_MS = 500;
const NEVER = Number.POSITIVE_INFINITY;

export interface StoredClassicGroup {
  readonly generation: number;
  readonly protocolType: string;
  readonly protocolName: string | null;
  readonly leaderId: string;
  readonly isStable: boolean;
}

export abstract class Rebalancer extends Membership {
  state: Exclude<MembershipState, "Reconciling"> = "Empty";
  generation = 0;
  protocolType = "";
  protected protocolName: string | null = null;
  protected leaderId = "";
  protected readonly roster = new Roster();
  readonly members: ReadonlyMap<string, ClassicMember> = this.roster.byId;
  /** Ids that were given out and have not come back yet, with when they lapse. */
  protected readonly promisedIds = new Map<string, number>();
  /** When the phase stops waiting: for joins while preparing, and for syncs after that. */
  private phaseEndsAt = NEVER;
  private gathersUntil = 0;
  private isFirstRebalance = false;

  restore(group: StoredClassicGroup, members: ReadonlyMap<string, StoredClassicMember>, now: number): void {
    this.generation = group.generation;
    this.protocolType = group.protocolType;
    this.protocolName = group.protocolName;
    this.leaderId = group.leaderId;
    for (const [memberId, stored] of members) {
      const member = ClassicMember.restore(memberId, stored);
      this.roster.add(member);
      this.keepAlive(member, now);
    }
    if (members.size === 0) return;
    this.state = "Stable";
    if (!group.isStable) this.rebalance(now);
  }

  storedGroup(): StoredClassicGroup {
    const { generation, protocolType, protocolName, leaderId } = this;
    return { generation, protocolType, protocolName, leaderId, isStable: this.state === "Stable" };
  }

  storedMember(memberId: string): StoredClassicMember | undefined {
    return this.members.get(memberId)?.stored();
  }

  tick(now: number): void {
    this.dueAt = NEVER;
    for (const [memberId, lapsesAt] of this.promisedIds) {
      if (lapsesAt <= now) this.promisedIds.delete(memberId);
      else this.deadline(lapsesAt);
    }
    const isSyncOverdue = this.state !== "PreparingRebalance" && this.phaseEndsAt <= now;
    if (isSyncOverdue) this.phaseEndsAt = NEVER;
    const silent = this.roster.all().filter((member) => {
      if (member.awaitingJoin || member.awaitingSync) return false;
      if (member.expiresAt <= now || (isSyncOverdue && member.owesSync)) return true;
      this.deadline(member.expiresAt);
      return false;
    });
    if (silent.length > 0) this.expel(silent, now);
    else this.completeJoinIfDue(now);
    this.deadline(this.phaseEndsAt);
  }

  override close(): void {
    for (const member of this.members.values()) member.refuseWaiting(NOT_COORDINATOR);
  }

  protected keepAlive(member: ClassicMember, now: number): void {
    member.expiresAt = this.deadline(now + member.profile.sessionTimeoutMs);
  }

  protected noteNewcomer(now: number): void {
    this.gathersUntil = now + GATHER_MS;
  }

  protected rebalance(now: number): void {
    if (this.state !== "PreparingRebalance") {
      for (const member of this.members.values()) {
        if (!member.awaitingSync) continue;
        member.awaitingSync(REBALANCING);
        member.awaitingSync = undefined;
        this.keepAlive(member, now);
      }
      this.isFirstRebalance = this.state === "Empty";
      this.state = "PreparingRebalance";
      this.phaseEndsAt = this.deadline(now + this.roster.longestRebalanceMs());
    }
    this.completeJoinIfDue(now);
  }

  protected expel(members: readonly ClassicMember[], now: number): void {
    for (const member of members) this.remove(member, UNKNOWN_MEMBER);
    this.rebalance(now);
  }

  protected remove(member: ClassicMember, refusal: Refusal): void {
    member.refuseWaiting(refusal);
    this.roster.remove(member);
    this.unsavedMembers.add(member.memberId);
    this.isUnsaved = true;
  }

  protected joinAnswerFor({ memberId }: ClassicMember): ResponseOf<"JoinGroup"> {
    const { generation, protocolType, protocolName, leaderId: leader } = this;
    const members = (memberId === leader ? this.roster.all() : []).map((member) => ({
      memberId: member.memberId,
      instanceId: member.instanceId,
      metadata: member.metadataFor(protocolName),
    }));
    return { generation, protocolType, protocolName, leader, memberId, members };
  }

  private completeJoinIfDue(now: number): void {
    if (this.state !== "PreparingRebalance") return;
    const absent = this.roster.all().filter((member) => !member.awaitingJoin);
    if (now < this.phaseEndsAt && this.members.size > 0) {
      if (absent.length > 0) return;
      if (now < this.gathersUntil && (this.isFirstRebalance || this.promisedIds.size > 0)) {
        this.deadline(this.gathersUntil);
        return;
      }
    }
    // A static member keeps its place for as long as its session lasts.
    for (const member of absent) if (member.instanceId === null) this.remove(member, UNKNOWN_MEMBER);
    const joined = this.roster.all().filter((member) => member.awaitingJoin);
    const leader = joined.find(({ memberId }) => memberId === this.leaderId) ?? joined[0];
    this.phaseEndsAt =
      this.members.size > 0
        ? this.deadline(now + Math.max(GATHER_MS, this.roster.longestRebalanceMs()))
        : NEVER;
    if (leader || this.members.size === 0) this.beginGeneration(leader, now);
  }

  private beginGeneration(leader: ClassicMember | undefined, now: number): void {
    this.generation++;
    this.state = leader ? "CompletingRebalance" : "Empty";
    this.leaderId = leader?.memberId ?? "";
    this.protocolName = this.roster.electProtocol();
    for (const member of this.members.values()) {
      const reply = member.awaitingJoin;
      member.owesSync = reply !== undefined;
      if (!reply) continue;
      member.awaitingJoin = undefined;
      this.keepAlive(member, now);
      reply(this.joinAnswerFor(member));
    }
  }
}
