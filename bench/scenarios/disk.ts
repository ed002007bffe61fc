import { randomFillSync } from "node:crypto";
import { closeSync, constants, fdatasyncSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { dataFolder, flushDisk } from "../harness/folders";
import { type Cell, cell, type Figures, type Scenario } from "../harness/types";
import { Meter, percentiles } from "../measure/meter";
import { MEGABYTE } from "../measure/process-usage";
import { medianOfRuns } from "../measure/runs";
import { noFixture } from "./shared";

export const DISK_RATE = { scenario: "disk", workload: "8MiB synced appends", subject: "disk" };
/** The limit of writes that must stay in the page cache: those that are not synced, or are being read. */
export const CACHED_DISK_RATE = { ...DISK_RATE, workload: `${DISK_RATE.workload}, through the page cache` };

const LARGE_BYTES = 8 * 2 ** 20;
const WASM_PAGE_BYTES = 2 ** 16;
const { O_CREAT, O_DIRECT, O_WRONLY } = constants;

function appendAndSync(path: string, flags: number, block: Uint8Array, durationMs: number): Figures {
  const meter = new Meter();
  const file = openSync(path, O_CREAT | O_WRONLY | flags);
  const startedAt = performance.now();
  let now = startedAt;
  while (now - startedAt < durationMs) {
    meter.count(1, writeSync(file, block));
    fdatasyncSync(file);
    meter.recordLatency(performance.now() - now);
    now = performance.now();
  }
  closeSync(file);
  rmSync(path);
  const megabytesPerSecond = meter.bytes / MEGABYTE / ((now - startedAt) / 1000);
  return { megabytesPerSecond, ...percentiles(meter.takeLatencies()) };
}

function diskCell(workload: string, blockBytes: number, shareOfRun: number, flags = 0): Cell {
  return cell({
    workload,
    subject: "disk",
    fixture: noFixture,
    run(_, { scope, settings }) {
      const path = join(dataFolder(scope, "disk"), "appends");
      // A direct write needs memory that is aligned to a page.
      const { buffer } = new WebAssembly.Memory({ initial: LARGE_BYTES / WASM_PAGE_BYTES });
      const block = randomFillSync(new Uint8Array(buffer, 0, blockBytes));
      return medianOfRuns(settings, async () => {
        await flushDisk();
        return appendAndSync(path, flags, block, settings.seconds * shareOfRun * 1000);
      });
    },
  });
}

export const disk: Scenario = {
  name: "disk",
  summary: "the disk's own synced write rate, and the latency of one small sync",
  targets: [],
  cells: [
    diskCell(DISK_RATE.workload, LARGE_BYTES, 1, O_DIRECT),
    diskCell(CACHED_DISK_RATE.workload, LARGE_BYTES, 1),
    diskCell("4KiB synced appends", 4096, 0.2),
  ],
};
