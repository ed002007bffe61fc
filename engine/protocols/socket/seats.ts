/**
 * Counts a node's connections, over all its listeners. Some seats are only for those that have yet to sign in,
 * so that a full node can still tell a client why it is refused.
 */
import type { Identity } from "../../access/types";
import { DESCRIPTORS } from "../../common/descriptors";
import { SetMap } from "../../common/set-map";

const SHARE_FOR_STRANGERS = 0.01;

/** A connection, or a socket that is on its way to becoming one. */
export interface Stranger {
  drop(reason: string): void;
}

export interface Member extends Stranger {
  readonly identity: Identity | undefined;
  readonly isEnding: boolean;
}

export class Seats {
  /** The oldest first. */
  private readonly strangers = new Set<Stranger>();
  private readonly byUser = new SetMap<string, Member>();
  private memberCount = 0;
  private readonly maxMembers: number;

  constructor(private readonly capacity = DESCRIPTORS.clients) {
    this.maxMembers = capacity - Math.ceil(capacity * SHARE_FOR_STRANGERS);
  }

  /** On a full node the oldest stranger gives way, or stalled ones could keep everyone out. */
  arrive(stranger: Stranger): void {
    const [oldest] = this.memberCount + this.strangers.size >= this.capacity ? this.strangers : [];
    if (oldest) this.strangers.delete(oldest);
    oldest?.drop("The node is full, and this is the oldest connection that has not logged in");
    this.strangers.add(stranger);
  }

  /** Returns why not, if it is refused. Otherwise the member must now take `identity`. */
  signIn(member: Member, identity: Identity): string | undefined {
    if (!member.identity && this.memberCount >= this.maxMembers)
      return `The node has reached its limit of ${this.maxMembers} connections`;
    const { user } = identity.claim;
    const limit = identity.user?.limits.connections;
    if (user && limit !== undefined && this.isAtLimit(user, limit, member, identity))
      return `The user ${JSON.stringify(user)} has reached its limit of ${limit} connections`;
    this.leave(member);
    this.memberCount++;
    if (user) this.byUser.add(user, member);
    return undefined;
  }

  /** Once for each. */
  leave(leaver: Stranger | Member): void {
    this.strangers.delete(leaver);
    if (!("identity" in leaver) || !leaver.identity) return;
    this.memberCount--;
    const { user } = leaver.identity.claim;
    if (user) this.byUser.delete(user, leaver);
  }

  /** A device that comes back replaces its old connection, which may not have been found dead yet. */
  private isAtLimit(user: string, limit: number, member: Member, { claim: { clientId } }: Identity): boolean {
    const others = this.byUser.get(user);
    if (others.size < limit) return false;
    let count = 0;
    for (const other of others) {
      const isReplaced = clientId !== undefined && other.identity?.claim.clientId === clientId;
      if (other !== member && !other.isEnding && !isReplaced) count++;
    }
    return count >= limit;
  }
}

/** An engine's thread is one node. */
export const nodeSeats = new Seats();
