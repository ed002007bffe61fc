import { Eraser, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { type AmqpRemoval, type QueueSummary, sumOf } from "@/engine/admin/types";
import { listCounts } from "../amqp/removal-dialog";
import { apiCall } from "../data/api-call";
import { BulkDialog } from "../ui/bulk-dialog";
import type { Bulk, BulkProps } from "../ui/selection";

function describeLoss(outcomes: readonly AmqpRemoval[]): string {
  const kinds = ["queues", "exchanges", "bindings", "messages"] as const;
  const counts = kinds.map((kind) => [kind, sumOf(outcomes, ({ removes }) => removes[kind])]);
  return `This removes ${listCounts(Object.fromEntries(counts))}.`;
}

// Each goes by its id, so that a queue made again under the name is not the one that loses.

function Purge(props: BulkProps<QueueSummary>): ReactNode {
  return (
    <BulkDialog
      {...props}
      verb="Purge"
      noun="queue"
      description="Their ready messages cannot be brought back. Those that consumers hold stay."
      callOf={({ id, vhost }) => apiCall("queues.purge", { name: id, vhost })}
      describe={describeLoss}
    />
  );
}

function Delete(props: BulkProps<QueueSummary>): ReactNode {
  return (
    <BulkDialog
      {...props}
      verb="Delete"
      noun="queue"
      description="They and their messages cannot be brought back."
      confirmation="delete"
      callOf={({ id, vhost }) => apiCall("queues.delete", { name: id, vhost })}
      describe={describeLoss}
    />
  );
}

export const QUEUE_BULK: Bulk<QueueSummary> = {
  nameOf: ({ name, vhost }) => (vhost === "/" ? name : `${name} in ${vhost}`),
  actions: [
    { label: "Purge", Icon: Eraser, Dialog: Purge },
    { label: "Delete", Icon: Trash2, Dialog: Delete },
  ],
};
