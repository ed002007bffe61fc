import type { ReactNode } from "react";
import type { NodeDisk } from "@/engine/admin/types";
import { withQuery } from "../data/paths";
import { formatAge, formatBytes } from "../format/units";
import { Card } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { Figure, FigureStrip } from "../ui/figures";
import { Meter } from "../ui/meter";

const YEAR_SECONDS = 365 * 86_400;

function formatTimeLeft({ secondsUntilFull, growthBytesPerSecond }: NodeDisk): string {
  if (secondsUntilFull === 0) return "Full now";
  if (secondsUntilFull === null) return growthBytesPerSecond === null ? "–" : "Not filling";
  return secondsUntilFull > YEAR_SECONDS ? "Over a year" : formatAge(1000 * secondsUntilFull);
}

function formatGrowth(bytesPerSecond: number | null): string {
  if (bytesPerSecond === null) return "–";
  return `${bytesPerSecond < 0 ? "−" : ""}${formatBytes(3600 * Math.abs(bytesPerSecond))}/h`;
}

const timeLeftOf = ({ secondsUntilFull }: NodeDisk): number => secondsUntilFull ?? Number.MAX_VALUE;

export function DiskFigures({ nodes }: { nodes: readonly NodeDisk[] | undefined }): ReactNode {
  const first = nodes?.toSorted((a, b) => timeLeftOf(a) - timeLeftOf(b))[0];
  const sum = (of: (node: NodeDisk) => number | null): number =>
    nodes?.reduce((total, node) => total + (of(node) ?? 0), 0) ?? 0;
  const bytes = (of: (node: NodeDisk) => number): string | undefined => nodes && formatBytes(sum(of));
  const isMeasured = first && first.growthBytesPerSecond !== null;
  const growth = sum((node) => node.growthBytesPerSecond);
  const otherGrowth = growth - sum((node) => node.engineGrowthBytesPerSecond);
  const which =
    nodes?.length === 1 || first?.secondsUntilFull === null ? "At this pace" : `Node ${first?.id} first`;
  return (
    <FigureStrip label="The disk now">
      <Figure
        label="Full in"
        value={first && formatTimeLeft(first)}
        detail={first && (isMeasured ? which : "Measuring")}
      />
      <Figure
        label="Growth"
        value={first && formatGrowth(isMeasured ? growth : null)}
        detail={isMeasured && `Over ${formatAge(1000 * first.observedSeconds)}`}
      />
      <Figure
        label="Free"
        value={bytes((node) => node.freeBytes)}
        detail={
          nodes && `Of ${bytes((node) => node.totalBytes)}, ${bytes((node) => node.reserveBytes)} reserved`
        }
      />
      <Figure
        label="segment"
        href={withQuery("/topics", { engine: "segment" })}
        value={bytes((node) => node.segmentBytes)}
        detail="Files for each partition"
      />
      <Figure
        label="kv"
        href={withQuery("/topics", { engine: "kv" })}
        value={bytes((node) => node.kvBytes)}
        detail="One shared log"
      />
      <Figure
        label="All else"
        value={bytes((node) =>
          Math.max(0, node.totalBytes - node.freeBytes - node.kvBytes - node.segmentBytes),
        )}
        detail={
          otherGrowth > Math.abs(growth) / 2
            ? `Most growth: ${formatGrowth(otherGrowth)}`
            : "Indexes, other programs"
        }
      />
    </FigureStrip>
  );
}

const COLUMNS: readonly Column<NodeDisk>[] = [
  { header: "Node", className: "w-20", cell: ({ id }) => id },
  {
    header: "In use",
    className: "max-sm:hidden",
    cell: ({ id, totalBytes, freeBytes }) => (
      <Meter label={`Disk in use on node ${id}`} value={totalBytes - freeBytes} max={totalBytes} />
    ),
  },
  {
    header: "segment",
    className: "w-28 text-right max-lg:hidden",
    cell: (node) => formatBytes(node.segmentBytes),
  },
  { header: "kv", className: "w-28 text-right max-lg:hidden", cell: (node) => formatBytes(node.kvBytes) },
  { header: "Free", className: "w-28 text-right", cell: (node) => formatBytes(node.freeBytes) },
  {
    header: "Growth",
    className: "w-32 text-right max-sm:hidden",
    cell: (node) => formatGrowth(node.growthBytesPerSecond),
  },
  { header: "Full in", className: "w-32 text-right", cell: formatTimeLeft },
];

export function NodeDisks({ nodes }: { nodes: readonly NodeDisk[] }): ReactNode {
  return (
    <Card title="Live nodes">
      <DataTable label="Disks by node" columns={COLUMNS} rows={nodes} rowId={({ id }) => id} />
    </Card>
  );
}
