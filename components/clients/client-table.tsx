import { Unplug } from "lucide-react";
import Link from "next/link";
import { type ReactNode, useMemo, useState } from "react";
import type { ClientView } from "@/engine/admin/types";
import { sessionPath } from "../data/paths";
import { formatDateTime } from "../format/time";
import { formatAge, formatByteRate, formatBytes, formatCount, formatRate } from "../format/units";
import { Button } from "../ui/button";
import { type Column, DataTable } from "../ui/data-table";
import { colorOf, Swatch } from "../ui/labels";
import { CLIENT_BULK } from "./client-bulk";
import { DisconnectDialog } from "./disconnect-dialog";

const MAX_TEXT_LENGTH = 256;

function OwnWord({ text, className }: { text: string | null; className?: string }): ReactNode {
  if (text === null) return <span className="text-muted">not given</span>;
  return (
    <span title={text} className={className}>
      {text}
    </span>
  );
}

function trafficColumn(
  header: string,
  field: keyof ClientView["rates"],
  className: string,
): Column<ClientView> {
  const [formatNow, formatTotal] =
    field === "requests" ? [formatRate, formatCount] : [formatByteRate, formatBytes];
  return {
    header,
    className: `text-right ${className}`,
    cell: ({ rates, totals }) => (
      <span title={`${formatTotal(totals[field])} in all`} className={rates[field] > 0 ? "" : "text-muted"}>
        {formatNow(rates[field])}
      </span>
    ),
  };
}

const COLUMNS: readonly Column<ClientView>[] = [
  {
    header: "Client id",
    cell: ({ clientId, protocol, user, address }) => (
      <>
        {
          // One of the greatest length may have been cut, and then names no session.
          protocol === "mqtt" && clientId !== null && clientId.length < MAX_TEXT_LENGTH ? (
            <Link href={sessionPath(clientId)} prefetch={false} title={clientId} className="link font-medium">
              {clientId}
            </Link>
          ) : (
            <OwnWord text={clientId} className="font-medium" />
          )
        }
        {clientId === null && <span className="block text-muted text-xs sm:hidden">{address}</span>}
        {user !== null && (
          <span title={user} className="block truncate text-muted text-xs">
            as {user}
          </span>
        )}
      </>
    ),
  },
  {
    header: "Software",
    className: "w-40 max-xl:hidden",
    cell: ({ softwareName, softwareVersion }) => (
      <OwnWord text={softwareName && `${softwareName} ${softwareVersion ?? ""}`} />
    ),
  },
  {
    header: "Address",
    className: "w-40 font-mono text-xs max-sm:hidden [th&]:font-sans",
    cell: ({ address }) => <span title={address}>{address}</span>,
  },
  { header: "Node", className: "w-14 max-xl:hidden", cell: ({ node }) => node },
  {
    header: "Listener",
    className: "w-30 max-md:hidden",
    cell: ({ protocol, port }) => (
      <span className="inline-flex items-center gap-1.5">
        <Swatch color={colorOf(protocol)} />
        {protocol}
        <span className="text-muted">{port}</span>
      </span>
    ),
  },
  {
    header: "Connected",
    className: "w-26 text-right max-[87rem]:hidden",
    cell: ({ connectedAt }) => (
      <span title={formatDateTime(connectedAt)}>{formatAge(Date.now() - connectedAt)}</span>
    ),
  },
  trafficColumn("Requests", "requests", "w-22 max-[87rem]:hidden"),
  trafficColumn("In", "bytesIn", "w-24 max-lg:hidden"),
  trafficColumn("Out", "bytesOut", "w-26"),
];

export function ClientTable({ clients }: { clients: readonly ClientView[] }): ReactNode {
  const [disconnecting, setDisconnecting] = useState<ClientView>();
  const columns = useMemo(
    (): Column<ClientView>[] => [
      ...COLUMNS,
      {
        header: "Actions",
        headerHidden: true,
        className: "w-12 text-clip px-1 last:pr-2",
        cell: (client) => (
          <Button
            needs="operate"
            tone="quiet"
            size="icon"
            title="Disconnect"
            aria-label={`Disconnect ${client.clientId ?? client.address}`}
            onClick={() => setDisconnecting(client)}
          >
            <Unplug />
          </Button>
        ),
      },
    ],
    [],
  );
  return (
    <>
      <DataTable label="Clients" columns={columns} rows={clients} bulk={CLIENT_BULK} rowId={({ id }) => id} />
      {disconnecting && (
        <DisconnectDialog client={disconnecting} onClose={() => setDisconnecting(undefined)} />
      )}
    </>
  );
}
