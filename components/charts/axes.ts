import type { MetricsRange } from "@/engine/admin/types";
import { SPAN_SECONDS } from "@/engine/admin/types";
import { formatDateTime } from "../format/time";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const MIN_WINDOW_MS = MINUTE_MS;
const TICK_STEPS_MS = [
  ...[1, 2, 5, 15, 30].map((minutes) => minutes * MINUTE_MS),
  ...[1, 3, 6, 12].map((hours) => hours * HOUR_MS),
  ...[1, 2, 7].map((days) => days * DAY_MS),
];
const MAX_TICKS = 5;
/** How late a sample may be on a busy node without counting as a gap. */
const JITTER_MS = 2_000;

/** A history shorter than the range fills the chart, down to a fifth of the range. */
export function windowStart(endMs: number, range: MetricsRange, firstPointMs = endMs): number {
  const spanMs = 1000 * SPAN_SECONDS[range];
  return Math.max(
    endMs - spanMs,
    Math.min(firstPointMs, endMs - Math.max(MIN_WINDOW_MS, spanMs / MAX_TICKS)),
  );
}

/** A few round times on the local clock. Each takes its own day's offset, so summer time moves none off midnight. */
export function timeTicks(startMs: number, endMs: number): number[] {
  const stepMs = TICK_STEPS_MS.find((each) => (endMs - startMs) / each <= MAX_TICKS) ?? 7 * DAY_MS;
  const offsetMs = (timeMs: number): number => new Date(timeMs).getTimezoneOffset() * MINUTE_MS;
  const ticks = new Set<number>();
  const first = Math.ceil((startMs - offsetMs(startMs)) / stepMs) * stepMs;
  for (let local = first; local <= endMs - offsetMs(endMs); local += stepMs)
    ticks.add(local + offsetMs(local + offsetMs(local)));
  return [...ticks];
}

/** Midnight is named by its day. */
export function formatTick(timeMs: number): string {
  const clock = formatDateTime(timeMs).slice(11, 16);
  return clock === "00:00"
    ? new Date(timeMs).toLocaleDateString("en-US", { month: "short", day: "numeric" })
    : clock;
}

export interface Row<Point> {
  readonly time: number;
  /** Absent in the row that breaks the line where nothing was recorded. */
  readonly point?: Point;
}

export function withGaps<Point extends { time: number }>(
  points: readonly Point[],
  stepSeconds: number,
): Row<Point>[] {
  return points.flatMap((point, at): Row<Point>[] => {
    const { time } = point;
    const before = points[at - 1]?.time ?? time;
    const isAfterGap = time - before > 1500 * stepSeconds + JITTER_MS;
    return isAfterGap ? [{ time: (before + time) / 2 }, { time, point }] : [{ time, point }];
  });
}

/** Three or four round steps from zero that cover `peak`. With `unitBase` 1024 they are round in KiB and MiB. */
export function valueTicks(peak: number, unitBase: 1000 | 1024): number[] {
  const least = (peak || 3) / 4;
  const unit = unitBase ** Math.max(0, Math.floor(Math.log(least) / Math.log(unitBase)));
  const decade = 10 ** Math.floor(Math.log10(least / unit));
  const multiple = [1, 2, 5].find((candidate) => candidate * decade * unit >= least) ?? 10;
  const step = multiple * decade === 1000 ? unit * unitBase : multiple * decade * unit;
  return Array.from({ length: Math.ceil((least * 4) / step) + 1 }, (_, index) => index * step);
}
