import { readFile } from "node:fs/promises";
import type { Page } from "@playwright/test";
import { button, createTopic, expect, messageRows, numbered, storedMessages, test } from "./fixtures";

async function exportAs(page: Page, format: string) {
  await button(page, "Export or import").click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("menuitem", { name: format }).click(),
  ]);
  return {
    name: download.suggestedFilename(),
    mimeType: "text/plain",
    buffer: await readFile(await download.path()),
  };
}

async function importFile(
  page: Page,
  topic: string,
  file: { name: string; mimeType: string; buffer: Buffer },
) {
  await page.goto(`/topics/${topic}`);
  await button(page, "Export or import").click();
  await page.getByRole("menuitem", { name: "Import a file" }).click();
  await page.getByLabel("File", { exact: true }).setInputFiles(file);
  await button(page, "Import").click();
}

test("an export takes the current filters, and imports back", async ({ page, node }) => {
  await createTopic(
    node,
    "source",
    numbered(9, (n) => ({ key: `k${n % 3}`, value: `=value ${n}` })),
  );
  await page.goto("/topics/source?key=k1");
  expect((await exportAs(page, "Parquet")).buffer.subarray(0, 4).toString()).toBe("PAR1");
  const files = [await exportAs(page, "JSON Lines"), await exportAs(page, "CSV")];

  for (const [position, file] of files.entries()) {
    await createTopic(node, `copy-${position}`);
    await importFile(page, `copy-${position}`, file);
    await expect(page.getByText("Imported 3 messages")).toBeVisible();
    await button(page, "Done").click();
    await expect(messageRows(page)).toContainText(["=value 7", "=value 4", "=value 1"]);
  }
});

test("a bad line is named, and nothing is written", async ({ page, node }) => {
  await createTopic(node, "strict");
  const buffer = Buffer.from('{"value":"a"}\n{"value":"b"}\n{"value":\n');
  await importFile(page, "strict", { name: "bad.jsonl", mimeType: "text/plain", buffer });
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("line 3");
  expect(await storedMessages(node, "strict")).toEqual([]);
  await button(page, "Cancel").click();
  await expect(button(page, "Export or import")).toBeFocused();
});
