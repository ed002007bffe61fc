import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { GroupView } from "@/engine/admin/types";
import { trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { countOf, formatBytes } from "../format/units";
import { Button } from "../ui/button";
import { Card } from "../ui/card";
import { Meter } from "../ui/meter";
import { Pager } from "../ui/pager";
import { ErrorNotice } from "../ui/states";
import { GroupName, groupName, listNodes } from "./group-name";
import { CLUSTER_POLL_MS } from "./use-cluster";

const PAGE_SIZE = 5;

function progressOf({ members, bytes, health }: GroupView): { copied: number; total: number; text: string } {
  const joining = members.filter(({ move }) => move === "joining");
  const total = (bytes ?? 0) * joining.length;
  const left = joining.reduce(
    (sum, { state, lagBytes }) =>
      sum + (state === "lagging" || state === "offline" ? (lagBytes ?? bytes ?? 0) : 0),
    0,
  );
  const down = joining.filter(({ state }) => state === "offline").map(({ node }) => node);
  let text = left > 0 ? `${formatBytes(left)} left` : "Finishing";
  if (down.length > 0) text = `Waits for ${listNodes(down)}`;
  else if (health === "offline" || bytes === null) text = "Waits for a leader";
  return { copied: Math.max(0, total - left), total, text };
}

function Move({ group, topic }: { group: GroupView; topic?: string }): ReactNode {
  const cancel = useMutation(trpc.cluster.cancelMove.mutationOptions());
  const { copied, total, text } = progressOf(group);
  const name = groupName(group, topic);
  return (
    <li className="flex flex-col gap-2 px-4 py-2">
      <div className="grid grid-cols-[minmax(0,1fr)_auto] items-center gap-x-4 gap-y-1 md:grid-cols-[minmax(0,1fr)_12rem_minmax(0,1fr)_auto]">
        <GroupName group={group} topic={topic} />
        <span className="text-muted">
          {group.replicas.join(", ")} → {group.target?.join(", ")}
        </span>
        <span className="flex items-center gap-3">
          <Meter label={`Move of ${name}`} value={copied} max={total} />
          <span className="w-28 shrink-0 text-muted text-xs">{text}</span>
        </span>
        <Button
          needs="operate"
          size="small"
          className={group.target?.length === group.replicas.length ? undefined : "invisible"}
          aria-label={`Cancel the move of ${name}`}
          busy={cancel.isPending}
          onClick={() => cancel.mutate({ id: group.id })}
        >
          Cancel
        </Button>
      </div>
      <ErrorNotice error={cancel.error} />
    </li>
  );
}

export function MovesCard({ topic }: { topic?: string }): ReactNode {
  const { data } = useQuery(
    trpc.cluster.groups.queryOptions(
      { topic, moving: true, limit: PAGE_SIZE, cursor: useViewState().text("moves") },
      { refetchInterval: CLUSTER_POLL_MS, placeholderData: keepPreviousData },
    ),
  );
  if (!data?.total) return null;
  return (
    <Card
      title="Moves"
      description="The old replicas go once the new ones are in sync. Clients keep working."
    >
      <ul aria-label="Moves" className="divide-y border-t">
        {data.items.map((group) => (
          <Move key={group.id} group={group} topic={topic} />
        ))}
      </ul>
      <Pager parameter="moves" nextCursor={data.nextCursor}>
        {countOf(data.total, "group")} moving
      </Pager>
    </Card>
  );
}
