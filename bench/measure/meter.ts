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

export function percentiles(latenciesUs: RecordableHistogram): Figures {
  if (latenciesUs.count === 0) return {};
  return { p50Ms: latenciesUs.percentile(50) / 1000, p99Ms: latenciesUs.percentile(99) / 1000 };
}
