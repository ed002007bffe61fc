/** Adds up the traffic of several nodes. Quantiles do not add, so a latency is that of the slowest node. */

import { sumOf } from "../common/lists";
import { ENGINE_NAMES } from "../storage/types";
import { PROTOCOLS } from "../topics/types";
import type { Rates, Traffic } from "./meter";
import { type NodeTrafficPoint, recordOf } from "./metrics";
import { FINE_STEPS, type MetricsRange } from "./ranges";
import { rounded, type TrafficPoint } from "./series";

const STAND_IN_MS = 3_000;

export function sumRates(parts: readonly Rates[]): Rates {
  const sum = (field: keyof Rates): number => rounded(sumOf(parts, (part) => part[field]));
  return {
    messagesIn: sum("messagesIn"),
    messagesOut: sum("messagesOut"),
    bytesIn: sum("bytesIn"),
    bytesOut: sum("bytesOut"),
  };
}

function sumTraffic(parts: readonly Traffic[]): Traffic {
  const slowest = (field: "ackP50Ms" | "ackP99Ms"): number | null => {
    const latencies = parts.flatMap((part) => part[field] ?? []);
    return latencies.length > 0 ? Math.max(...latencies) : null;
  };
  return { ...sumRates(parts), ackP50Ms: slowest("ackP50Ms"), ackP99Ms: slowest("ackP99Ms") };
}

export function sumPoints(parts: readonly TrafficPoint[]): TrafficPoint {
  return { time: Math.max(...parts.map(({ time }) => time)), ...sumTraffic(parts) };
}

export function sumNodePoints(parts: readonly NodeTrafficPoint[]): NodeTrafficPoint {
  return {
    ...sumPoints(parts),
    byEngine: recordOf(ENGINE_NAMES, (engine) => sumTraffic(parts.map(({ byEngine }) => byEngine[engine]))),
    byProtocol: recordOf(PROTOCOLS, (name) => sumTraffic(parts.map(({ byProtocol }) => byProtocol[name]))),
  };
}

/**
 * A node that was held up has one point for several intervals, and one whose clock is behind has yet to close
 * the last. Neither is a dip in traffic, so its nearest point stands in. One that was down adds nothing.
 */
export function sumHistories<Point extends { time: number }>(
  range: MetricsRange,
  histories: readonly Point[][],
  sum: (parts: Point[]) => Point,
): Point[] {
  if (histories.length === 1) return histories[0] as Point[];
  const intervalOf = ({ time }: Point): number => Math.ceil(time / 1000 / FINE_STEPS[range]);
  const timeByInterval = new Map<number, number>();
  for (const point of histories.flat()) {
    const interval = intervalOf(point);
    timeByInterval.set(interval, Math.max(point.time, timeByInterval.get(interval) ?? 0));
  }
  const walks = histories.map((points) => ({ points, at: 0 }));
  return [...timeByInterval]
    .sort(([a], [b]) => a - b)
    .map(([interval, time]) => {
      const parts = walks.flatMap((walk) => {
        const { points } = walk;
        if (!points[0] || intervalOf(points[0]) > interval) return [];
        while (walk.at < points.length - 1 && intervalOf(points[walk.at] as Point) < interval) walk.at++;
        const point = points[walk.at] as Point;
        return intervalOf(point) === interval || Math.abs(point.time - time) <= STAND_IN_MS ? [point] : [];
      });
      return { ...sum(parts), time };
    });
}

/** Series of a point a second, which end together. */
export function sumSparklines(lines: readonly number[][]): number[] {
  const length = Math.max(0, ...lines.map((line) => line.length));
  return Array.from({ length }, (_, at) => rounded(sumOf(lines, (line) => line.at(at - length) ?? 0)));
}
