/** One stream of traffic over time, at three resolutions, in about 30 KB that never grow. */
import { Meter, type Traffic } from "./meter";

export type MetricsRange = "5m" | "1h" | "24h";

export interface TrafficPoint extends Traffic {
  /** Where the point's interval ends. */
  time: number;
}

export const STEP_SECONDS: Readonly<Record<MetricsRange, number>> = { "5m": 1, "1h": 10, "24h": 300 };
const FIELDS = 6;

/** Hides the noise in a 32-bit float's last digits. */
export const rounded = (value: number): number => Math.round(value * 1000) / 1000;
const latency = (value: number): number | null => (Number.isNaN(value) ? null : rounded(value));

/** The newest points at one resolution. The last one is rewritten until its interval ends. */
class Ring {
  private readonly endSeconds: Uint32Array;
  private readonly values: Float32Array;
  private readonly open = new Meter();
  private openSeconds = 0;
  private openInterval = -1;
  private written = 0;

  constructor(
    private readonly stepSeconds: number,
    private readonly capacity: number,
  ) {
    this.endSeconds = new Uint32Array(capacity);
    this.values = new Float32Array(capacity * FIELDS);
  }

  add(meter: Meter, endSecond: number, seconds: number): void {
    const interval = Math.ceil(endSecond / this.stepSeconds);
    if (interval !== this.openInterval) {
      this.openInterval = interval;
      this.openSeconds = 0;
      this.open.clear();
      this.written++;
    }
    this.open.add(meter);
    this.openSeconds += seconds;

    const traffic = this.open.trafficOver(this.openSeconds);
    const slot = (this.written - 1) % this.capacity;
    const at = slot * FIELDS;
    this.endSeconds[slot] = endSecond;
    this.values[at] = traffic.messagesIn;
    this.values[at + 1] = traffic.messagesOut;
    this.values[at + 2] = traffic.bytesIn;
    this.values[at + 3] = traffic.bytesOut;
    this.values[at + 4] = traffic.ackP50Ms ?? Number.NaN;
    this.values[at + 5] = traffic.ackP99Ms ?? Number.NaN;
  }

  newest(limit: number): TrafficPoint[] {
    const points: TrafficPoint[] = [];
    for (
      let index = Math.max(0, this.written - Math.min(limit, this.capacity));
      index < this.written;
      index++
    ) {
      const slot = index % this.capacity;
      const at = slot * FIELDS;
      points.push({
        time: (this.endSeconds[slot] as number) * 1000,
        messagesIn: rounded(this.values[at] as number),
        messagesOut: rounded(this.values[at + 1] as number),
        bytesIn: rounded(this.values[at + 2] as number),
        bytesOut: rounded(this.values[at + 3] as number),
        ackP50Ms: latency(this.values[at + 4] as number),
        ackP99Ms: latency(this.values[at + 5] as number),
      });
    }
    return points;
  }
}

export class Series {
  /** The second that is running. */
  readonly current = new Meter();
  private readonly rings: Record<MetricsRange, Ring> = {
    "5m": new Ring(STEP_SECONDS["5m"], 300),
    "1h": new Ring(STEP_SECONDS["1h"], 360),
    "24h": new Ring(STEP_SECONDS["24h"], 288),
  };

  /** Ends the running second, which lasted `seconds` if the thread was held up. */
  close(endSecond: number, seconds: number): void {
    for (const ring of Object.values(this.rings)) ring.add(this.current, endSecond, seconds);
    this.current.clear();
  }

  /** Oldest first. */
  points(range: MetricsRange, limit = Number.POSITIVE_INFINITY): TrafficPoint[] {
    return this.rings[range].newest(limit);
  }
}
