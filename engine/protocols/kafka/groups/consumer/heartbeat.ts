import type { ClientFacts, MemberIdentity } from "../membership";
import type { PartitionSet } from "./partition-sets";

/** A null, or a timeout of -1, means "as before". */
export interface Heartbeat extends MemberIdentity, ClientFacts {
  readonly memberEpoch: number;
  readonly rackId: string | null;
  readonly rebalanceTimeoutMs: number;
  readonly topicNames: readonly string[] | null;
  readonly topicPattern: string | null;
  readonly assignor: string | null;
  readonly owned: PartitionSet | null;
}

export interface HeartbeatAnswer {
  readonly memberEpoch: number;
  readonly heartbeatIntervalMs: number;
  /** Null when the member knows it. */
  readonly assignment: PartitionSet | null;
}
