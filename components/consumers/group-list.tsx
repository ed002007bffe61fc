import { useQuery } from "@tanstack/react-query";
import { UsersRound } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import type { ConsumerGroupListRequest, ConsumerGroupSummary } from "@/engine/admin/types";
import { Sparkline } from "../charts/sparkline";
import { groupPath } from "../data/paths";
import { POLLED, trpc } from "../data/trpc";
import { useViewState } from "../data/view-state";
import { kcatBroker, shellQuote } from "../format/commands";
import { formatCount } from "../format/units";
import { Card } from "../ui/card";
import { ClientCommand } from "../ui/client-command";
import { type Column, ROW_LINK } from "../ui/data-table";
import { Dimmed } from "../ui/labels";
import { Notice } from "../ui/notice";
import { PagedTable } from "../ui/paged-table";
import { PAGE_SIZE } from "../ui/pager";
import { EmptyState } from "../ui/states";
import { GROUP_BULK } from "./group-bulk";
import { formatBehind, formatCatchUp, formatKnown, StateLabel } from "./labels";

const COLUMNS: readonly Column<ConsumerGroupSummary>[] = [
  {
    header: "Group",
    cell: ({ id }) => (
      <Link href={groupPath(id)} prefetch={false} title={id} className={ROW_LINK}>
        {id}
      </Link>
    ),
  },
  {
    header: "Topics",
    className: "text-muted max-xl:hidden",
    cell: ({ topics }) => topics.slice(0, 20).join(", "),
  },
  { header: "State", className: "w-28 max-sm:hidden", cell: ({ state }) => <StateLabel state={state} /> },
  {
    header: "Members",
    className: "w-20 text-right max-sm:hidden lg:max-xl:hidden",
    cell: ({ memberCount }) => <Dimmed when={memberCount === 0}>{formatCount(memberCount)}</Dimmed>,
  },
  {
    header: "Lag",
    className: "w-24 text-right max-sm:pr-4",
    cell: ({ lag }) => <Dimmed when={!lag}>{formatKnown(lag)}</Dimmed>,
  },
  {
    header: "Lag over five minutes",
    headerHidden: true,
    className: "w-26 max-lg:hidden",
    cell: ({ recentLag }) => <Sparkline values={recentLag} />,
  },
  {
    header: "Behind",
    className: "w-28 text-right max-sm:hidden",
    cell: ({ secondsBehind }) => <Dimmed when={!secondsBehind}>{formatBehind(secondsBehind)}</Dimmed>,
  },
  { header: "Catches up in", className: "w-30 text-right max-lg:hidden", cell: formatCatchUp },
];

export function NoGroups({ title, topic }: { title: string; topic: string }): ReactNode {
  return (
    <EmptyState icon={UsersRound} title={title} description="A Kafka consumer makes one by naming it:">
      <ClientCommand
        of={(node) =>
          `kcat ${kcatBroker(node)} -X auto.offset.reset=earliest -G readers -- ${shellQuote(topic)}`
        }
      />
    </EmptyState>
  );
}

interface GroupListProps {
  filter: Omit<ConsumerGroupListRequest, "limit" | "cursor">;
  empty: ReactNode;
}

export function GroupList({ filter, empty }: GroupListProps): ReactNode {
  const request = { ...filter, cursor: useViewState().text("cursor"), limit: PAGE_SIZE };
  const query = useQuery(trpc.groups.list.queryOptions(request, POLLED));
  return (
    <>
      {query.data?.incomplete && (
        <Notice tone="warning">
          Some groups may be missing: their coordinator is loading, or did not answer.
        </Notice>
      )}
      <Card>
        <PagedTable
          label="Consumer groups"
          noun="group"
          query={query}
          columns={COLUMNS}
          bulk={GROUP_BULK}
          empty={empty}
        />
      </Card>
    </>
  );
}
