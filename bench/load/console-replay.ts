/** Records what console tabs ask in a real browser, and asks it again without the browser's CPU cost. */

import { fileURLToPath } from "node:url";
import type { Page } from "@playwright/test";
import { POLL_MS } from "../../components/data/trpc";
import { startChild } from "../harness/child";
import type { Scope } from "../harness/scope";
import { startBrowser } from "./browser";

/** Long enough to see a poll twice. */
const RECORDING_MS = 2.5 * POLL_MS;
const BROWSER_TIMEOUT_MS = 60_000;

export interface ConsoleRequest {
  readonly url: string;
  readonly headers: Record<string, string>;
  /** Undefined for a stream, which stays open. */
  readonly intervalMs?: number;
}

/** Returns a call that gives the tab's open streams and its polls. */
function watchTab(page: Page): () => ConsoleRequest[] {
  const streams = new Map<object, ConsoleRequest>();
  const calls = new Map<string, { headers: Record<string, string>; times: number[] }>();
  page.on("request", (request) => {
    const [url, headers] = [request.url(), request.headers()];
    if (request.resourceType() === "eventsource") streams.set(request, { url, headers });
    else if (url.includes("/api/"))
      calls.set(url, { headers, times: [...(calls.get(url)?.times ?? []), Date.now()] });
  });
  page.on("requestfailed", (request) => streams.delete(request));
  return () => {
    if (streams.size === 0) throw new Error(`${page.url()} opened no live stream`);
    // A browser that is short of CPU polls late, so the interval is the console's own and not the one seen.
    const polls = [...calls]
      .filter(([, { times }]) => Math.max(...times) - Math.min(...times) >= POLL_MS / 2)
      .map(([url, { headers }]) => ({ url, headers, intervalMs: POLL_MS }));
    return [...streams.values(), ...polls];
  };
}

/** Opens each address in a tab of its own, and closes the browser again. */
export function recordTabs(scope: Scope, urls: readonly string[]): Promise<ConsoleRequest[]> {
  return scope.within(BROWSER_TIMEOUT_MS, async (inner) => {
    const browser = await startBrowser(inner);
    const tabs: (() => ConsoleRequest[])[] = [];
    for (const url of urls) {
      const page = await browser.newPage();
      tabs.push(watchTab(page));
      await Promise.all([
        page.waitForRequest((request) => request.resourceType() === "eventsource"),
        page.goto(url),
      ]);
    }
    await inner.sleep(RECORDING_MS);
    return tabs.flatMap((requests) => requests());
  });
}

/** In a process of its own: on the generator's thread, each answer would delay the reading of an ack. */
export function replay(scope: Scope, requests: readonly ConsoleRequest[]): Promise<void> {
  const script = fileURLToPath(new URL("./replay-process.ts", import.meta.url));
  const child = startChild(scope, process.execPath, ["--import", "tsx", script, JSON.stringify(requests)]);
  return scope.until(() => child.output.includes("replaying"));
}
