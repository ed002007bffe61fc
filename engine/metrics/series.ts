/** One stream of traffic over time. */
import { Meter, type Traffic } from "./meter";
import { FINE_STEPS, METRICS_RANGES, type MetricsRange } from "./ranges";
import { TRAFFIC } from "./shelves";
import { type StoredPoint, Timeline } from "./timeline";

export interface TrafficPoint extends Traffic {
  /** Where the point's interval ends. */
  time: number;
}

/** Hides the noise in a 32-bit float's last digits. */
export const rounded = (value: number): number => Math.round(value * 1000) / 1000;
const latency = (value = Number.NaN): number | null => (Number.isNaN(value) ? null : rounded(value));

export function trafficPointOf({ time, seconds, values }: StoredPoint): TrafficPoint {
  const rate = (field: number): number => rounded((values[field] as number) / seconds);
  return {
    time,
    messagesIn: rate(0),
    messagesOut: rate(1),
    bytesIn: rate(2),
    bytesOut: rate(3),
    ackP50Ms: latency(values[4]),
    ackP99Ms: latency(values[5]),
  };
}

export class Series {
  /** The second that is running. */
  readonly current = new Meter();
  /** Quantiles do not add, so each range counts the latencies of its running step. */
  private readonly steps = METRICS_RANGES.map((range) => ({ range, interval: -1, meter: new Meter() }));

  /** Without a timeline from a shelf, it has one that is not saved. */
  constructor(private readonly timeline = new Timeline(TRAFFIC)) {}

  /** Ends the running second, which lasted `seconds` if the thread was held up. */
  close(endSecond: number, seconds: number): void {
    const { current } = this;
    const values = [current.messagesIn, current.messagesOut, current.bytesIn, current.bytesOut, 0, 0];
    for (const [ring, step] of this.steps.entries()) {
      const interval = Math.ceil(endSecond / FINE_STEPS[step.range]);
      if (interval !== step.interval) step.meter.clear();
      step.interval = interval;
      step.meter.add(current);
      values[4] = step.meter.latencyAt(0.5) ?? Number.NaN;
      values[5] = step.meter.latencyAt(0.99) ?? Number.NaN;
      this.timeline.addTo(ring, endSecond, seconds, values);
    }
    current.clear();
  }

  /** Those of the range's last `steps`, oldest first. */
  points(range: MetricsRange, steps?: number): TrafficPoint[] {
    return this.timeline.points(range, this.timeline.lastSecond, steps).map(trafficPointOf);
  }
}
