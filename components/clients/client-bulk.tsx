import { Unplug } from "lucide-react";
import type { ReactNode } from "react";
import type { ClientView } from "@/engine/admin/types";
import { apiCall } from "../data/api-call";
import { countOf } from "../format/units";
import { BulkDialog } from "../ui/bulk-dialog";
import type { Bulk, BulkProps } from "../ui/selection";
import { CONSEQUENCES } from "./disconnect-dialog";

function describe(outcomes: readonly { client: ClientView }[]): string {
  const protocols = new Set(outcomes.map(({ client }) => client.protocol));
  const consequences = [...protocols].flatMap((protocol) => CONSEQUENCES[protocol] ?? []);
  return [`${countOf(outcomes.length, "connection")} will be closed.`, ...consequences].join(" ");
}

function Disconnect(props: BulkProps<ClientView>): ReactNode {
  return (
    <BulkDialog
      {...props}
      verb="Disconnect"
      noun="client"
      description="Most clients connect again by themselves."
      callOf={({ id }) => apiCall("clients.disconnect", { id })}
      describe={describe}
    />
  );
}

export const CLIENT_BULK: Bulk<ClientView> = {
  nameOf: ({ clientId, address }) => (clientId === null ? address : `${clientId} at ${address}`),
  actions: [{ label: "Disconnect", Icon: Unplug, Dialog: Disconnect }],
};
