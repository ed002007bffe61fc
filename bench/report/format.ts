import type { Metric } from "../harness/types";

/** In the order of a table's columns. */
export const METRIC_LABELS: Readonly<Record<Metric, string>> = {
  messagesPerSecond: "msg/s",
  messagesPerCpuSecond: "msg/CPU-s",
  megabytesPerSecond: "MB/s",
  durationMs: "time ms",
  p50Ms: "p50 ms",
  p99Ms: "p99 ms",
  p999Ms: "p99.9 ms",
  memoryMb: "memory MB",
  kilobytesPerConnection: "KB/connection",
  files: "files",
  brokerCpuPercent: "broker CPU %",
  generatorCpuPercent: "generator CPU %",
};

export const METRICS = Object.keys(METRIC_LABELS) as Metric[];

const THREE_DIGITS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const formatNumber = (value: number): string => THREE_DIGITS.format(value);
