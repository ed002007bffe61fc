/** All that replication sees of storage. It is the same for every engine, and a simulation passes its own. */
import type { EngineName, Log, WriteProgress } from "../../storage/types";
import type { Write } from "../commit-stream";
import type { Append, PartitionKey } from "./messages";

export interface ReplicaSpan {
  readonly engine: EngineName;
  readonly startOffset: number;
  readonly endOffset: number;
  readonly log: Pick<Log, "read" | "entries" | "lastEpoch" | "localFrom">;
}

/** This node's copy of one partition. Compare by `id`. */
export interface Replica extends PartitionKey {
  readonly id: number;
  /** It changes once, if the partition is given a group of its own. */
  readonly groupId: number;
  readonly isDeleted: boolean;
  readonly createdAt: number;
  readonly flush: "always" | "interval";
  readonly isCompacted: boolean;
  readonly startOffset: number;
  readonly endOffset: number;
  readonly sizeBytes: number;
  readonly activeEngine: EngineName;
  /** Of the span that takes the writes. All earlier ones are synced. */
  readonly progress: WriteProgress;
  /** Oldest first. Only the last may be empty. */
  readonly spans: readonly ReplicaSpan[];
}

/** The promises resolve when their change is on disk. A group's changes are made one at a time. */
export interface ReplicaStore {
  /** Every topic that this node knows was made below this offset of the cluster's catalog. */
  readonly catalogOffset: number;
  /** Whether it knows every topic that was made below `offset` and still exists. */
  hasCatalog(offset: number): boolean;
  whenCatalogReaches(offset: number): Promise<void>;
  /** The last write to the node's own catalog that data depends on. */
  readonly catalogWrite: Write;

  find(key: PartitionKey): Replica | undefined;
  partitionsOf(groupId: number): Iterable<Replica>;

  /** What must be done before `append` can take the batch, if anything: opening a span on its engine, say. */
  prepareFor(replica: Replica, change: Append): (() => Promise<void>) | undefined;
  /** At the end of the log, or in a hole if it is a refill. */
  append(replica: Replica, change: Append): void;
  /** One `kv` batch at the end of each log, stored once. */
  appendToMany(replicas: readonly Replica[], changes: readonly Append[]): void;
  /** Makes the log end at `offset`, which is not below its end, in a span on `engine`. It may only set `catalogWrite`. */
  advance(replica: Replica, offset: number, engine: EngineName): Promise<void>;
  /** Makes the log end at `offset`, even if it starts later. */
  truncate(replica: Replica, offset: number): Promise<void>;
  /** Raises the log's start, and its end too if that lies below. Appends may go on unless it does. */
  dropHead(replica: Replica, offset: number): Promise<void>;
  /** Removes all of a partition that the node no longer holds. */
  discard(replica: Replica): Promise<void>;
  /** Resolves when no change of the log's end is under way. */
  whenUnchanging(replica: Replica): Promise<void>;
  /** Raises the partition's high watermark. */
  commit(replica: Replica, endOffset: number): void;

  /** An offset that no `memory` batch of the group has reached. */
  ceilingOf(groupId: number): number;
  /** Sets `catalogWrite`. */
  raiseCeiling(groupId: number, offset: number): void;
  /** Offsets below it may have been used, though this copy was cut back to an earlier end. */
  floorOf(replica: Replica): number;
  raiseFloor(replica: Replica, offset: number): Promise<void>;

  /** What the log no longer shows of the partition's idempotent producers, if anything. */
  producersOf(replica: Replica): unknown;
  adoptProducers(replica: Replica, snapshot: unknown): Promise<void>;

  /** The node began or ceased to lead the group, or learned what is committed. */
  onRoleChanged(groupId: number): void;
}
