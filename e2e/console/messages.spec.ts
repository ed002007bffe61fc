import { readFile } from "node:fs/promises";
import {
  button,
  createTopic,
  expect,
  messageRows,
  numbered,
  publish,
  runOfferedCommand,
  storedMessages,
  test,
} from "./fixtures";

test("an empty topic offers a command that fills it", async ({ page, node }) => {
  await createTopic(node, "empty");
  await page.goto("/topics/empty");
  await runOfferedCommand(page);
  await expect(messageRows(page)).toContainText(["hello"]);
});

test("a published message opens in place with every digit, has a link, and can be resent", async ({
  page,
  node,
  context,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await createTopic(node, "ledger", [{ value: "first" }]);
  await page.goto("/topics/ledger");
  await button(page, "Publish").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Key", { exact: true }).fill("account-1");
  await dialog.getByLabel("Value", { exact: true }).fill('{"id":9007199254740993}');
  await button(dialog, "Add tag").click();
  await dialog.getByLabel("Header 1 value").fill("credit");
  await button(dialog, "Publish").click();
  await expect(dialog).toContainText("Stored at offset 1 of partition 0");
  await button(dialog, "Done").click();

  await messageRows(page).filter({ hasText: "account-1" }).click();
  await button(page, "Copy link").click();
  await page.goto(await page.evaluate(() => navigator.clipboard.readText()));
  expect(await page.locator("pre").textContent()).toBe('{\n  "id": 9007199254740993\n}');

  await page.getByRole("link", { name: "Edit and resend" }).click();
  await dialog.getByLabel("Key", { exact: true }).fill("account-2");
  await expect(dialog.getByLabel("Partition", { exact: true })).toHaveValue("");
  await button(dialog, "Publish").click();
  await expect(dialog).toContainText("Stored at offset 2");
  const [, original, resent] = await storedMessages(node, "ledger");
  expect(resent).toMatchObject({
    key: "account-2",
    value: original.value,
    headers: [{ key: "tag", value: "credit" }],
  });

  await page.goto("/topics/ledger?partition=0&message=99");
  await expect(page.getByText("Partition 0 has no message at offset 99")).toBeVisible();
});

test("a long binary value is cut on screen, yet downloaded and resent whole", async ({ page, node }) => {
  const bytes = Buffer.from(Array.from({ length: 200_000 }, (_, n) => n % 251));
  await createTopic(node, "blobs", [
    { key: btoa("photo"), value: bytes.toString("base64"), encoding: "base64" },
  ]);
  await page.goto("/topics/blobs");
  await messageRows(page).filter({ hasText: "photo" }).click();
  await expect(page.getByText("Cut at 64 KiB")).toBeVisible();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download value" }).click(),
  ]);
  expect((await readFile(await download.path())).equals(bytes)).toBe(true);

  await page.getByRole("link", { name: "Edit and resend" }).click();
  await button(page.getByRole("dialog"), "Publish").click();
  await expect(page.getByText("Stored at offset 1")).toBeVisible();
  const [original, resent] = await storedMessages(node, "blobs");
  expect(resent.value === original.value).toBe(true);
});

test("the tail is capped, counts what it skips, and loses nothing to a pause", async ({ page, node }) => {
  await createTopic(node, "firehose", [{ value: "before the tail" }]);
  await page.goto("/topics/firehose?order=live");
  await expect(page.getByText("Waiting for new messages")).toBeVisible();
  await publish(node, "firehose", numbered(1000));
  await expect(page.getByText("Skipped 975 messages")).toBeVisible();
  await expect(messageRows(page)).toHaveCount(25);

  await messageRows(page).first().click();
  await expect(page.locator("pre")).toHaveText("message 999");
  await publish(node, "firehose", [{ value: "during the pause" }]);
  await button(page, "Resume").click();
  await expect(messageRows(page).first()).toContainText("during the pause");
  await expect(messageRows(page)).toHaveCount(26);
});
