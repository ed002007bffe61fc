import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createTopic, expect, publish, tableRows, test } from "./fixtures";

test("damaged data shows on the overview, the list and the topic", async ({ page, ownNode: node }) => {
  await page.goto(node.httpUrl);
  await expect(page.getByText("Nothing needs attention")).toBeVisible();
  await expect(page.locator("code")).toContainText(node.kafkaAddress);
  await createTopic(node, "sound");
  await createTopic(node, "rotten", [{ value: "a value to damage" }]);
  await publish(node, "rotten", [{ value: "a later one" }]);
  const [{ file }] = (await node.api("GET", "/topics/rotten/partitions/0/segments")).items;

  await node.kill("SIGTERM");
  const bytes = await readFile(join(node.dataDir, file));
  bytes.write("A", bytes.indexOf("a value to damage"));
  await writeFile(join(node.dataDir, file), bytes);
  await node.restart();

  await page.goto(`${node.httpUrl}/topics/rotten?order=oldest`);
  await expect(page.getByRole("tabpanel").getByRole("alert")).toContainText(file);
  await page.getByRole("link", { name: "The overview has the details" }).click();
  await expect(page.getByRole("region", { name: "Needs attention" })).toContainText(file);
  await page.goto(`${node.httpUrl}/topics?health=damaged`);
  await expect(tableRows(page, "Topics")).toHaveText([/rotten.*Damaged/]);
});
