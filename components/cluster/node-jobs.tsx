import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { NodeView } from "@/engine/admin/types";
import { jobIds } from "@/engine/admin/types";
import { trpc } from "../data/trpc";
import { countOf, formatBytes } from "../format/units";
import { Button } from "../ui/button";
import { Notice } from "../ui/notice";
import { ErrorNotice } from "../ui/states";
import { CLUSTER_POLL_MS } from "./use-cluster";

function NodeJob({ node: { id, status } }: { node: NodeView }): ReactNode {
  const draining = status === "draining";
  const activate = useMutation(trpc.cluster.activate.mutationOptions());
  const { data: job } = useQuery(
    trpc.cluster.job.queryOptions(
      { id: draining ? jobIds.drain(id) : jobIds.remove(id) },
      { refetchInterval: CLUSTER_POLL_MS },
    ),
  );
  if (!job) return null;
  const running = job.state === "running" || !draining;
  return (
    <>
      <Notice
        tone={job.blockers.length > 0 ? "warning" : running ? "info" : "good"}
        className="items-center [&>svg]:mt-0"
        action={
          <Button
            needs="operate"
            size="small"
            busy={activate.isPending}
            onClick={() => activate.mutate({ id })}
          >
            {draining ? "Undo drain" : "Keep node"}
          </Button>
        }
      >
        {running
          ? `${draining ? "Draining" : "Removing"} node ${id}: ${countOf(job.groupsLeft, "replica group")} and ${formatBytes(job.bytesLeft)} left.`
          : `Node ${id} is drained. It is given nothing new until you undo this.`}
        {job.blockers.map((blocker) => `\n${blocker}`)}
      </Notice>
      <ErrorNotice error={activate.error} />
    </>
  );
}

/** The progress of each drain and removal, whoever began it. */
export function NodeJobs({ nodes }: { nodes: NodeView[] }): ReactNode {
  return nodes
    .filter(({ status }) => status !== "active")
    .map((node) => <NodeJob key={node.id} node={node} />);
}
