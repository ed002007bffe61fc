import type { MemberIdentity } from "../membership";
import { FENCED_INSTANCE, MAX_GROUP_BYTES, UNKNOWN_MEMBER } from "../refusals";
import type { ClassicMember, Profile, Protocol } from "./member";

/** About what storing a protocol takes beside its name and metadata. */
const PROTOCOL_BYTES = 8;

const sizeOf = ({ clientId, protocols }: Profile): number =>
  protocols.reduce(
    (sum, { name, metadata }) => sum + PROTOCOL_BYTES + name.length + metadata.length,
    clientId.length,
  );

/** A classic group's members, oldest first, and the protocols that they share. */
export class Roster {
  readonly byId = new Map<string, ClassicMember>();
  private readonly byInstance = new Map<string, ClassicMember>();
  /** By protocol name, how many members offer it. */
  private readonly offers = new Map<string, number>();
  private sizeBytes = 0;

  all(): ClassicMember[] {
    return [...this.byId.values()];
  }

  add(member: ClassicMember): void {
    this.byId.set(member.memberId, member);
    if (member.instanceId !== null) this.byInstance.set(member.instanceId, member);
    this.count(member, 1);
  }

  remove(member: ClassicMember): void {
    this.byId.delete(member.memberId);
    if (member.instanceId !== null) this.byInstance.delete(member.instanceId);
    this.count(member, -1);
  }

  update(member: ClassicMember, profile: Profile): void {
    this.count(member, -1);
    member.profile = profile;
    this.count(member, 1);
  }

  findInstance(instanceId: string | null): ClassicMember | undefined {
    return instanceId === null ? undefined : this.byInstance.get(instanceId);
  }

  require({ memberId, instanceId }: MemberIdentity): ClassicMember {
    const member = instanceId === null ? this.byId.get(memberId) : this.byInstance.get(instanceId);
    if (!member) throw UNKNOWN_MEMBER;
    if (member.memberId !== memberId) throw FENCED_INSTANCE;
    return member;
  }

  /** Whether every member but `replaced` offers one of these. */
  sharesOneOf(protocols: readonly Protocol[], replaced: ClassicMember | undefined): boolean {
    const own = new Set(replaced?.profile.protocols.map(({ name }) => name));
    const others = this.byId.size - (replaced ? 1 : 0);
    return protocols.some(({ name }) => (this.offers.get(name) ?? 0) - (own.has(name) ? 1 : 0) === others);
  }

  hasRoomFor(profile: Profile, replaced: ClassicMember | undefined): boolean {
    return this.sizeBytes - (replaced ? sizeOf(replaced.profile) : 0) + sizeOf(profile) <= MAX_GROUP_BYTES;
  }

  /** Each member votes for its favourite among the protocols that all offer. */
  electProtocol(): string | null {
    const votes = new Map<string, number>();
    for (const { profile } of this.byId.values()) {
      const choice = profile.protocols.find(({ name }) => this.offers.get(name) === this.byId.size);
      if (choice) votes.set(choice.name, (votes.get(choice.name) ?? 0) + 1);
    }
    return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null;
  }

  longestRebalanceMs(): number {
    return this.all().reduce((longest, { profile }) => Math.max(longest, profile.rebalanceTimeoutMs), 0);
  }

  private count({ profile }: ClassicMember, step: number): void {
    this.sizeBytes += step * sizeOf(profile);
    for (const name of new Set(profile.protocols.map((protocol) => protocol.name))) {
      const count = (this.offers.get(name) ?? 0) + step;
      if (count > 0) this.offers.set(name, count);
      else this.offers.delete(name);
    }
  }
}
