/** This node's disk space over time, and when it runs out. */

import { sumOf } from "../../common/lists";
import type { Metrics } from "../../metrics/metrics";
import type { MetricsRange } from "../../metrics/ranges";
import type { Timeline } from "../../metrics/timeline";
import type { Broker } from "../../types";
import type { Alert } from "../types";
import { formatBytes, formatSeconds } from "../words";
import type { DiskPoint, NodeDisk } from "./types";

const MIN_POINTS = 4;
/** With fewer points of the hour than this, the finer ones of the last minutes are used. */
const MIN_HOUR_POINTS = 30;
/** A burst says little of the day, so an alert waits for this much of a record. */
const ALERT_AFTER_SECONDS = 900;
const ALERT_WITHIN_SECONDS = 86_400;

/** By least squares, which evens out the steps of files that come and go. Per second. */
function slopeOf(points: readonly DiskPoint[], bytesOf: (point: DiskPoint) => number): number {
  const meanTime = sumOf(points, ({ time }) => time) / points.length;
  const firstBytes = bytesOf(points[0] as DiskPoint);
  const rise = sumOf(points, (point) => (point.time - meanTime) * (bytesOf(point) - firstBytes));
  return Math.round((1000 * rise) / sumOf(points, ({ time }) => (time - meanTime) ** 2));
}

export class SpaceWatch {
  private readonly timeline: Timeline;

  constructor(
    private readonly broker: Broker,
    metrics: Metrics,
    private readonly reserveBytes: number,
  ) {
    this.timeline = metrics.shelves.space.open("disk", 0) as Timeline;
    metrics.eachSecond((endSecond, seconds) => {
      const { diskFreeBytes, usedBytes } = broker.storageStatus();
      this.timeline.add(endSecond, seconds, [diskFreeBytes, usedBytes.kv, usedBytes.segment]);
    });
  }

  points(range: MetricsRange): DiskPoint[] {
    return this.timeline
      .points(range, this.timeline.lastSecond)
      .map(({ time, values: [freeBytes = 0, kvBytes = 0, segmentBytes = 0] }) => ({
        time,
        freeBytes,
        kvBytes,
        segmentBytes,
      }));
  }

  now(): NodeDisk {
    const {
      diskFreeBytes: freeBytes,
      diskTotalBytes: totalBytes,
      usedBytes,
      diskFull,
    } = this.broker.storageStatus();
    const { reserveBytes } = this;
    const hour = this.points("1h");
    const points = hour.length >= MIN_HOUR_POINTS ? hour : this.points("5m");
    const isMeasured = points.length >= MIN_POINTS;
    const engineGrowth = isMeasured
      ? slopeOf(points, ({ kvBytes, segmentBytes }) => kvBytes + segmentBytes)
      : null;
    // Other programs fill the disk too, and what they free cannot be counted on.
    const growth =
      engineGrowth === null
        ? null
        : Math.max(
            engineGrowth,
            slopeOf(points, (point) => -point.freeBytes),
          );
    const secondsLeft =
      growth && growth > 0 ? Math.floor(Math.max(0, freeBytes - reserveBytes) / growth) : null;
    return {
      id: this.broker.nodeId,
      freeBytes,
      totalBytes,
      reserveBytes,
      kvBytes: usedBytes.kv,
      segmentBytes: usedBytes.segment,
      growthBytesPerSecond: growth,
      engineGrowthBytesPerSecond: engineGrowth,
      observedSeconds: ((points.at(-1)?.time ?? 0) - (points[0]?.time ?? 0)) / 1000,
      secondsUntilFull: diskFull ? 0 : secondsLeft,
    };
  }

  alerts(): Alert[] {
    const { secondsUntilFull, growthBytesPerSecond, observedSeconds } = this.now();
    if (!secondsUntilFull || secondsUntilFull > ALERT_WITHIN_SECONDS || observedSeconds < ALERT_AFTER_SECONDS)
      return [];
    const message =
      `The disk fills by ${formatBytes(3600 * (growthBytesPerSecond ?? 0))} an hour. At this pace, writes will be ` +
      `refused in ${formatSeconds(secondsUntilFull)}.`;
    return [{ id: "disk-filling", severity: "warning", message, topic: null }];
  }
}
