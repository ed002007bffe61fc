/** A real browser on the console, and what can be read from its tabs. */
import { type Browser, chromium, type Page } from "@playwright/test";
import { findChromium } from "../../e2e/support/chromium";
import { LOOPBACK } from "../harness/ports";
import type { Scope } from "../harness/scope";
import { MEGABYTE } from "../measure/process-usage";

export async function startBrowser(scope: Scope): Promise<Browser> {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: [`--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${LOOPBACK}`],
  });
  scope.defer(() => browser.close());
  return browser;
}

export async function openTab(scope: Scope, browser: Browser): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  scope.defer(() => page.close());
  return page;
}

/** By the tab's own clock, from the start of the navigation to the first frame with `selector` and no placeholder. */
export async function timeUntilUsable(page: Page, url: string, selector: string): Promise<number> {
  await page.goto(url, { waitUntil: "commit" });
  const usableAt = await page.waitForFunction(
    (wanted) =>
      document.querySelector(`main ${wanted}`) &&
      !document.querySelector("main [aria-label=Loading]") &&
      performance.now(),
    selector,
  );
  return (await usableAt.jsonValue()) as number;
}

/** The CPU time that the tab's main thread takes for `work`, which other load on the machine hardly changes. */
export async function threadTimeMs(page: Page, work: () => Promise<unknown>): Promise<number> {
  const session = await page.context().newCDPSession(page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  await work();
  const { metrics } = await session.send("Performance.getMetrics");
  await session.detach();
  return 1000 * (metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN);
}

/** Text, since the loader would add helpers of its own to a function that is sent to the page. */
const WATCH_STALLS = `{
  let last = performance.now();
  globalThis.longestStallMs = 0;
  setInterval(() => {
    const now = performance.now();
    longestStallMs = Math.max(longestStallMs, now - last);
    last = now;
  }, 4);
}`;

/** The longest time for which the tab's main thread ran no timer while `work` lasted. */
export async function longestStallMs(page: Page, work: () => Promise<unknown>): Promise<number> {
  await page.evaluate(WATCH_STALLS);
  await work();
  return page.evaluate("new Promise((resolve) => setTimeout(() => resolve(longestStallMs), 100))");
}

/** What stays after a full collection: the script's heap, and the count of DOM nodes, attached or not. */
export async function heapOf(page: Page): Promise<{ memoryMb: number; nodes: number }> {
  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  const { nodes } = await session.send("Memory.getDOMCounters");
  await session.detach();
  return { memoryMb: usedSize / MEGABYTE, nodes };
}
