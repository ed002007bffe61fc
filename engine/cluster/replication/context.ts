import type { Logger } from "../../common/logger";
import type { Semaphore } from "../../common/serial";
import type { AckGate } from "../commit-stream";
import type { Coordinator, SharedCoordinator } from "../coordinator";
import type { ReplicaStore } from "./store";

/** Time is counted in ticks, so that a pause of this process is not held against its peers. */
export const TICK_MS = 250;

/** Everything outside that replication touches. It sets no timer and reads no clock of its own. */
export interface GroupContext {
  readonly coordinator: Coordinator;
  /** The same, in a cluster. */
  readonly shared: SharedCoordinator | undefined;
  readonly store: ReplicaStore;
  /** On a single node with a mirror. */
  readonly ackGate?: AckGate | undefined;
  readonly logger: Logger;
  /** Bounds the batches that are read at once to compare logs, over all groups. */
  readonly lookups: Semaphore;
  readonly maxLagTicks: number;
  /** Copying from the log pauses while a follower has been sent this much that it does not hold yet. */
  readonly copyWindowBytes: number;
  /** Epoch milliseconds, for the record only. */
  now(): number;
  /** Runs `task` at the end of this turn of the event loop. */
  defer(task: () => void): void;
}

/** A coordinator's or a disk's answer can outlive the role that asked for it. */
export class Superseded extends Error {
  override readonly name = "Superseded";
}

export const nextTurn = (context: GroupContext): Promise<void> =>
  new Promise((resolve) => context.defer(resolve));
