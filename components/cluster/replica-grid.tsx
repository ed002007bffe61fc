import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ArrowRightLeft, Zap } from "lucide-react";
import { type CSSProperties, type ReactNode, useMemo, useState } from "react";
import type { GroupHealth, GroupView, NodeView } from "@/engine/admin/types";
import { trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { Card } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { StatusDot, type Tone } from "../ui/labels";
import { MenuItem, MenuLabel, RowMenu } from "../ui/menu";
import { describePage, Pager } from "../ui/pager";
import { Loaded } from "../ui/states";
import { ForceElectionDialog, MoveDialog } from "./group-dialogs";
import { GroupName, groupName } from "./group-name";
import { ReplicaCell, ReplicaLegend } from "./replica-cell";
import { CLUSTER_POLL_MS } from "./use-cluster";

const PAGE_SIZE = 20;

const HEALTHS: Readonly<Record<GroupHealth, { label: string; tone: Tone }>> = {
  offline: { label: "No leader", tone: "bad" },
  "under-min-isr": { label: "Refusing writes", tone: "bad" },
  "under-replicated": { label: "Under-replicated", tone: "warning" },
  moving: { label: "Moving", tone: "busy" },
  healthy: { label: "Healthy", tone: "good" },
};

/** Kept outside the rows, which change places and pages while a dialog is open. */
type Asked = { action: "move" | "elect"; group: GroupView };

function GroupMenu({
  group,
  name,
  ask,
}: {
  group: GroupView;
  name: string;
  ask(asked: Asked): void;
}): ReactNode {
  const offline = group.health === "offline";
  return (
    <RowMenu name={name}>
      <MenuLabel>
        {HEALTHS[group.health].label} · group {group.id} · epoch {group.leaderEpoch} · writes need{" "}
        {group.minIsr} in sync
      </MenuLabel>
      {offline ? (
        <MenuItem needs="operate" className="text-danger" onSelect={() => ask({ action: "elect", group })}>
          <Zap />
          Force an election…
        </MenuItem>
      ) : (
        <MenuItem
          needs="operate"
          className="data-disabled:cursor-default data-disabled:opacity-50"
          disabled={group.kind === "catalog"}
          onSelect={() => ask({ action: "move", group })}
        >
          <ArrowRightLeft />
          Move replicas…
        </MenuItem>
      )}
    </RowMenu>
  );
}

function columnsFor(
  nodeIds: number[],
  topic: string | undefined,
  ask: (asked: Asked) => void,
): Column<GroupView>[] {
  return [
    {
      header: "Partition",
      cell: (group) => (
        <span className="flex items-center gap-2">
          <span title={HEALTHS[group.health].label} className="flex">
            <StatusDot tone={HEALTHS[group.health].tone} />
            <span className="sr-only">{HEALTHS[group.health].label}</span>
          </span>
          <GroupName group={group} topic={topic} />
        </span>
      ),
    },
    ...nodeIds.map((id) => ({
      header: `Node ${id}`,
      className: "w-13 px-0.5 max-sm:text-center sm:w-38 sm:px-1",
      cell: ({ members }: GroupView) => <ReplicaCell member={members.find(({ node }) => node === id)} />,
    })),
    {
      header: "Actions",
      headerHidden: true,
      className: "w-11 pl-1 last:pr-2",
      cell: (group) => <GroupMenu group={group} name={groupName(group, topic)} ask={ask} />,
    },
  ];
}

export function ReplicaGrid({ nodes, topic }: { nodes: NodeView[]; topic?: string }): ReactNode {
  const [asked, ask] = useState<Asked>();
  const query = useQuery(
    trpc.cluster.groups.queryOptions(
      { topic, limit: PAGE_SIZE, cursor: useViewState().text("groups") },
      { refetchInterval: CLUSTER_POLL_MS, placeholderData: keepPreviousData },
    ),
  );
  const nodeIds = nodes.map(({ id }) => id).join();
  const columns = useMemo(() => columnsFor(nodeIds.split(",").map(Number), topic, ask), [nodeIds, topic]);
  const dialog = asked && {
    group: asked.group,
    name: groupName(asked.group, topic),
    onClose: () => ask(undefined),
  };

  return (
    <Card
      title="Replicas"
      description="Problems first. Small topics share a group, and so its leader and replicas."
    >
      <ReplicaLegend />
      <Loaded query={query}>
        {({ items, total, nextCursor }) => (
          <>
            <div className="overflow-x-auto">
              <div
                style={{ "--nodes": nodes.length } as CSSProperties}
                className="min-w-[calc(10rem+3.25rem*var(--nodes))] sm:min-w-[calc(12rem+9.5rem*var(--nodes))]"
              >
                <DataTable label="Replicas" columns={columns} rows={items} rowId={({ id }) => id} />
              </div>
            </div>
            <Pager parameter="groups" nextCursor={nextCursor}>
              {describePage({ items, total }, "replica group")}
            </Pager>
          </>
        )}
      </Loaded>
      {dialog && asked.action === "move" && <MoveDialog {...dialog} nodes={nodes} />}
      {dialog && asked.action === "elect" && <ForceElectionDialog {...dialog} />}
    </Card>
  );
}
