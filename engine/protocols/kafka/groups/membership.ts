/** What the two group protocols have in common. Each is a state machine with no I/O: `now` is passed in. */

export type MembershipState =
  "Empty" | "Stable" | "PreparingRebalance" | "CompletingRebalance" | "Reconciling";

export interface MemberIdentity {
  readonly memberId: string;
  /** Set by a static member, which keeps its place across restarts. */
  readonly instanceId: string | null;
}

export interface Caller extends MemberIdentity {
  /** Or the member's epoch. -1 from a client that is not a member. */
  readonly generation: number;
}

export interface ClientFacts {
  readonly clientId: string;
  readonly clientHost: string;
}

export interface TopicPartitions {
  readonly topic: string;
  readonly partitions: readonly number[];
}

export interface MemberSummary extends MemberIdentity, ClientFacts {
  readonly assignment: readonly TopicPartitions[];
}

export abstract class Membership {
  abstract readonly type: "classic" | "consumer";
  abstract readonly state: MembershipState;
  /** `consumer`, `connect` and so on. Empty for a group that only keeps offsets. */
  abstract readonly protocolType: string;
  abstract readonly assignor: string | null;
  abstract readonly generation: number;
  abstract readonly members: ReadonlyMap<string, unknown>;

  /** `tick` has nothing to do before this time. */
  dueAt = Number.POSITIVE_INFINITY;
  /** What must reach the log before any answer leaves. Whoever stores it clears these. */
  isUnsaved = false;
  readonly unsavedMembers = new Set<string>();

  /** Acts on the deadlines that have passed, and sets `dueAt` anew. */
  abstract tick(now: number): void;
  /** Throws a Refusal unless the caller may commit offsets. */
  abstract checkCommit(caller: Caller, isTransactional: boolean, now: number): void;
  /** Undefined when the members' protocol does not say. */
  abstract subscribedTopics(): ReadonlySet<string> | undefined;
  abstract summaries(): MemberSummary[];
  abstract storedGroup(): object;
  /** Undefined for a member that has gone. */
  abstract storedMember(memberId: string): object | undefined;
  /** Answers whoever is waiting. */
  close(): void {}

  /** Returns `time`, having made sure that `tick` runs by then. */
  protected deadline(time: number): number {
    if (time < this.dueAt) this.dueAt = time;
    return time;
  }
}
