import type { Page } from "@playwright/test";
import { button, createTopic, expect, messageRows, numbered, publish, tableRows, test } from "./fixtures";

const NOON = Date.UTC(2026, 0, 1, 12);

const order = (n: number) => ({
  key: `customer-${n % 100}`,
  value: `order ${n}.`,
  tag: n % 2 === 0 ? "even" : "odd",
  id: `id-${n}`,
  timestamp: NOON + n * 1000 + 500,
});

async function search(page: Page, field: string, text: string): Promise<void> {
  await page.getByLabel("Search in").selectOption(field);
  await page.getByLabel("Search messages").fill(text);
  await page.keyboard.press("Enter");
}

const expectOrders = (page: Page, ...numbers: number[]) =>
  expect(messageRows(page)).toHaveText(numbers.map((n) => new RegExp(`order ${n}\\.`)));

test.beforeAll(async ({ node }) => {
  await createTopic(node, "shop", [], { partitions: 2 });
  const orders = numbered(300, order);
  await publish(node, "shop", orders.slice(0, 200), 0);
  await publish(node, "shop", orders.slice(200), 1);
});

test("searches by key, tag, id and text combine, and live in the URL", async ({ page }) => {
  await page.goto("/topics/shop");
  await search(page, "Key", "customer-7");
  await expectOrders(page, 207, 107, 7);
  await expect(page.getByText("covered all 300 offsets")).toBeVisible();
  await search(page, "Text", "order 10");
  await page.reload();
  await expectOrders(page, 107);
  await search(page, "Tag", "even");
  await expect(page.getByText("No message matches")).toBeVisible();
  await page.goBack();
  await expectOrders(page, 107);

  await button(page, "Remove the filter: Key is").click();
  await search(page, "Id", "id-104");
  await expectOrders(page, 104);
});

test("browses by partition, offset and time", async ({ page }) => {
  await page.goto("/topics/shop");
  await page.getByLabel("Partition", { exact: true }).selectOption("Partition 1");
  await button(page, "Range").click();
  await page.getByLabel("From offset").fill("98");
  await button(page, "Apply").click();
  await expectOrders(page, 298, 299);

  await page.goto("/topics/shop");
  await button(page, "Range").click();
  await page.getByLabel("From time").fill("2026-01-01T12:03:19");
  await page.getByLabel("To time").fill("2026-01-01T12:03:21");
  await button(page, "Apply").click();
  await expectOrders(page, 199, 200, 201);
});

test("a scan says what it covered, stops, and resumes without a gap or a repeat", async ({ page }) => {
  await page.goto("/topics/shop?partition=0&order=oldest&contains=order");
  await expect(page.getByRole("progressbar", { name: "Scan progress" })).toHaveAttribute(
    "aria-valuenow",
    "25",
  );

  // Left unanswered, as a long scan would be.
  await page.route(/messages\.read/, () => {}, { times: 1 });
  await Promise.all([page.waitForRequest(/messages\.read/), button(page, "Load newer").click()]);
  await button(page, "Stop").click();
  await expect(page.getByText("Stopped with 50 matches")).toBeVisible();
  await button(page, "covered 50 of 200 offsets").click();
  await expect(page.getByRole("list", { name: "Offsets covered" })).toHaveText("Partition 0 0 – 49");
  await page.keyboard.press("Escape");

  await button(page, "Resume").click();
  await expectOrders(page, ...Array(100).keys());
});

test("a key index shows its sections, and chains that lead to batches", async ({ page, node }) => {
  await createTopic(node, "indexed", [], { segmentBytes: 2 ** 20 });
  for (let batch = 0; batch < 4; batch++) {
    await publish(
      node,
      "indexed",
      numbered(10, (n) => ({ key: `key-${batch}-${n}`, value: "x".repeat(50_000) })),
    );
  }
  await page.goto("/topics/indexed?tab=storage");
  await page.getByRole("radio", { name: "By key, tag and id" }).click();
  await expect(tableRows(page, "Sections").first()).toBeVisible();
  const link = tableRows(page, "Slots").getByRole("link").first();
  const offset = Number((await link.textContent())?.split("@")[1]);
  await link.click();
  await expect(messageRows(page.getByRole("dialog")).first()).toContainText(`key-${offset / 10}-0`);
});
