import type { ReactNode } from "react";
import type { OffsetMove, ResetOutcome } from "@/engine/admin/types";
import { countOf, formatCount } from "../format/units";
import { Card } from "../ui/card";
import { type Column, DataTable } from "../ui/data-table";
import { Notice } from "../ui/notice";
import { formatKnown } from "./labels";

const ROWS_SHOWN = 200;

const COLUMNS: readonly Column<OffsetMove>[] = [
  { header: "Topic", cell: ({ topic }) => <span title={topic}>{topic}</span> },
  { header: "Partition", className: "w-18 text-right", cell: ({ partition }) => partition },
  { header: "From", className: "w-18 text-right text-muted sm:w-24", cell: ({ from }) => formatKnown(from) },
  {
    header: "To",
    className: "w-20 text-right font-medium max-sm:pr-4 sm:w-24",
    cell: ({ to }) => formatCount(to),
  },
  { header: "Lag after", className: "w-26 text-right max-sm:hidden", cell: ({ lag }) => formatCount(lag) },
];

function describe({ skipped, replayed, partitions }: ResetOutcome): string {
  const effects = [
    ...(skipped > 0 ? [`skip ${countOf(skipped, "message")}`] : []),
    ...(replayed > 0 ? [`read ${countOf(replayed, "message")} again`] : []),
  ];
  if (effects.length > 0) return `The group will ${effects.join(", and ")}.`;
  const movesSome = partitions.some(({ from, to }) => from !== to);
  return movesSome ? "The group will start from these offsets." : "The group is there already.";
}

export function ResetPreview({ outcome }: { outcome: ResetOutcome }): ReactNode {
  const { warnings, partitions, skipped } = outcome;
  return (
    <>
      {warnings.length > 0 && <Notice tone="warning">{warnings.join("\n")}</Notice>}
      {partitions.length > 0 && (
        <>
          <Notice tone={skipped > 0 ? "warning" : "info"}>{describe(outcome)}</Notice>
          <Card className="max-h-72 overflow-y-auto">
            <DataTable
              label="Preview"
              columns={COLUMNS}
              rows={partitions.slice(0, ROWS_SHOWN)}
              rowId={({ topic, partition }) => `${partition} ${topic}`}
            />
            {partitions.length > ROWS_SHOWN && (
              <p className="border-t px-4 py-2 text-muted text-xs">
                And {formatCount(partitions.length - ROWS_SHOWN)} more
              </p>
            )}
          </Card>
        </>
      )}
    </>
  );
}
