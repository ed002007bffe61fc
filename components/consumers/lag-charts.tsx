import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { LagPoint } from "@/engine/admin/types";
import { useRange } from "../charts/history";
import { type ChartSpec, TimeChart } from "../charts/time-chart";
import { trpc } from "../data/trpc";
import { formatCompact, formatRate } from "../format/units";

/** The broker takes a sample this often. */
const REFRESH_MS = 5_000;

const CHARTS: readonly ChartSpec<LagPoint>[] = [
  {
    title: "Lag",
    format: formatCompact,
    unitBase: 1000,
    series: [{ label: "Messages", color: "var(--accent)", value: ({ lag }) => lag }],
  },
  {
    title: "Consumption",
    format: formatRate,
    unitBase: 1000,
    series: [
      { label: "Committed", color: "var(--outgoing)", value: ({ consumedPerSecond }) => consumedPerSecond },
    ],
  },
];

export function LagCharts({ id }: { id: string }): ReactNode {
  const range = useRange();
  const { data, error } = useQuery(
    trpc.groups.history.queryOptions({ id, range }, { refetchInterval: REFRESH_MS }),
  );
  return (
    <div className="grid gap-4 lg:grid-cols-2">
      {CHARTS.map((spec) => (
        <TimeChart
          key={spec.title}
          spec={spec}
          history={{ range, points: data, error, latest: data?.at(-1) }}
        />
      ))}
    </div>
  );
}
