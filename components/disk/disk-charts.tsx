import type { ReactNode } from "react";
import type { DiskPoint } from "@/engine/admin/types";
import { RangePicker, useHistory } from "../charts/history";
import { NodePicker, usePickedNode } from "../charts/node-picker";
import { type ChartSpec, TimeChart } from "../charts/time-chart";
import { api } from "../data/trpc";
import { formatBytes } from "../format/units";
import { colorOf } from "../ui/labels";

const BYTES = { format: formatBytes, unitBase: 1024 } as const;

const CHARTS: readonly ChartSpec<DiskPoint>[] = [
  {
    title: "Space by engine",
    ...BYTES,
    series: [
      { label: "segment", color: colorOf("segment"), value: (point) => point.segmentBytes },
      { label: "kv", color: colorOf("kv"), value: (point) => point.kvBytes },
    ],
  },
  {
    title: "Free space",
    ...BYTES,
    series: [{ label: "Free", color: "var(--accent)", value: (point) => point.freeBytes }],
  },
];

export function DiskCharts(): ReactNode {
  const node = usePickedNode();
  const history = useHistory({
    key: `disk ${node}`,
    load: (range) => api.disk.history.query({ range, node }),
  });
  return (
    <>
      <div className="mt-2 flex flex-wrap items-center gap-2">
        <h2 className="flex-1 font-semibold text-[0.9375rem] max-sm:basis-full">History</h2>
        <NodePicker />
        <RangePicker />
      </div>
      <div className="grid gap-4 lg:grid-cols-2">
        {CHARTS.map((spec) => (
          <TimeChart key={spec.title} spec={spec} history={history} />
        ))}
      </div>
    </>
  );
}
