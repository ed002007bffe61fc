import { mkdtemp, rename, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { query } from "../../server/transfer/testing/duckdb";
import { startNode } from "../support/node";
import { button, createTopic, expect, numbered, openTab, publish, tableRows, test } from "./fixtures";

test("a topic goes to the cold tier and the lake, and an outage shows and clears", async ({ page }) => {
  await page.goto("/mirror");
  await expect(page.getByText("braidmq serve --mirror s3://BUCKET/PREFIX")).toBeVisible();

  const mount = await mkdtemp(join(tmpdir(), "braidmq-bucket-"));
  const node = await startNode({ args: ["--mirror", pathToFileURL(join(mount, "mirror")).href] });
  const figure = (name: string) => page.getByRole("figure", { name, exact: true });
  try {
    await createTopic(node, "orders", [], { segmentBytes: 1024, segmentMs: 500 });
    for (let batch = 0; batch < 3; batch++) await publish(node, "orders", numbered(100));
    await page.goto(`${node.httpUrl}/topics/orders?tab=settings`);
    await page.getByLabel("Size on disk unit").selectOption("KiB");
    await page.getByLabel("Data lake").selectOption("on");
    await expect(page.getByText("Older messages will be only in the mirror's bucket")).toBeVisible();
    await button(page, "Save changes").click();
    await expect(page.getByText("Saved.", { exact: true })).toBeVisible();
    await openTab(page, "Storage");
    await expect(tableRows(page, "Segments")).toHaveText([/Bucket only/, /Bucket only/, /Disk and bucket/]);

    await page.getByRole("link", { name: "Mirror", exact: true }).click();
    await expect(figure("Lag")).toContainText("Nothing is missing");
    await expect(tableRows(page, "Data lake")).toHaveText([/orders.*Complete.*300/]);
    const offered = await page.getByRole("region", { name: "Data lake" }).locator("code").innerText();
    expect((await query(offered))[0]).toMatchObject({ topic: "orders", offset: 0n, value: "message 0" });

    await rename(mount, `${mount}-away`);
    await publish(node, "orders", numbered(1));
    await expect(figure("State")).toContainText("Failing");
    await expect(page.getByText(/^The mirror has been failing/)).toBeVisible();
    await rename(`${mount}-away`, mount);
    await expect(figure("Lag")).toContainText("Nothing is missing");
    await expect(page.getByText(/^The mirror has been failing/)).toBeHidden();
  } finally {
    await node.stop();
    for (const folder of [mount, `${mount}-away`]) await rm(folder, { recursive: true, force: true });
  }
});
