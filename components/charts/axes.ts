import type { MetricsRange } from "@/engine/admin/types";

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

export const RANGES: Readonly<Record<MetricsRange, { spanMs: number; tickMs: number }>> = {
  "5m": { spanMs: 5 * MINUTE_MS, tickMs: MINUTE_MS },
  "1h": { spanMs: HOUR_MS, tickMs: 15 * MINUTE_MS },
  "24h": { spanMs: 24 * HOUR_MS, tickMs: 6 * HOUR_MS },
};

/** A history shorter than the range fills the chart, down to the width of one tick. */
export function windowStart(endMs: number, range: MetricsRange, firstPointMs = endMs): number {
  const { spanMs, tickMs } = RANGES[range];
  return Math.max(endMs - spanMs, Math.min(firstPointMs, endMs - tickMs));
}

/** Round times on the local clock, within the range that ends at `endMs`. */
export function timeTicks(endMs: number, range: MetricsRange): number[] {
  const { spanMs, tickMs } = RANGES[range];
  const localEndMs = endMs - new Date(endMs).getTimezoneOffset() * MINUTE_MS;
  const lastMs = endMs - (localEndMs % tickMs);
  return Array.from({ length: spanMs / tickMs }, (_, index) => lastMs - index * tickMs).reverse();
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
