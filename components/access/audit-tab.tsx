import { useQuery } from "@tanstack/react-query";
import { ScrollText, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type AuditEntry, INTERFACES, OUTCOMES } from "@/engine/admin/types";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatDateTime, formatTimestamp } from "../format/time";
import { RangeFilter } from "../messages/range-filter";
import { Button } from "../ui/button";
import { Card, Facts } from "../ui/card";
import { type Column, DataTable, ROW_LINK } from "../ui/data-table";
import { Dialog } from "../ui/dialog";
import { optionsOf } from "../ui/field";
import { StatusLabel } from "../ui/labels";
import { changeList, ListFilter } from "../ui/list-search";
import { Notice } from "../ui/notice";
import { Pager } from "../ui/pager";
import { EmptyState, Loaded } from "../ui/states";
import { Toolbar, useListRequest } from "./parts";

const OUTCOME_LABELS = { done: "Done", refused: "Refused", failed: "Failed", unknown: "Unknown" };
const INTERFACE_LABELS = {
  console: "Console",
  trpc: "tRPC",
  rest: "REST",
  kafka: "Kafka",
  mqtt: "MQTT",
  amqp: "AMQP",
  environment: "Environment",
  command: "Command",
};

const NONE = "–";
const wayOf = (entry: AuditEntry): string => (entry.interface ? INTERFACE_LABELS[entry.interface] : NONE);

function Action({ entry }: { entry: AuditEntry }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const { time, user, target, address, node, tokenId, outcome, reason, details } = entry;
  const facts = {
    Time: formatTimestamp(time),
    User: user ?? "Not logged in",
    Target: target ?? NONE,
    Outcome: OUTCOME_LABELS[outcome],
    Interface: wayOf(entry),
    Address: address ?? NONE,
    Node: node,
    "Token or session": tokenId ?? NONE,
  };
  const lines = Object.entries(details).map(([name, value]) => `${name}: ${value}`);
  return (
    <>
      <button type="button" className={ROW_LINK} onClick={() => setOpen(true)}>
        {entry.action}
      </button>
      {isOpen && (
        <Dialog title={entry.action} onClose={() => setOpen(false)}>
          <div className="flex flex-col gap-4 p-5">
            {reason && <Notice tone="warning">{reason}</Notice>}
            <Facts facts={facts} />
            {lines.length > 0 && (
              <pre className="wrap-anywhere whitespace-pre-wrap rounded-md bg-sunken p-3 text-xs">
                {lines.join("\n")}
              </pre>
            )}
          </div>
        </Dialog>
      )}
    </>
  );
}

const COLUMNS: readonly Column<AuditEntry>[] = [
  { header: "Time", className: "w-44 max-md:hidden", cell: ({ time }) => formatDateTime(time) },
  { header: "User", className: "max-sm:hidden", cell: ({ user }) => user ?? NONE },
  { header: "Action", cell: (entry) => <Action entry={entry} /> },
  { header: "Target", cell: ({ target }) => target ?? NONE },
  { header: "Interface", className: "w-28 max-lg:hidden", cell: wayOf },
  { header: "Address", className: "w-32 max-xl:hidden", cell: ({ address }) => address ?? NONE },
  {
    header: "Outcome",
    className: "w-26",
    cell: ({ outcome }) => (
      <StatusLabel good={outcome === "failed" || outcome === "unknown" ? "partly" : outcome === "done"}>
        {OUTCOME_LABELS[outcome]}
      </StatusLabel>
    ),
  },
];

export function AuditTab(): ReactNode {
  const view = useViewState();
  const range = { from: view.count("from"), to: view.count("to") };
  const request = {
    ...useListRequest(),
    ...range,
    outcome: view.oneOf("outcome", OUTCOMES),
    interface: view.oneOf("interface", INTERFACES),
  };
  // A search may read much of the log, so only the plain list follows it.
  const isPlain = !(request.search || request.outcome || request.interface || request.cursor || range.to);
  const query = useQuery(
    trpc.audit.list.queryOptions(request, { ...POLLED, ...(!isPlain && { refetchInterval: false }) }),
  );
  return (
    <>
      <Toolbar searches="users, actions, targets">
        <ListFilter
          label="Filter by outcome"
          name="outcome"
          any="Any outcome"
          options={optionsOf(OUTCOME_LABELS)}
        />
        <ListFilter
          label="Filter by interface"
          name="interface"
          any="Any interface"
          options={optionsOf(INTERFACE_LABELS)}
        />
        <RangeFilter filter={range} timesOnly />
        {(["from", "to"] as const).map((end) => {
          const timeMs = range[end];
          return (
            timeMs !== undefined && (
              <Button key={end} size="small" onClick={() => changeList({ [end]: undefined })}>
                {end} {formatDateTime(timeMs)}
                <X />
              </Button>
            )
          );
        })}
      </Toolbar>
      <Card>
        <Loaded query={query}>
          {({ items, nextCursor }) => (
            <>
              {items.length > 0 ? (
                <DataTable label="Audit log" columns={COLUMNS} rows={items} rowId={({ id }) => id} />
              ) : (
                <EmptyState
                  icon={ScrollText}
                  title={
                    nextCursor ? "Nothing in this part of the log. Next searches further back" : "No entries"
                  }
                  description="Every admin change and console login is listed here, refused ones too."
                />
              )}
              <Pager nextCursor={nextCursor} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
