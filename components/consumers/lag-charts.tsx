import type { ReactNode } from "react";
import type { LagPoint, MetricsRange } from "@/engine/admin/types";
import { LAG_STEPS } from "@/engine/admin/types";
import { useHistory } from "../charts/history";
import { type ChartSpec, TimeChart } from "../charts/time-chart";
import { formatCompact, formatRate } from "../format/units";

const CHARTS: readonly ChartSpec<LagPoint>[] = [
  {
    title: "Lag",
    format: formatCompact,
    unitBase: 1000,
    series: [{ label: "Messages", color: "var(--accent)", value: ({ lag }) => lag }],
  },
  {
    title: "Pace",
    format: formatRate,
    unitBase: 1000,
    series: [
      { label: "Arriving", color: "var(--accent)", value: ({ producedPerSecond }) => producedPerSecond },
      { label: "Consumed", color: "var(--outgoing)", value: ({ consumedPerSecond }) => consumedPerSecond },
    ],
  },
];

interface LagChartsProps {
  of: string;
  load(range: MetricsRange): Promise<LagPoint[]>;
  /** The readings above the lines. A point of a long range holds its step's peak, which is not how things are now. */
  now: Omit<LagPoint, "time"> | undefined;
}

/** Of a group or a queue. */
export function LagCharts({ of, load, now }: LagChartsProps): ReactNode {
  const history = useHistory({ key: of, load, steps: LAG_STEPS });
  return (
    <div className="grid gap-4 lg:grid-cols-2">
      {CHARTS.map((spec) => (
        <TimeChart
          key={spec.title}
          spec={spec}
          history={{ ...history, latest: now && { ...now, time: 0 } }}
        />
      ))}
    </div>
  );
}
