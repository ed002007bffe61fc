import type { Request } from "@playwright/test";
import { button, createTopic, expect, messageRows, numbered, publish, tableRows, test } from "./fixtures";

test("while the broker is away the page says so and keeps what it had, then catches up", async ({
  page,
  ownNode: node,
}) => {
  const banner = page.getByText("The broker is unreachable");
  await createTopic(node, "events");
  await page.goto(`${node.httpUrl}/topics/events?order=live`);
  await expect(page.getByText("Waiting for new messages")).toBeVisible();
  await publish(node, "events", [{ value: "before" }]);
  await expect(messageRows(page)).toHaveCount(1);

  await node.kill();
  await expect(banner).toBeVisible();
  await expect(messageRows(page)).toContainText(["before"]);
  await expect(page.getByRole("figure", { name: "Engine" })).toContainText("segment");

  await node.restart();
  await publish(node, "events", [{ value: "after" }]);
  await expect(messageRows(page)).toHaveText([/after/, /before/]);
  await expect(banner).toBeHidden();

  await node.kill("SIGTERM");
  await page.getByRole("radio", { name: "Newest" }).click();
  await expect(page.getByText("The broker did not answer")).toBeVisible();
  await node.restart();
  await expect(messageRows(page)).toHaveText([/after/, /before/]);

  await node.kill();
  await page.getByRole("link", { name: "Cluster" }).click();
  await expect(banner).toBeVisible();
  await node.restart();
  await expect(page.getByRole("region", { name: "Addresses" })).toContainText(node.kafkaAddress);
});

test("a hidden tab gives its connection back, and takes it again when shown", async ({ page }) => {
  const setHidden = (hidden: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, hidden);
  const streams = new Set<Request>();
  page.on("request", (request) => request.url().includes("/api/trpc/live") && streams.add(request));
  page.on("requestfailed", (request) => streams.delete(request));
  await page.goto("/cluster");
  await expect.poll(() => streams.size).toBe(1);
  await setHidden(true);
  await expect.poll(() => streams.size).toBe(0);
  await setHidden(false);
  await expect.poll(() => streams.size).toBe(1);
});

test("a message can be found and opened with the keyboard alone", async ({ page, node }) => {
  await createTopic(node, "by-keyboard", [{ value: "reached" }]);
  await page.goto("/");
  await expect(page.getByText("Live", { exact: true })).toBeVisible();
  await page.keyboard.press("Control+k");
  await page.keyboard.type("by-keyb");
  await expect(page.getByRole("option", { selected: true })).toContainText("by-keyboard");
  await page.keyboard.press("Enter");
  await expect(messageRows(page)).toHaveCount(1);
  const focusedRow = messageRows(page).and(page.locator(":focus"));
  for (let presses = 0; presses < 40 && (await focusedRow.count()) === 0; presses++)
    await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(page.locator("pre")).toHaveText("reached");
});

test("the overview splits its charts, and the theme and view survive a reload", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("radio", { name: "By engine" }).click();
  await page.getByRole("radio", { name: "1h" }).click();
  await button(page, "Theme").click();
  await page.getByRole("menuitemradio", { name: "Dark" }).click();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
  await expect(page.getByRole("radio", { name: "1h" })).toBeChecked();
  const legend = page.getByRole("region", { name: "Bytes in" }).getByRole("listitem");
  await expect(legend).toContainText(["memory", "kv", "segment"]);
  await page.getByRole("radio", { name: "By protocol" }).click();
  await expect(legend).toContainText(["kafka", "http"]);
});

test("an unknown address says so, with a 404", async ({ page }) => {
  expect((await page.goto("/nowhere"))?.status()).toBe(404);
  await expect(page.getByText("There is no page at this address")).toBeVisible();
});

test("a very long name fits a phone, and the API's reference is reached from one", async ({ page, node }) => {
  const name = `wide-${"w".repeat(150)}`;
  await createTopic(
    node,
    name,
    numbered(3, () => ({ value: "v".repeat(500) })),
  );
  await node.api("POST", "/queues", { name, arguments: { "x-stream-offset": "first" } });
  await page.setViewportSize({ width: 360, height: 740 });
  const pages = {
    "/topics": tableRows(page, "Topics").first(),
    "/queues": tableRows(page, "Queues").first(),
    [`/queues/${name}`]: messageRows(page).first(),
    [`/exchanges/amq.default?key=${name}`]: page.getByText("It would reach 1 queue"),
    [`/topics/${name}?partition=0&message=0`]: page.locator("pre"),
    [`/topics/${name}?tab=storage`]: tableRows(page, "Index entries"),
  };
  for (const [path, content] of Object.entries(pages)) {
    await page.goto(path);
    await expect(content).toBeVisible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBeLessThanOrEqual(360);
  }
  await button(page, "Sections").click();
  await page.getByRole("menuitem", { name: "API reference" }).click();
  await expect(page.getByText("Create a topic")).toBeVisible();
});
