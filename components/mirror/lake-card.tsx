import { Table2 } from "lucide-react";
import Link from "next/link";
import type { ReactNode } from "react";
import type { LakeTopicView, MirrorView } from "@/engine/admin/types";
import { topicPath } from "../data/paths";
import { countOf, formatAge, formatBytes, formatCount } from "../format/units";
import { Card } from "../ui/card";
import { CommandLine } from "../ui/copy";
import { type Column, DataTable, ROW_LINK } from "../ui/data-table";
import { StatusLabel } from "../ui/labels";
import { Pager } from "../ui/pager";
import { EmptyState } from "../ui/states";
import { lakeQuery } from "./lake-query";

function LakeState({ failure, missed, lagMs }: LakeTopicView): ReactNode {
  if (failure) return <StatusLabel good={false}>Failing</StatusLabel>;
  if (missed) return <StatusLabel good="partly">Missed {countOf(missed.offsets, "offset")}</StatusLabel>;
  return <StatusLabel good>{lagMs > 0 ? "Collecting" : "Complete"}</StatusLabel>;
}

const COLUMNS: readonly Column<LakeTopicView>[] = [
  {
    header: "Topic",
    cell: ({ name }) => (
      <Link href={topicPath(name, { tab: "settings" })} prefetch={false} className={ROW_LINK}>
        {name}
      </Link>
    ),
  },
  { header: "State", className: "w-28 sm:w-48", cell: (topic) => <LakeState {...topic} /> },
  {
    header: "Waiting",
    className: "w-26 text-right",
    cell: ({ lagMs }) => (lagMs > 0 ? formatAge(lagMs) : "–"),
  },
  {
    header: "Files",
    className: "w-20 text-right max-lg:hidden",
    cell: (row) => formatCount(row.writtenFiles),
  },
  { header: "Rows", className: "w-32 text-right max-lg:hidden", cell: (row) => formatCount(row.writtenRows) },
  {
    header: "Size",
    className: "w-24 text-right max-sm:hidden",
    cell: (row) => formatBytes(row.writtenBytes),
  },
];

export function LakeCard({ mirror: { lake, url } }: { mirror: MirrorView }): ReactNode {
  const [first] = lake.items;
  return (
    <Card
      title="Data lake"
      description="Parquet files by topic and date. A message waits up to five minutes for its file. The counts are since the start."
    >
      {first ? (
        <DataTable label="Data lake" columns={COLUMNS} rows={lake.items} rowId={({ name }) => name} />
      ) : (
        <EmptyState
          icon={Table2}
          title="No topic is written to the lake"
          description="Turn on Data lake in a topic's settings, and query its messages with DuckDB or Spark."
        />
      )}
      <Pager parameter="lake" nextCursor={lake.nextCursor} />
      {first && url && (
        <div className="flex flex-col gap-2 border-t p-4">
          <p className="text-muted text-xs">To read {first.name} in DuckDB:</p>
          <CommandLine command={lakeQuery(url, first.prefix)} />
        </div>
      )}
    </Card>
  );
}
