import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { LongestFirst } from "./e2e/support/longest-first.js";
import { levelPriority, TEST_ENV } from "./e2e/support/test-env.js";

levelPriority();

/** They are about the disk, count the syncs that writes share, write too much for memory, or run programs from their folders. */
const ON_DISK = [
  "e2e/{storage,package,deploy}/**/*.test.ts",
  "e2e/**/{crash,restart,disk,damage,overload}.test.ts",
  "engine/storage/{contract,faults,kv-index-faults}.test.ts",
  "engine/topics/**/{origins,topics}.test.ts",
];
const UNIT = ["{engine,server,components,bench}/**/*.test.ts"];

export default defineConfig({
  resolve: { alias: { "@": fileURLToPath(new URL(".", import.meta.url)) } },
  test: {
    // Tests wait for timers, disks or other processes for a third of their time or more.
    maxWorkers: Math.max(4, availableParallelism()),
    sequence: { sequencer: LongestFirst },
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    projects: [
      { extends: true, test: { name: "unit", include: UNIT, exclude: ON_DISK, env: TEST_ENV } },
      {
        extends: true,
        test: { name: "e2e", include: ["e2e/**/*.test.ts"], exclude: ON_DISK, env: TEST_ENV },
      },
      { extends: true, test: { name: "disk", include: ON_DISK } },
    ],
  },
});
