import type { MetricsRange } from "../types";
import type { LagPoint } from "./types";

export const SAMPLE_MS = 5_000;
const RANGES: Readonly<Record<MetricsRange, { stepMs: number; slots: number; firstSlot: number }>> = {
  "5m": { stepMs: SAMPLE_MS, slots: 60, firstSlot: 0 },
  "1h": { stepMs: 60_000, slots: 60, firstSlot: 60 },
  "24h": { stepMs: 1_800_000, slots: 48, firstSlot: 120 },
};
const SLOTS = 168;
const FIELDS = 3;
const TREND_MS = 60_000;

/**
 * One group's lag over time, in 4 KB that never grow. Each range is a ring that keeps the last sample of each
 * of its steps: the time, the lag, and how much the group has consumed since it was first watched.
 */
export class LagHistory {
  private readonly values = new Float64Array(SLOTS * FIELDS);
  private readonly written = { "5m": 0, "1h": 0, "24h": 0 };
  private lastTime = 0;
  private consumed = 0;

  /** `consumed` is since the sample before. */
  add(time: number, lag: number, consumed: number): void {
    this.consumed += consumed;
    for (const range of Object.keys(RANGES) as MetricsRange[]) {
      const { stepMs } = RANGES[range];
      if (Math.floor(time / stepMs) !== Math.floor(this.lastTime / stepMs)) this.written[range]++;
      this.values.set([time, lag, this.consumed], this.placeOf(range, this.written[range] - 1));
    }
    this.lastTime = time;
  }

  /** Oldest first. */
  points(range: MetricsRange): LagPoint[] {
    return this.samples(range).map(({ time, lag, consumed }, at, all) => {
      const before = all[at - 1];
      if (!before || before.time >= time) return { time, lag, consumedPerSecond: null };
      const rate = ((consumed - before.consumed) * 1000) / (time - before.time);
      return { time, lag, consumedPerSecond: Math.round(rate * 100) / 100 };
    });
  }

  /** Over the last minute. Clients commit every few seconds, so a shorter look would show only that rhythm. */
  trend(): { consumedPerSecond: number; lagPerSecond: number } | undefined {
    const recent = this.samples("5m").filter(({ time }) => time >= this.lastTime - TREND_MS);
    const [first, last] = [recent[0], recent.at(-1)];
    if (!first || !last || first.time >= last.time) return undefined;
    const seconds = (last.time - first.time) / 1000;
    return {
      consumedPerSecond: (last.consumed - first.consumed) / seconds,
      lagPerSecond: (last.lag - first.lag) / seconds,
    };
  }

  private samples(range: MetricsRange): { time: number; lag: number; consumed: number }[] {
    const count = Math.min(this.written[range], RANGES[range].slots);
    return Array.from({ length: count }, (_, age) => {
      const at = this.placeOf(range, this.written[range] - count + age);
      const [time = 0, lag = 0, consumed = 0] = this.values.subarray(at, at + FIELDS);
      return { time, lag, consumed };
    });
  }

  private placeOf(range: MetricsRange, serial: number): number {
    const { firstSlot, slots } = RANGES[range];
    return (firstSlot + (serial % slots)) * FIELDS;
  }
}
