/**
 * The ack latency while background work runs. The work may start late and pause, and quiet time would dilute
 * the percentile, so only the slices of time in which the broker was reading its logs count.
 */
import { createHistogram, type RecordableHistogram } from "node:perf_hooks";
import type { Scope } from "../harness/scope";
import type { Meter } from "./meter";
import { bytesRead } from "./process-usage";

const SLICE_MS = 100;
/** More than the probe's own records come to in a slice, also when they are read again for the key index. */
const BUSY_READ_BYTES = 750_000;
/** What was read is then processed, written and synced. */
const SLICES_PER_READ = 3;

export class BusyWindow {
  readonly latenciesUs: RecordableHistogram = createHistogram();
  busyMs = 0;

  constructor(scope: Scope, pid: number, probe: Meter) {
    let readBefore = bytesRead(pid);
    let busySlicesLeft = 0;
    probe.takeLatencies();
    const closeSlice = (): void => {
      const read = bytesRead(pid);
      if (read - readBefore >= BUSY_READ_BYTES) busySlicesLeft = SLICES_PER_READ;
      readBefore = read;
      const slice = probe.takeLatencies();
      if (busySlicesLeft-- <= 0) return;
      this.latenciesUs.add(slice);
      this.busyMs += SLICE_MS;
    };
    const sample = async (): Promise<void> => {
      for (;;) {
        await scope.sleep(SLICE_MS);
        closeSlice();
      }
    };
    sample().catch((error: unknown) => scope.fail(error));
  }
}
