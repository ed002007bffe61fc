import type { ReactNode } from "react";
import type { ClientView, Protocol } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { ConfirmDialog } from "../ui/confirm-dialog";

export const CONSEQUENCES: Partial<Record<Protocol, string>> = {
  mqtt: "An MQTT client's will is published, and its session stays for as long as it asked.",
  amqp: "An AMQP client's unacknowledged messages go back to their queues, and its exclusive queues are deleted.",
};

export function DisconnectDialog({ client, onClose }: { client: ClientView; onClose(): void }): ReactNode {
  const { id, clientId, address } = client;
  return (
    <ConfirmDialog
      title={`Disconnect ${clientId ?? address}?`}
      description="Most clients connect again by themselves."
      action="Disconnect"
      call={apiCall("clients.disconnect", { id })}
      onClose={onClose}
    >
      {({ client: { protocol } }) =>
        `The connection from ${address} will be closed. ${CONSEQUENCES[protocol] ?? ""}`
      }
    </ConfirmDialog>
  );
}
