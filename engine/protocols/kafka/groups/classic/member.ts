import type { Refusal } from "../../errors";
import type { ResponseOf } from "../../wire/apis";
import type { ClientFacts, MemberIdentity } from "../membership";

export const NO_BYTES: Buffer = Buffer.alloc(0);

export interface Protocol {
  readonly name: string;
  readonly metadata: Buffer;
}

/** What a member says of itself each time it joins. */
export interface Profile extends ClientFacts {
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  /** In its order of preference. */
  readonly protocols: readonly Protocol[];
}

export type Reply<Answer> = (answer: Answer | Refusal) => void;
export type JoinReply = Reply<ResponseOf<"JoinGroup">>;
export type SyncReply = Reply<ResponseOf<"SyncGroup">>;

/** Bytes are in base64. */
export interface StoredClassicMember extends Omit<Profile, "protocols"> {
  readonly instanceId: string | null;
  readonly protocols: readonly (readonly [name: string, metadata: string])[];
  readonly assignment: string;
}

export class ClassicMember implements MemberIdentity {
  assignment = NO_BYTES;
  /** The end of its session, which does not run out while it waits for an answer. */
  expiresAt = 0;
  /** It has yet to ask for its assignment of this generation. */
  owesSync = false;
  awaitingJoin: JoinReply | undefined;
  awaitingSync: SyncReply | undefined;

  constructor(
    readonly memberId: string,
    readonly instanceId: string | null,
    public profile: Profile,
  ) {}

  static restore(memberId: string, stored: StoredClassicMember): ClassicMember {
    const { instanceId, assignment, ...profile } = stored;
    const protocols = stored.protocols.map(([name, text]) => ({
      name,
      metadata: Buffer.from(text, "base64"),
    }));
    const member = new ClassicMember(memberId, instanceId, { ...profile, protocols });
    member.assignment = Buffer.from(assignment, "base64");
    return member;
  }

  stored(): StoredClassicMember {
    const { clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs, protocols } = this.profile;
    return {
      instanceId: this.instanceId,
      clientId,
      clientHost,
      sessionTimeoutMs,
      rebalanceTimeoutMs,
      protocols: protocols.map(({ name, metadata }) => [name, metadata.toString("base64")]),
      assignment: this.assignment.toString("base64"),
    };
  }

  metadataFor(protocolName: string | null): Buffer {
    return this.profile.protocols.find(({ name }) => name === protocolName)?.metadata ?? NO_BYTES;
  }

  offersExactly(protocols: readonly Protocol[]): boolean {
    const own = this.profile.protocols;
    return (
      own.length === protocols.length &&
      own.every(
        ({ name, metadata }, at) => name === protocols[at]?.name && metadata.equals(protocols[at].metadata),
      )
    );
  }

  refuseWaiting(refusal: Refusal): void {
    this.awaitingJoin?.(refusal);
    this.awaitingSync?.(refusal);
    this.awaitingJoin = this.awaitingSync = undefined;
  }
}
