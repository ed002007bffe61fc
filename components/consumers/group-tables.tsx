import { UsersRound } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import { type ConsumerGroupView, type MemberSummary, type PartitionLag, sumOf } from "@/engine/admin/types";
import { topicPath } from "../data/paths";
import { useViewState } from "../data/view-state";
import { formatDateTime } from "../format/time";
import { countOf, formatAge, formatCount } from "../format/units";
import { Card } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { Dimmed, Tag } from "../ui/labels";
import { PAGE_SIZE, Pager, pageFrom } from "../ui/pager";
import { EmptyState } from "../ui/states";
import { type MemberRow, memberRowsOf, nameOf } from "./causes";
import { formatBehind, formatKnown, SlowTag } from "./labels";

type PartitionRow = PartitionLag & { readonly owner: MemberSummary | undefined };

/** The next message that the group will read, or the topic if there is none. */
function nextMessagePath({ topic, partition, offset, startOffset, lag }: PartitionLag): string {
  return topicPath(topic, lag ? { partition, offset: Math.max(offset ?? 0, startOffset ?? 0) } : {});
}

const PARTITION_COLUMNS: readonly Column<PartitionRow>[] = [
  {
    header: "Topic",
    cell: (row) => (
      <Link href={nextMessagePath(row)} prefetch={false} title={row.topic} className="link">
        {row.topic}
      </Link>
    ),
  },
  { header: "Partition", className: "w-18 text-right", cell: ({ partition }) => partition },
  { header: "Offset", className: "w-28 text-right max-sm:hidden", cell: ({ offset }) => formatKnown(offset) },
  {
    header: "End",
    className: "w-28 text-right max-lg:hidden",
    cell: ({ endOffset }) => formatKnown(endOffset),
  },
  {
    header: "Lag",
    className: "w-24 text-right max-sm:pr-4",
    cell: ({ lag }) => <Dimmed when={!lag}>{formatKnown(lag)}</Dimmed>,
  },
  {
    header: "Behind",
    className: "w-28 text-right max-sm:hidden",
    cell: ({ secondsBehind }) => <Dimmed when={!secondsBehind}>{formatBehind(secondsBehind)}</Dimmed>,
  },
  {
    header: "Committed",
    className: "w-36 text-right text-muted max-xl:hidden",
    cell: ({ committedAt }) =>
      committedAt === null ? (
        "never"
      ) : (
        <span title={formatDateTime(committedAt)}>{formatAge(Date.now() - committedAt)} ago</span>
      ),
  },
  {
    header: "Member",
    className: "pl-6 max-lg:hidden",
    cell: ({ owner }) =>
      owner ? <span title={owner.memberId}>{nameOf(owner)}</span> : <Dimmed when>none</Dimmed>,
  },
];

function describeAssignment({ assignment }: MemberSummary): string {
  return assignment.map(({ topic, partitions }) => `${topic} ${partitions.join(", ")}`).join("; ");
}

const MEMBER_COLUMNS: readonly Column<MemberRow>[] = [
  {
    header: "Member",
    cell: (member) => (
      <span title={member.memberId} className="font-medium">
        {member.isSlow && <SlowTag />}
        {nameOf(member)} {member.instanceId !== null && <Tag>static</Tag>}
      </span>
    ),
  },
  {
    header: "Member id",
    className: "text-muted max-xl:hidden",
    cell: ({ memberId }) => <span title={memberId}>{memberId}</span>,
  },
  { header: "Host", className: "w-36 max-sm:hidden", cell: ({ clientHost }) => clientHost },
  {
    header: "Partitions",
    className: "w-20 text-right max-sm:hidden",
    cell: ({ assignment }) => formatCount(sumOf(assignment, ({ partitions }) => partitions.length)),
  },
  {
    header: "Lag",
    className: "w-24 text-right",
    cell: ({ lag }) => <Dimmed when={!lag}>{formatCount(lag)}</Dimmed>,
  },
  {
    header: "Behind",
    className: "w-28 text-right max-lg:pr-4",
    cell: ({ secondsBehind }) => <Dimmed when={!secondsBehind}>{formatBehind(secondsBehind)}</Dimmed>,
  },
  {
    header: "Assignment",
    className: "pl-6 max-lg:hidden",
    cell: (member) => {
      const text = describeAssignment(member);
      return text ? <span title={text}>{text}</span> : <Dimmed when>none</Dimmed>;
    },
  },
];

export function PartitionTable({ group }: { group: ConsumerGroupView }): ReactNode {
  const { items, nextCursor } = pageFrom(group.partitions, useViewState().count("cursor") ?? 0, PAGE_SIZE);
  const members = new Map<string | null, MemberSummary>(
    group.members.map((member) => [member.memberId, member]),
  );
  const rows = items.map((row) => ({ ...row, owner: members.get(row.memberId) }));
  if (rows.length === 0) {
    return (
      <Card>
        <EmptyState
          title="The group has no offsets"
          description="They appear when a member is assigned partitions, or commits."
        />
      </Card>
    );
  }
  return (
    <Card>
      <DataTable
        label="Partitions"
        columns={PARTITION_COLUMNS}
        rows={rows}
        rowId={(row) => `${row.partition} ${row.topic}`}
      />
      <Pager nextCursor={nextCursor}>{countOf(group.partitions.length, "partition")}</Pager>
    </Card>
  );
}

export function MemberTable({ group }: { group: ConsumerGroupView }): ReactNode {
  const { items, nextCursor } = pageFrom(memberRowsOf(group), useViewState().count("cursor") ?? 0, PAGE_SIZE);
  if (items.length === 0) {
    return (
      <Card>
        <EmptyState
          icon={UsersRound}
          title="The group has no members"
          description="It keeps its offsets for 7 days."
        />
      </Card>
    );
  }
  return (
    <Card>
      <DataTable label="Members" columns={MEMBER_COLUMNS} rows={items} rowId={({ memberId }) => memberId} />
      <Pager nextCursor={nextCursor}>
        {countOf(group.members.length, "member")}, in generation {formatCount(group.generation)}
      </Pager>
    </Card>
  );
}
