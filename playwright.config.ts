import { defineConfig } from "@playwright/test";
import which from "which";
import { levelPriority, TEST_ENV } from "./e2e/support/test-env";

levelPriority();
Object.assign(process.env, TEST_ENV);

// The shell has no windows to draw, and takes little more than half the CPU time.
const executablePath = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
  .map((program) => which.sync(program, { nothrow: true }))
  .find((path) => path !== null);
if (!executablePath)
  throw new Error("The console's tests need Chromium on PATH. `npm test` says how to get it.");

const ONLY_LOOPBACK = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";

export default defineConfig({
  testDir: "e2e/console",
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  // The tests share one node. The limits are generous, for a loaded machine.
  workers: 1,
  timeout: 240_000,
  expect: { timeout: 40_000 },
  use: {
    launchOptions: { executablePath, args: ["--disable-gpu", `--host-resolver-rules=${ONLY_LOOPBACK}`] },
    viewport: { width: 1440, height: 900 },
    timezoneId: "UTC",
    // With no GPU, every frame of a spinner costs CPU time.
    contextOptions: { reducedMotion: "reduce" },
  },
});
