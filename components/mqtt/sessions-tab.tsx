import { useQuery } from "@tanstack/react-query";
import { RadioTower, SearchX } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import type { SessionListRequest, SessionSummary } from "@/engine/admin/types";
import { formatKnown } from "../consumers/labels";
import { sessionPath } from "../data/paths";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { Card } from "../ui/card";
import { Segmented } from "../ui/choice";
import { type Column, DataTable, ROW_LINK } from "../ui/data-table";
import { Dimmed } from "../ui/labels";
import { changeList, ListSearch } from "../ui/list-search";
import { Notice } from "../ui/notice";
import { describePage, PAGE_SIZE, Pager } from "../ui/pager";
import { EmptyState, Loaded } from "../ui/states";
import { Age, formatExpiry, SessionState } from "./labels";
import { MqttCommand } from "./mqtt-command";
import { SESSION_BULK } from "./session-bulk";

const countColumn = (
  header: string,
  field: "subscriptionCount" | "inFlight" | "queued" | "dropped",
  className: string,
): Column<SessionSummary> => ({
  header,
  className: `text-right ${className}`,
  cell: (session) => <Dimmed when={!session[field]}>{formatKnown(session[field])}</Dimmed>,
});

const COLUMNS: readonly Column<SessionSummary>[] = [
  {
    header: "Client id",
    cell: ({ clientId }) => (
      <Link href={sessionPath(clientId)} prefetch={false} title={clientId} className={ROW_LINK}>
        {clientId}
      </Link>
    ),
  },
  { header: "User", className: "w-32 text-muted max-xl:hidden", cell: ({ userName }) => userName },
  { header: "State", className: "w-28", cell: ({ node }) => <SessionState node={node} /> },
  { header: "For", className: "w-26 text-right max-xl:hidden", cell: ({ since }) => <Age time={since} /> },
  countColumn("Subscriptions", "subscriptionCount", "w-28 max-lg:hidden"),
  countColumn("In flight", "inFlight", "w-22 max-sm:hidden"),
  countColumn("Queued", "queued", "w-22 max-sm:pr-4"),
  countColumn("Dropped", "dropped", "w-24 max-sm:hidden"),
  { header: "Expires", className: "w-36 text-right text-muted max-[87rem]:hidden", cell: formatExpiry },
];

function EmptyList({ request: { search, state, cursor } }: { request: SessionListRequest }): ReactNode {
  if (search || state || cursor) return <EmptyState icon={SearchX} title="No session matches" />;
  return (
    <EmptyState
      icon={RadioTower}
      title="No sessions"
      description="This leaves one, which queues what sensors publish at QoS 1:"
    >
      <MqttCommand tool="sub" words={["-i", "logger", "-c", "-q", "1", "-t", "sensors/#", "-E"]} />
    </EmptyState>
  );
}

export function SessionsTab(): ReactNode {
  const view = useViewState();
  const request: SessionListRequest = {
    search: view.text("search"),
    state: view.oneOf("state", ["connected", "offline"]),
    cursor: view.text("cursor"),
    limit: PAGE_SIZE,
  };
  const query = useQuery(trpc.mqtt.sessions.queryOptions(request, POLLED));
  return (
    <>
      <div className="flex flex-wrap items-center gap-2">
        <ListSearch label="Search sessions" placeholder="Client id or user" search={request.search} />
        <Segmented
          label="State"
          value={request.state ?? "all"}
          options={[
            ["all", "All"],
            ["connected", "Connected"],
            ["offline", "Offline"],
          ]}
          onChange={(state) => changeList({ state: state === "all" ? undefined : state })}
        />
      </div>
      {query.data?.incomplete && (
        <Notice tone="warning">
          Some sessions may be missing: their coordinator is loading, or did not answer.
        </Notice>
      )}
      <Card>
        <Loaded query={query}>
          {({ items, total, nextCursor }) =>
            items.length === 0 ? (
              <EmptyList request={request} />
            ) : (
              <>
                <DataTable
                  label="Sessions"
                  columns={COLUMNS}
                  rows={items}
                  bulk={SESSION_BULK}
                  rowId={({ clientId }) => clientId}
                />
                <Pager nextCursor={nextCursor}>{describePage({ items, total }, "session")}</Pager>
              </>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
