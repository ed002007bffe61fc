import { counted } from "./cluster/words";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function formatBytes(bytes: number): string {
  const unit = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** unit).toFixed(1))} ${UNITS[unit]}`;
}

const TIME_UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** In the largest unit of which there are at least two. */
export function formatSeconds(seconds: number): string {
  const [unit, size] = TIME_UNITS.find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  return counted(Math.max(1, Math.floor(seconds / size)), unit);
}
