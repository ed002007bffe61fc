import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { apiCall } from "../data/api-call";
import { trpc } from "../data/trpc";
import { Dialog } from "../ui/dialog";
import { Notice } from "../ui/notice";
import { Loaded } from "../ui/states";
import { changesNothing, OperationDialog, previewOperation } from "./operation-dialog";
import { CLUSTER_POLL_MS } from "./use-cluster";

export interface NodeDialogProps {
  id: number;
  onClose(): void;
}

export function SafeToStopDialog({ id, onClose }: NodeDialogProps): ReactNode {
  const query = useQuery(
    trpc.cluster.safeToStop.queryOptions({ id }, { refetchInterval: CLUSTER_POLL_MS, gcTime: 0 }),
  );
  return (
    <Dialog
      title={`Is it safe to stop node ${id}?`}
      className="max-w-lg"
      curl={apiCall("cluster.safeToStop", { id })}
      onClose={onClose}
    >
      <div className="flex flex-col gap-2 p-5">
        <Loaded query={query}>
          {({ safe, reasons }) =>
            safe ? (
              <Notice tone="good">Yes. Every topic stays readable and writable, and nothing is lost.</Notice>
            ) : (
              <Notice tone="critical">{["Not now.", ...reasons].join("\n")}</Notice>
            )
          }
        </Loaded>
      </div>
    </Dialog>
  );
}

export function DrainDialog({ id, onClose }: NodeDialogProps): ReactNode {
  return (
    <OperationDialog
      title={`Drain node ${id}?`}
      description="It gives its leaderships and replicas to other nodes, and gets no new ones. Clients keep working."
      action="Drain"
      call={apiCall("cluster.drain", { id })}
      preview={previewOperation}
      onClose={onClose}
    />
  );
}

export function RemoveDialog({ id, onClose }: NodeDialogProps): ReactNode {
  return (
    <OperationDialog
      title={`Remove node ${id}?`}
      description="Its replicas go to other nodes. Then it stops, and the cluster refuses its data folder for good."
      action="Remove node"
      confirmation="remove"
      call={apiCall("cluster.remove", { id })}
      preview={previewOperation}
      onClose={onClose}
    />
  );
}

const BALANCING = {
  rebalanceLeaders: {
    title: "Rebalance leaders?",
    description: "Nodes hand leaderships to in-sync replicas until each leads about as many. Clients follow.",
    action: "Rebalance",
  },
  spreadReplicas: {
    title: "Spread replicas?",
    description: "Replicas move until each node holds about as many, so that a new node takes its share.",
    action: "Spread",
  },
};

export function BalanceDialog({
  kind,
  onClose,
}: {
  kind: keyof typeof BALANCING;
  onClose(): void;
}): ReactNode {
  return (
    <OperationDialog
      {...BALANCING[kind]}
      call={apiCall(`cluster.${kind}`, {})}
      preview={previewOperation}
      isIdle={changesNothing}
      onClose={onClose}
    />
  );
}
