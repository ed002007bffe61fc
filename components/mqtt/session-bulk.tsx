import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { type SessionSummary, sumOf } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { countOf } from "../format/units";
import { BulkDialog } from "../ui/bulk-dialog";
import type { Bulk, BulkProps } from "../ui/selection";

interface Deletion {
  removes: { subscriptions: number; messages: number | null };
  disconnects: boolean;
  publishesWill: boolean;
}

function describe(outcomes: readonly Deletion[]): string {
  const subscriptions = sumOf(outcomes, ({ removes }) => removes.subscriptions);
  const messages = sumOf(outcomes, ({ removes }) => removes.messages ?? 0);
  const bound = outcomes.some(({ removes }) => removes.messages === null) ? "at least " : "";
  const clients = sumOf(outcomes, ({ disconnects }) => Number(disconnects));
  const wills = sumOf(outcomes, ({ publishesWill }) => Number(publishesWill));
  return [
    `This removes ${countOf(subscriptions, "subscription")} and ${bound}${countOf(messages, "undelivered message")}.`,
    ...(clients > 0 ? [`It disconnects ${countOf(clients, "client")}.`] : []),
    ...(wills > 0 ? [`It publishes ${countOf(wills, "will")}.`] : []),
  ].join(" ");
}

function Delete(props: BulkProps<SessionSummary>): ReactNode {
  return (
    <BulkDialog
      {...props}
      verb="Delete"
      noun="session"
      description="The topics keep their messages. Each client starts afresh when it connects again."
      callOf={({ clientId }) => apiCall("mqtt.deleteSession", { clientId })}
      describe={describe}
    />
  );
}

export const SESSION_BULK: Bulk<SessionSummary> = {
  nameOf: ({ clientId }) => clientId,
  actions: [{ label: "Delete", Icon: Trash2, Dialog: Delete }],
};
