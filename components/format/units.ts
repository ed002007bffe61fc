/** Figures in human units. The locale is fixed, so that a figure reads the same in a ticket as on the screen. */

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export interface Unit {
  readonly label: string;
  readonly size: number;
}

export type Units = readonly [Unit, ...Unit[]];

export const BYTE_UNITS: Units = [
  { label: "B", size: 1 },
  { label: "KiB", size: 2 ** 10 },
  { label: "MiB", size: 2 ** 20 },
  { label: "GiB", size: 2 ** 30 },
  { label: "TiB", size: 2 ** 40 },
];

export const TIME_UNITS: Units = [
  { label: "ms", size: 1 },
  { label: "seconds", size: 1000 },
  { label: "minutes", size: 60_000 },
  { label: "hours", size: 3_600_000 },
  { label: "days", size: 86_400_000 },
];

function largestUnitWithin(amount: number, units: Units): Unit {
  return units.findLast((unit) => amount >= unit.size) ?? units[0];
}

/** The largest unit that gives `amount` without a fraction, so that a form shows it exactly. */
export function largestExactUnit(amount: number, units: Units): Unit {
  return units.findLast((unit) => amount >= unit.size && amount % unit.size === 0) ?? units[0];
}

function rounded(amount: number): string {
  return amount >= 100 ? whole.format(amount) : threeDigits.format(amount);
}

export function formatCount(count: number): string {
  return whole.format(count);
}

/** `12.3K`, for places where the size matters more than the digits. */
export function formatCompact(amount: number): string {
  return compact.format(Math.round(amount * 100) / 100);
}

export function countOf(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

export function formatBytes(bytes: number): string {
  const unit = largestUnitWithin(bytes, BYTE_UNITS);
  return `${rounded(Math.round(bytes) / unit.size)} ${unit.label}`;
}

export function formatRate(perSecond: number): string {
  return `${formatCompact(perSecond)}/s`;
}

export function formatByteRate(bytesPerSecond: number): string {
  return `${formatBytes(bytesPerSecond)}/s`;
}

export function formatLatency(latencyMs: number | null): string {
  if (latencyMs === null) return "–";
  if (latencyMs >= 1000) return `${rounded(latencyMs / 1000)} s`;
  return `${rounded(Math.round(latencyMs * 100) / 100)} ms`;
}

export function formatDuration(durationMs: number): string {
  const { label, size } = largestUnitWithin(durationMs, TIME_UNITS);
  const amount = rounded(Math.round((durationMs / size) * 10) / 10);
  return `${amount} ${amount === "1" && size > 1 ? label.slice(0, -1) : label}`;
}

/** In whole units of a second or more, so that it does not flicker as it grows. */
export function formatAge(ageMs: number): string {
  const atLeastMs = Math.max(1000, ageMs);
  return formatDuration(atLeastMs - (atLeastMs % largestUnitWithin(atLeastMs, TIME_UNITS).size));
}

/** `endOffset` is the next to be written; people read a range by its last. */
export function formatOffsets(range: { startOffset: number; endOffset: number }): string {
  const lastOffset = range.endOffset - 1;
  if (lastOffset < range.startOffset) return "empty";
  if (lastOffset === range.startOffset) return formatCount(lastOffset);
  return `${formatCount(range.startOffset)} – ${formatCount(lastOffset)}`;
}

export function formatHex32(word: number): string {
  return `0x${(word >>> 0).toString(16).padStart(8, "0")}`;
}
