import { execSync } from "node:child_process";
import { button, createTopic, expect, publish, storedMessages, test } from "../fixtures";

const DAY_MS = 86_400_000;

test("a topic that has outgrown kv is moved from its hint, and its old span expires", async ({
  page,
  node,
}) => {
  await createTopic(node, "readings", [], { storage: "kv", retentionMs: 7 * DAY_MS });
  execSync(`seq 1000000 | kcat -P -b ${node.kafkaAddress} -t readings`);
  const spans = page.getByRole("list", { name: "Spans of partition 0" }).getByRole("listitem");

  await page.goto("/topics?search=readings");
  await page.getByRole("link", { name: "Outgrown kv" }).click();
  await expect(page.getByText("This topic has grown large")).toBeVisible();
  await button(page, "Move to segment…").click();
  await expect(page.getByRole("dialog")).toContainText("Nothing is copied");
  await button(page, "Move to segment").click();
  await expect(
    page.getByText("is still on kv. It goes as its messages reach the age of 7 days"),
  ).toBeVisible();
  await expect(page.getByText("This topic has grown large")).toBeHidden();

  const value = "n".repeat(2048);
  await publish(node, "readings", [{ value }]);
  await expect(spans).toHaveText([/^kv 0 – 999,?999/, /^segment 1,?000,?000/]);

  await page.getByRole("link", { name: "Change the retention" }).click();
  // By size, since no time is both short enough for the old messages and sure to spare the new one.
  await page.getByLabel("Retention size unit").selectOption("KiB");
  await expect(page.getByText("This removes 1,000,000 messages")).toBeVisible();
  await button(page, "Save changes").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  await page.goBack();
  await expect(spans).toHaveText([/^segment 1,?000,?000/]);
  await expect(page.getByText("is still on kv")).toBeHidden();
  expect(await storedMessages(node, "readings")).toMatchObject([{ offset: 1_000_000, value }]);
});
