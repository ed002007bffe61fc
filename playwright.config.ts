import { defineConfig } from "@playwright/test";
import { findChromium } from "./e2e/support/chromium";
import { levelPriority, TEST_ENV } from "./e2e/support/test-env";

levelPriority();
Object.assign(process.env, TEST_ENV);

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
    launchOptions: {
      executablePath: findChromium(),
      args: ["--disable-gpu", `--host-resolver-rules=${ONLY_LOOPBACK}`],
    },
    viewport: { width: 1440, height: 900 },
    timezoneId: "UTC",
    // With no GPU, every frame of a spinner costs CPU time.
    contextOptions: { reducedMotion: "reduce" },
  },
});
