import { type ReactNode, useMemo } from "react";
import { Area, AreaChart, type AreaProps, CartesianGrid, Tooltip, XAxis, YAxis } from "recharts";
import type { MetricsRange } from "@/engine/admin/types";
import { describeError, type RequestError } from "../data/errors";
import { formatDateTime } from "../format/time";
import { Card } from "../ui/card";
import { Swatch } from "../ui/labels";
import { Skeleton } from "../ui/states";
import { formatTick, type Row, timeTicks, valueTicks, windowStart, withGaps } from "./axes";

export interface Series<Point> {
  readonly label: string;
  readonly color: string;
  value(point: Point): number | null;
}

export interface ChartSpec<Point> {
  readonly title: string;
  readonly series: readonly Series<Point>[];
  readonly unitBase: 1000 | 1024;
  format(value: number): string;
}

export interface History<Point> {
  readonly range: MetricsRange;
  readonly stepSeconds: number;
  readonly points: readonly Point[] | undefined;
  readonly error: RequestError | null;
  /** The last second, whatever the range. */
  readonly latest: Point | undefined;
}

interface ChartProps<Point> {
  spec: ChartSpec<Point>;
  history: History<Point>;
}

const AXIS = { axisLine: false, tickLine: false, tick: { fill: "var(--muted)", fontSize: 11 } };

function Readings<Point>({ spec, point }: { spec: ChartSpec<Point>; point: Point | undefined }): ReactNode {
  return spec.series.map(({ label, color, value }) => {
    const reading = point && value(point);
    return (
      <li key={label} className="min-w-0">
        <span className="flex items-center gap-1.5 text-muted text-xs">
          <Swatch color={color} />
          {label}
        </span>
        <span className="block truncate font-medium">
          {typeof reading === "number" ? spec.format(reading) : "–"}
        </span>
      </li>
    );
  });
}

/** A reading between two gaps has no line to lie on, so it gets a dot. Most series have none, and skip the work. */
function loneDots<Point>(
  rows: readonly Row<Point>[],
  { value, color }: Series<Point>,
): AreaProps<Row<Point>, number>["dot"] {
  const known = rows.map(({ point }) => point !== undefined && value(point) !== null);
  const alone = known.map((isKnown, index) => isKnown && !known[index - 1] && !known[index + 1]);
  if (!alone.includes(true)) return false;
  return ({ cx, cy, index }) => alone[index] && <circle key={index} cx={cx} cy={cy} r={1.5} fill={color} />;
}

type PlotProps<Point> = Omit<History<Point>, "latest"> & { spec: ChartSpec<Point> };

function Plot<Point extends { time: number }>({
  spec,
  range,
  stepSeconds,
  points,
  error,
}: PlotProps<Point>): ReactNode {
  if (!points && error) return <p className="p-4 text-center text-danger">{describeError(error)}</p>;
  if (!points) return <Skeleton className="mx-2 h-full" />;

  const endMs = points.at(-1)?.time ?? Date.now();
  const startMs = windowStart(endMs, range, points[0]?.time);
  const peak = Math.max(0, ...spec.series.flatMap(({ value }) => points.map((point) => value(point) ?? 0)));
  const rows = withGaps(points, stepSeconds);
  const ticks = valueTicks(peak, spec.unitBase);
  return (
    <AreaChart
      responsive
      title={spec.title}
      data={rows}
      width="100%"
      height="100%"
      margin={{ top: 8, right: 20 }}
    >
      <CartesianGrid vertical={false} stroke="var(--line)" />
      <XAxis
        {...AXIS}
        dataKey="time"
        type="number"
        height={24}
        allowDataOverflow
        domain={[startMs, endMs]}
        ticks={timeTicks(startMs, endMs)}
        tickFormatter={formatTick}
      />
      <YAxis
        {...AXIS}
        width={68}
        interval={0}
        allowDataOverflow
        ticks={ticks}
        domain={[0, ticks.at(-1) ?? 1]}
        tickFormatter={(value: number) => spec.format(value).replace(" ", "\u00a0")}
      />
      <Tooltip
        isAnimationActive={false}
        filterNull={false}
        cursor={{ stroke: "var(--line-strong)" }}
        content={({ payload, label }) =>
          // The row under the pointer is gone for a moment when the data changes.
          payload[0]?.payload && (
            <div className="rounded-lg border bg-surface px-3 py-2 shadow-lg">
              <p className="mb-1 text-muted text-xs">
                {payload[0].payload.point ? formatDateTime(Number(label)) : "Not recorded"}
              </p>
              <ul className="flex gap-4">
                <Readings spec={spec} point={payload[0].payload.point} />
              </ul>
            </div>
          )
        }
      />
      {/* The first series is the main one, so it is drawn last, on top. */}
      {spec.series.toReversed().map(({ label, color, value }) => (
        <Area
          key={label}
          name={label}
          dataKey={({ point }: Row<Point>) => (point ? value(point) : null)}
          stroke={color}
          strokeWidth={1.5}
          strokeLinejoin="round"
          fill={color}
          fillOpacity={0.07}
          isAnimationActive={false}
          activeDot={{ r: 3, strokeWidth: 0 }}
          dot={loneDots(rows, { label, color, value })}
        />
      ))}
    </AreaChart>
  );
}

export function TimeChart<Point extends { time: number }>({ spec, history }: ChartProps<Point>): ReactNode {
  const { range, stepSeconds, points, error, latest } = history;
  // Drawing is the page's main cost, so it follows the points and not each second's readings.
  const plot = useMemo(
    () => <Plot spec={spec} range={range} stepSeconds={stepSeconds} points={points} error={error} />,
    [spec, range, stepSeconds, points, error],
  );
  return (
    <Card title={spec.title}>
      <ul aria-label="Now" className="-mt-1 grid auto-cols-[minmax(0,7rem)] grid-flow-col gap-2 px-4">
        <Readings spec={spec} point={latest} />
      </ul>
      <div className="h-44 p-2 pr-0">{plot}</div>
    </Card>
  );
}
