import { spawn } from "node:child_process";
import { once } from "node:events";
import { button, createTopic, expect, numbered, openTab, tableRows, test, topicPath } from "./fixtures";

test("a consumer shows up with its lag, and its offsets are reset once it stops", async ({
  page,
  ownNode: node,
}) => {
  await createTopic(node, "orders", numbered(10));
  await page.goto(`${node.httpUrl}${topicPath("orders")}`);
  await openTab(page, "Consumers");
  // The command that the empty tab offers, for a group whose name needs care in a URL.
  const id = "a/b <i>%.rsc";
  const command = ((await page.locator("code").textContent()) ?? "").replace("readers", `'${id}'`);
  const consumer = spawn("sh", ["-c", `exec ${command}`], { stdio: "ignore" });
  const dialog = page.getByRole("dialog");
  try {
    await tableRows(page, "Consumer groups").getByRole("link", { name: id }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(id);
    await openTab(page, "Members");
    await expect(tableRows(page, "Members")).toHaveText([/rdkafka.*127\.0\.0\.1.*orders 0/]);
    await expect(page.getByRole("figure", { name: "Catches up in" })).toContainText("Caught up", {
      timeout: 30_000,
    });

    await button(page, "Reset offsets").click();
    await expect(dialog).toContainText("1 active member");
    await expect(button(dialog, "Reset offsets")).toBeDisabled();
  } finally {
    consumer.kill();
    await once(consumer, "exit");
  }

  await dialog.getByRole("radio", { name: "Shift" }).click();
  await dialog.getByLabel("Shift by").fill("-4");
  await expect(dialog).toContainText("read 4 messages again");
  await expect(tableRows(page, "Preview").getByRole("cell")).toHaveText(["orders", "0", "10", "6", "4"]);
  await button(dialog, "Reset offsets").click();
  await expect(page.getByRole("figure", { name: "Lag" })).toContainText("4");
  expect((await node.api("GET", `/groups/${encodeURIComponent(id)}`)).partitions).toMatchObject([
    { offset: 6 },
  ]);

  await page.getByRole("navigation", { name: "Breadcrumb" }).getByRole("link", { name: "Consumers" }).click();
  await page.getByLabel("Search groups").fill("nothing");
  await page.getByRole("link", { name: "Show all groups" }).click();
  await expect(tableRows(page, "Consumer groups")).toHaveText([/orders.*Empty.*Stopped/]);
  await page.getByRole("link", { name: id }).click();
  await button(page, "Delete").click();
  await button(dialog, "Delete group").click();
  await expect(page.getByText("No consumer groups yet")).toBeVisible();
});
