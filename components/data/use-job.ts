import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import type { Job } from "@/engine/admin/types";
import type { RequestError } from "./errors";
import { queryClient, trpc } from "./trpc";

const PROGRESS_MS = 400;

/** Follows a job, and refreshes the views once it has ended. */
export function useJob(id: string | null | undefined): {
  job?: Job;
  hasEnded: boolean;
  error: RequestError | null;
} {
  const { data: job, error } = useQuery(
    trpc.cluster.job.queryOptions(
      { id: id ?? "" },
      {
        enabled: Boolean(id),
        refetchInterval: ({ state }) =>
          (state.data?.state ?? "running") === "running" &&
          state.error?.data?.code !== "NOT_FOUND" &&
          PROGRESS_MS,
      },
    ),
  );
  const hasEnded = job !== undefined && job.state !== "running";
  useEffect(() => {
    if (hasEnded) void queryClient.invalidateQueries();
  }, [hasEnded]);
  return { job, hasEnded, error };
}
