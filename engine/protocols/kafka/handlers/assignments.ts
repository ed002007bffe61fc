import type { Broker } from "../../../types";
import { ERROR, Refusal } from "../errors";

/**
 * The cluster places replicas itself, so the only assignment that it can honour leaves it no choice: every node.
 * Returns the replica count.
 */
export function assignedReplicaCount(
  { cluster }: Broker,
  assignments: readonly { nodeIds: readonly number[] }[],
): number {
  const all = [...cluster.nodes.keys()].sort((a, b) => a - b);
  if (assignments.every(({ nodeIds }) => `${nodeIds.toSorted((a, b) => a - b)}` === `${all}`))
    return all.length;
  throw new Refusal(
    ERROR.INVALID_REPLICA_ASSIGNMENT,
    `BraidMQ places replicas itself, so an assignment must name every node once (${all.join(", ")}). ` +
      "Give a replication factor instead, and move replicas in the console",
  );
}
