import type { ReactNode } from "react";
import type { PartitionView, TopicView } from "@/engine/admin/types";
import { Replication } from "../cluster/replication";
import { useCluster } from "../cluster/use-cluster";
import { useViewState } from "../data/view-state";
import { countOf, formatBytes, formatCount } from "../format/units";
import { Card } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { EngineLabel, StatusLabel } from "../ui/labels";
import { Meter } from "../ui/meter";
import { PAGE_SIZE, Pager, pageFrom } from "../ui/pager";
import { ViewLink } from "../ui/view-link";

/** Only a partition's leader knows its figures. */
const UNKNOWN = "–";
const offset = (value: number | null): string => (value === null ? UNKNOWN : formatCount(value));

type Row = PartitionView & { largestBytes: number };

const COLUMNS: readonly Column<Row>[] = [
  {
    header: "Partition",
    className: "w-20 sm:w-28",
    cell: ({ id }) => (
      <ViewLink
        view={{ tab: undefined, partition: id }}
        aria-label={`Messages of partition ${id}`}
        className="link font-medium"
      >
        {id}
      </ViewLink>
    ),
  },
  {
    header: "Leader",
    className: "w-18 max-lg:hidden",
    cell: ({ leader }) => (leader < 0 ? "None" : `Node ${leader}`),
  },
  { header: "Epoch", className: "w-16 max-[87rem]:hidden", cell: ({ leaderEpoch }) => leaderEpoch },
  { header: "Replicas", className: "w-20 max-xl:hidden", cell: ({ replicas }) => replicas.join(", ") },
  {
    header: "In sync (ISR)",
    className: "sm:w-32",
    cell: ({ isr, replicas, leader }) => (
      <StatusLabel good={leader >= 0 && (isr.length >= replicas.length || "partly")}>
        {isr.join(", ")}
        <span className="text-muted">
          ({isr.length} of {replicas.length})
        </span>
      </StatusLabel>
    ),
  },
  {
    header: "Start offset",
    className: "w-28 text-right max-sm:hidden",
    cell: ({ startOffset }) => offset(startOffset),
  },
  {
    header: "High watermark",
    className: "w-32 text-right max-lg:hidden",
    cell: ({ highWatermark }) => offset(highWatermark),
  },
  { header: "End offset", className: "text-right", cell: ({ endOffset }) => offset(endOffset) },
  {
    header: "Size",
    className: "text-right max-sm:w-22",
    cell: ({ bytes }) => (bytes === null ? UNKNOWN : formatBytes(bytes)),
  },
  {
    header: "Against the largest",
    headerHidden: true,
    className: "w-24 max-2xl:hidden",
    cell: ({ bytes, largestBytes }) => (
      <Meter label="Size against the largest partition" value={bytes ?? 0} max={largestBytes} />
    ),
  },
  {
    header: "Stored on",
    className: "w-44 pl-4 max-xl:hidden",
    cell: ({ id, spans }) => (
      <ViewLink view={{ tab: "storage", partition: id }} className="flex gap-3 hover:text-accent">
        {[...new Set(spans.map(({ engine }) => engine))].map((engine) => (
          <EngineLabel key={engine} engine={engine} />
        ))}
      </ViewLink>
    ),
  },
];

export function PartitionsTab({ topic: { name, partitions } }: { topic: TopicView }): ReactNode {
  const { items, nextCursor } = pageFrom(partitions, useViewState().count("start") ?? 0, PAGE_SIZE);
  const largestBytes = partitions.reduce((largest, { bytes }) => Math.max(largest, bytes ?? 0), 0);
  const cluster = useCluster().data;
  return (
    <>
      {cluster?.etcd && <Replication cluster={cluster} topic={name} />}
      <Card title={cluster?.etcd ? "Offsets and sizes" : undefined}>
        <DataTable
          label="Partitions"
          columns={COLUMNS}
          rows={items.map((partition) => ({ ...partition, largestBytes }))}
          rowId={({ id }) => id}
        />
        <Pager parameter="start" nextCursor={nextCursor}>
          {countOf(partitions.length, "partition")}
        </Pager>
      </Card>
    </>
  );
}
