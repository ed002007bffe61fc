import { createHistogram, type RecordableHistogram } from "node:perf_hooks";
import type { Figures } from "../harness/types";

/** Where a load reports what was acknowledged or fetched. The totals only grow. */
export class Meter {
  messages = 0;
  /** Of the records' values alone. */
  bytes = 0;
  #latenciesUs = createHistogram();

  count(messages: number, valueBytes: number): void {
    this.messages += messages;
    this.bytes += messages * valueBytes;
  }

  recordLatency(latencyMs: number): void {
    this.#latenciesUs.record(Math.max(1, Math.round(latencyMs * 1000)));
  }

  /** In microseconds, since the last call. */
  takeLatencies(): RecordableHistogram {
    const taken = this.#latenciesUs;
    this.#latenciesUs = createHistogram();
    return taken;
  }
}

/** With fewer, p99.9 would be only the slowest. */
const P999_SAMPLES = 1000;

export function percentiles(latenciesUs: RecordableHistogram): Figures {
  if (latenciesUs.count === 0) return {};
  const msAt = (percent: number): number => latenciesUs.percentile(percent) / 1000;
  return {
    p50Ms: msAt(50),
    p99Ms: msAt(99),
    ...(latenciesUs.count >= P999_SAMPLES && { p999Ms: msAt(99.9) }),
  };
}
