import { randomBytes } from "node:crypto";
import { closeSync, fdatasyncSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { dataFolder, flushDisk } from "../harness/folders";
import { type Cell, cell, type Figures, type Scenario } from "../harness/types";
import { Meter, percentiles } from "../measure/meter";
import { MEGABYTE } from "../measure/process-usage";
import { medianOfRuns } from "../measure/runs";
import { noFixture } from "./shared";

export const DISK_RATE = { scenario: "disk", workload: "8MiB synced appends", subject: "disk" };

function appendAndSync(path: string, block: Buffer, durationMs: number): Figures {
  const meter = new Meter();
  const file = openSync(path, "w");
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

function diskCell(workload: string, blockBytes: number, shareOfRun: number): Cell {
  return cell({
    workload,
    subject: "disk",
    fixture: noFixture,
    run(_, { scope, settings }) {
      const path = join(dataFolder(scope, "disk"), "appends");
      return medianOfRuns(settings, async () => {
        await flushDisk();
        return appendAndSync(path, randomBytes(blockBytes), settings.seconds * shareOfRun * 1000);
      });
    },
  });
}

export const disk: Scenario = {
  name: "disk",
  summary: "the disk's own synced write rate, and the latency of one small sync",
  targets: [],
  cells: [diskCell(DISK_RATE.workload, 8 * 2 ** 20, 1), diskCell("4KiB synced appends", 4096, 0.2)],
};
