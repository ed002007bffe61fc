import { useQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import type { ReactNode } from "react";
import type { HistoryRow } from "@/engine/admin/types";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { formatDateTime } from "../format/time";
import { countOf } from "../format/units";
import { Card } from "../ui/card";
import { StatusDot, type Tone } from "../ui/labels";
import { Pager } from "../ui/pager";
import { EmptyState, Loaded } from "../ui/states";
import { groupName, listNodes } from "./group-name";

const PAGE_SIZE = 10;

const KINDS: Readonly<Record<HistoryRow["kind"], { label: string; tone: Tone }>> = {
  created: { label: "Created", tone: "good" },
  election: { label: "Leader elected", tone: "busy" },
  offline: { label: "Went offline", tone: "bad" },
  shrink: { label: "ISR shrank", tone: "warning" },
  expand: { label: "ISR grew", tone: "good" },
  move: { label: "Move", tone: "busy" },
};

function outcomeOf({ kind, leaders, isr }: HistoryRow): string {
  if (kind === "election") return ` · led by ${listNodes(leaders)}`;
  return isr && (kind === "shrink" || kind === "expand") ? ` · in sync: ${isr.join(", ")}` : "";
}

function Event({ row, topic }: { row: HistoryRow; topic?: string }): ReactNode {
  const { label, tone } = KINDS[row.kind];
  const names = row.groups.map((group) => groupName(group, topic));
  return (
    <li className="grid grid-cols-[auto_minmax(0,1fr)_auto] items-center gap-x-2 px-4 py-2">
      <StatusDot tone={tone} />
      <span className="font-medium">{label}</span>
      <time className="text-muted text-xs">{formatDateTime(row.time)}</time>
      <p className="wrap-anywhere col-span-2 col-start-2">{row.cause}.</p>
      <p title={names.join("\n")} className="col-span-2 col-start-2 truncate text-muted text-xs">
        {row.groupCount > 1 ? countOf(row.groupCount, "group") : names[0]}
        {outcomeOf(row)}
      </p>
    </li>
  );
}

export function EventHistory({ topic }: { topic?: string }): ReactNode {
  const query = useQuery(
    trpc.cluster.history.queryOptions(
      { topic, limit: PAGE_SIZE, cursor: useViewState().text("events") },
      POLLED,
    ),
  );
  return (
    <Card title="History" description="Elections and changes of the in-sync replicas (ISR).">
      <Loaded query={query}>
        {({ items, nextCursor }) => (
          <>
            {items.length === 0 && (
              <EmptyState
                icon={History}
                title="Nothing has changed"
                description="Stop a node, and its failover shows here."
              />
            )}
            <ol aria-label="History" className="divide-y not-empty:border-t">
              {items.map((row) => (
                <Event key={`${row.time} ${row.kind} ${row.cause}`} row={row} topic={topic} />
              ))}
            </ol>
            <Pager parameter="events" nextCursor={nextCursor} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
