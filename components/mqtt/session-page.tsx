"use client";

import { useQuery } from "@tanstack/react-query";
import { Trash2, Unplug } from "lucide-react";
import { usePathname } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { ClientView, SessionView, SubscriptionView, WillView } from "@/engine/admin/types";
import { DisconnectDialog } from "../clients/disconnect-dialog";
import { formatKnown } from "../consumers/labels";
import { SESSIONS_PATH, sessionOfPath } from "../data/paths";
import { POLL_MS, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatDateTime } from "../format/time";
import { countOf, formatAge, formatByteRate, formatCount } from "../format/units";
import { ValueView } from "../messages/value-view";
import { Button } from "../ui/button";
import { Card, Facts } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { Figure, FigureStrip } from "../ui/figures";
import { PAGE_SIZE, Pager, pageFrom } from "../ui/pager";
import { ErrorNotice, Loaded, NotFound } from "../ui/states";
import { DeleteSessionDialog } from "./delete-dialogs";
import { formatExpiry, formatUntil, SessionState } from "./labels";

const COLUMNS: readonly Column<SubscriptionView>[] = [
  {
    header: "Filter",
    cell: ({ filter }) => (
      <span title={filter} className="font-mono text-xs">
        {filter}
      </span>
    ),
  },
  {
    header: "Options",
    className: "w-80 text-muted max-md:hidden",
    cell: ({ noLocal, retainAsPublished, identifier }) =>
      [
        noLocal && "no local",
        retainAsPublished && "retain as published",
        identifier && `identifier ${identifier}`,
      ]
        .filter(Boolean)
        .join(", "),
  },
  { header: "QoS", className: "w-16 text-right", cell: ({ qos }) => qos },
];

function SessionFigures({ session }: { session: SessionView | undefined }): ReactNode {
  const place = session?.node == null ? "" : `, on node ${session.node}`;
  return (
    <FigureStrip label="The session now">
      <Figure
        label="State"
        value={session && <SessionState node={session.node} />}
        detail={session && `For ${formatAge(Math.max(0, Date.now() - session.since))}${place}`}
      />
      <Figure label="Subscriptions" value={session && formatCount(session.subscriptionCount)} />
      <Figure
        label="In flight"
        value={session && formatKnown(session.inFlight)}
        detail="Not yet acknowledged"
      />
      <Figure label="Queued" value={session && formatKnown(session.queued)} detail="Waiting on disk" />
      <Figure
        label="Dropped"
        value={session && formatKnown(session.dropped)}
        detail="Expired, or not taken"
      />
      <Figure label="Expires" value={session && formatExpiry(session)} />
    </FigureStrip>
  );
}

function Subscriptions({
  session: { subscriptions, subscriptionCount },
}: {
  session: SessionView;
}): ReactNode {
  const { items, nextCursor } = pageFrom(subscriptions, useViewState().count("cursor") ?? 0, PAGE_SIZE);
  const isCut = subscriptions.length < subscriptionCount;
  return (
    <Card title="Subscriptions" description={items.length === 0 && "It has none, so it is sent nothing."}>
      {items.length > 0 && (
        <DataTable label="Subscriptions" columns={COLUMNS} rows={items} rowId={({ filter }) => filter} />
      )}
      <Pager nextCursor={nextCursor}>
        {isCut && `${formatCount(subscriptions.length)} of ${countOf(subscriptionCount, "subscription")}`}
      </Pager>
    </Card>
  );
}

function WillCard({ will }: { will: WillView }): ReactNode {
  const delay = will.delaySeconds > 0 ? `${formatAge(1000 * will.delaySeconds)} after` : "when";
  const due =
    will.dueAt === null
      ? `${delay} the connection is lost`
      : `${formatUntil(will.dueAt)}, unless the client returns`;
  return (
    <Card title="Will" description={`Published ${due}.`}>
      <div className="flex flex-col gap-3 border-t p-4">
        <Facts facts={{ Topic: will.topic, QoS: will.qos, Retained: will.retain ? "Yes" : "No" }} />
        {will.truncated ? (
          <p className="text-muted">Its value needs the permission read on its topic.</p>
        ) : (
          <ValueView payload={will} />
        )}
      </div>
    </Card>
  );
}

function SessionDetail({ session }: { session: SessionView }): ReactNode {
  const { clientId, connection, userName, createdAt, will } = session;
  const [disconnecting, setDisconnecting] = useState<ClientView>();
  const [isDeleting, setDeleting] = useState(false);
  const ofConnection = connection && {
    Address: connection.address,
    "MQTT version": connection.softwareVersion,
    In: formatByteRate(connection.rates.bytesIn),
    Out: formatByteRate(connection.rates.bytesOut),
  };
  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <Button
          needs="operate"
          disabled={!connection}
          onClick={() => setDisconnecting(connection ?? undefined)}
        >
          <Unplug />
          Disconnect
        </Button>
        <Button needs="operate" onClick={() => setDeleting(true)}>
          <Trash2 />
          Delete
        </Button>
      </div>
      <Card className="p-4">
        <Facts
          facts={{ User: userName ?? "not given", Created: formatDateTime(createdAt), ...ofConnection }}
        />
      </Card>
      <Subscriptions session={session} />
      {will && <WillCard will={will} />}
      {disconnecting && (
        <DisconnectDialog client={disconnecting} onClose={() => setDisconnecting(undefined)} />
      )}
      {isDeleting && <DeleteSessionDialog clientId={clientId} onClose={() => setDeleting(false)} />}
    </>
  );
}

export function SessionPage(): ReactNode {
  const clientId = sessionOfPath(usePathname()) ?? "";
  const query = useQuery(
    trpc.mqtt.session.queryOptions({ clientId }, { refetchInterval: POLL_MS, enabled: clientId !== "" }),
  );
  if (query.error?.data?.brokerCode === "SESSION_NOT_FOUND") {
    return (
      <Card>
        <NotFound
          title="This client id has no session"
          description="It may have ended with its connection, expired or been deleted."
          list={[SESSIONS_PATH, "sessions"]}
        />
      </Card>
    );
  }
  return (
    <>
      <SessionFigures session={query.data} />
      {query.data && query.error?.data && <ErrorNotice error={query.error} />}
      <Loaded query={query}>{(session) => <SessionDetail session={session} />}</Loaded>
    </>
  );
}
