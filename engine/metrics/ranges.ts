/** The ranges of a graph, and how fine each is. The console imports this too. */

/** The history file names a range by its place here, so a new one goes at the end. */
export const METRICS_RANGES = ["5m", "1h", "24h", "7d", "30d"] as const;
export type MetricsRange = (typeof METRICS_RANGES)[number];
export type StepSeconds = Readonly<Record<MetricsRange, number>>;

const HOUR = 3600;
const DAY = 24 * HOUR;

export const SPAN_SECONDS: StepSeconds = {
  "5m": 300,
  "1h": HOUR,
  "24h": DAY,
  "7d": 7 * DAY,
  "30d": 30 * DAY,
};

/** For traffic and disk space. */
export const FINE_STEPS: StepSeconds = { "5m": 1, "1h": 10, "24h": 300, "7d": 1800, "30d": 2 * HOUR };
/** For lag, of which there are thousands of histories. */
export const LAG_STEPS: StepSeconds = { "5m": 5, "1h": 60, "24h": 1800, "7d": 3 * HOUR, "30d": 12 * HOUR };
