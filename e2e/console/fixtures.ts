import { exec } from "node:child_process";
import { promisify } from "node:util";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { type RunningNode, startNode } from "../support/node";

export { expect };

async function withNode(use: (node: RunningNode) => Promise<void>): Promise<void> {
  const node = await startNode();
  await use(node);
  await node.stop();
}

/** Every test also fails on an uncaught error in the page, and on any request that would leave the node. */
export const test = base.extend<{ ownNode: RunningNode }, { node: RunningNode }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  node: [({}, use) => withNode(use), { scope: "worker" }],
  // biome-ignore lint/correctness/noEmptyPattern: as above
  ownNode: ({}, use) => withNode(use),
  baseURL: ({ node }, use) => use(node.httpUrl),
  page: async ({ page }, use) => {
    const problems: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    // The browser resolves no outside host. A route would block them too, but turns its cache off.
    page.on("request", (request) => {
      const { hostname, href } = new URL(request.url());
      if (hostname !== "" && hostname !== "127.0.0.1") problems.push(`Outside request to ${href}`);
    });
    await use(page);
    expect(problems).toEqual([]);
  },
});

export const topicPath = (name: string): string => `/topics/${encodeURIComponent(name)}`;

export async function createTopic(node: RunningNode, name: string, messages: object[] = [], fields = {}) {
  await node.api("POST", "/topics", { name, ...fields });
  if (messages.length > 0) await publish(node, name, messages);
}

export function publish(node: RunningNode, name: string, messages: object[], partition?: number) {
  return node.api("POST", `${topicPath(name)}/messages`, { messages, partition });
}

export async function storedMessages(node: RunningNode, name: string) {
  return (await node.api("GET", `${topicPath(name)}/messages?limit=1000`)).items;
}

export const numbered = (count: number, make = (n: number): object => ({ value: `message ${n}` })) =>
  Array.from({ length: count }, (_, n) => make(n));

export const messageRows = (within: Page | Locator): Locator =>
  within.getByRole("list", { name: "Messages" }).locator("> li > button");

export const tableRows = (page: Page, name: string): Locator =>
  page.getByRole("table", { name }).locator("tbody tr");

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true });

export const openTab = (page: Page, name: string): Promise<void> => page.getByRole("tab", { name }).click();

/** Pastes the command that an empty state offers into a real shell. */
export async function runOfferedCommand(page: Page): Promise<void> {
  await promisify(exec)((await page.locator("code").textContent()) ?? "");
}
