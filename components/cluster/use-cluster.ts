import { useQuery } from "@tanstack/react-query";
import { trpc } from "../data/trpc";

/** A failover takes a few seconds, and each of its steps should show. */
export const CLUSTER_POLL_MS = 1000;

export function useCluster() {
  return useQuery(trpc.node.cluster.queryOptions(undefined, { refetchInterval: CLUSTER_POLL_MS }));
}
