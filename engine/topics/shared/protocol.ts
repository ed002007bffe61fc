/**
 * How every node comes to hold a shared table. Each one, the leader too, reads the table's committed log from the
 * leader and applies it to its copy, so an offset names a state under any leader.
 *
 * A copy is current while it has a lease, which comes with an offset that it must reach first. A write resolves
 * when each node has applied it or has no lease left. A leader grants nothing past LEASE_MS after it last proved
 * that it leads, so its successor need only wait that long for a node that it does not hear from. Nodes compare
 * durations, never clocks.
 */
import type { Cluster } from "../../cluster/types";
import type { Change } from "../internal-table";
import type { Topics } from "../types";

/** Outlasts an election, so that healthy nodes stay current through one. A silent node delays writes this long. */
export const LEASE_MS = 4_000;
export const RENEWAL_MS = 250;
/** For an election, and then for the leases of the old leader to run out. */
export const PATIENCE_MS = 15_000;

export interface SharedTableHost {
  readonly topics: Topics;
  readonly cluster: Cluster;
}

/** Orders the requests of one node, across its restarts, so that one that comes late is known. */
export interface Serial {
  readonly nodeId: number;
  readonly incarnation: number;
  readonly number: number;
}

let lastNumber = 0;

export const nextSerial = ({ nodeId, incarnation }: Cluster): Serial => ({
  nodeId,
  incarnation,
  number: ++lastNumber,
});

export const compareSerials = (a: Omit<Serial, "nodeId">, b: Omit<Serial, "nodeId">): number =>
  a.incarnation - b.incarnation || a.number - b.number;

export interface Poll extends Serial {
  /** All below it is applied. Absent if the node has no copy, or gives its copy up. */
  readonly offset: number | undefined;
  /** The node takes no lease from the answer to an earlier poll, so this is all that it has. */
  readonly leaseLeftMs: number;
}

export interface LogBounds {
  readonly startOffset: number;
  readonly endOffset: number;
  /** Changes with an election that may have lost committed records, after which no copy can be trusted. */
  readonly history: number;
}

export interface PollAnswer extends LogBounds {
  /** From the poll's offset on. They may stop short of `endOffset`. */
  readonly batches: Buffer;
  /** From when the poll was sent, for a copy that has reached `endOffset`. */
  readonly leaseMs: number;
}

export interface Write {
  readonly changes: readonly Change[];
  readonly expected: readonly Change[];
}

export interface WriteRequest extends Serial {
  readonly writes: readonly Write[];
}

export interface WriteAnswer {
  /** For each write: 1 if it was made. */
  readonly outcomes: Uint8Array;
  /** A copy that has reached it shows the writes, and what stood in their way. */
  readonly offset: number;
}
