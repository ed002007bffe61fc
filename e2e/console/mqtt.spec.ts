import { connectAsync, type IClientOptions } from "mqtt";
import type { RunningNode } from "../support/node";
import { button, expect, messageRows, openTab, runOfferedCommand, tableRows, test } from "./fixtures";

const dial = (node: RunningNode, options: IClientOptions = {}) =>
  connectAsync(`mqtt://127.0.0.1:${node.mqttPort}`, { protocolVersion: 5, reconnectPeriod: 0, ...options });

test("each empty view of MQTT offers a command that fills it", async ({ page, ownNode }) => {
  await page.goto(`${ownNode.httpUrl}/mqtt`);
  await runOfferedCommand(page);
  await expect(page.getByRole("listitem", { name: "sensors/kitchen/temp" })).toContainText("21.5");

  await openTab(page, "Sessions");
  await expect(page.getByText("No sessions")).toBeVisible();
  await runOfferedCommand(page);
  await expect(tableRows(page, "Sessions").filter({ hasText: "logger" })).toContainText("Offline");

  await openTab(page, "Retained");
  await expect(page.getByText("Nothing is retained")).toBeVisible();
  await runOfferedCommand(page);
  await expect(tableRows(page, "Retained messages")).toContainText("online");
});

test("the tree opens level by level, follows values, and leads to a captured device's messages", async ({
  page,
  node,
}) => {
  await node.api("POST", "/topics", { name: "tree-vans", mqttFilters: ["tree/vans/#"] });
  const device = await dial(node);
  const meters = Array.from({ length: 60 }, (_, at) => `tree/meters/${100 + at}`);
  await Promise.all(
    [...meters, "tree/vans/a", "tree/vans/b"].map((topic) => device.publishAsync(topic, "first", { qos: 1 })),
  );

  await page.goto("/mqtt?search=tree/");
  await button(page, "tree/meters/").click();
  await device.publishAsync("tree/meters/100", "<b>second</b>", { qos: 1 });
  await expect(page.getByRole("listitem", { name: "tree/meters/100" })).toContainText("<b>second</b>");
  await page.getByRole("link", { name: "Show all of tree/meters/" }).click();
  await button(page, "Next").click();
  await expect(page.getByRole("list", { name: "Topic tree" }).getByRole("listitem")).toHaveCount(10);

  await button(page, "Up a level").click();
  await button(page, "tree/vans/").click();
  await page.getByRole("link", { name: "b", exact: true }).click();
  await expect(messageRows(page)).toHaveCount(1);
  await expect(messageRows(page)).toContainText("tree/vans/b");
  await device.endAsync();
});

test("a client is disconnected, its session queues, and is then deleted", async ({ page, node }) => {
  const clientId = "van/<i>7</i> 100%";
  const van = await dial(node, { clientId, clean: false, properties: { sessionExpiryInterval: 3_600 } });
  await van.subscribeAsync("depot/#", { qos: 1 });
  await page.goto("/clients?protocol=mqtt");
  await page.getByRole("link", { name: clientId }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(clientId);
  await expect(tableRows(page, "Subscriptions")).toContainText("depot/#");

  await page.goBack();
  await button(page, `Disconnect ${clientId}`).click();
  await button(page.getByRole("dialog"), "Disconnect").click();
  await expect.poll(() => van.connected).toBe(false);
  await page.goto("/mqtt?tab=sessions&state=offline");
  await page.getByRole("link", { name: clientId }).click();
  const sender = await dial(node);
  for (const text of ["1", "2"]) await sender.publishAsync("depot/jobs", text, { qos: 1 });
  await sender.endAsync();
  await expect(page.getByRole("figure", { name: "Queued" })).toContainText("2");

  await button(page, "Delete").click();
  await expect(page.getByRole("dialog")).toContainText("1 subscription and 2 undelivered messages");
  await button(page, "Delete session").click();
  await expect(page).toHaveURL(/tab=sessions/);
  await expect(node.api("GET", `/mqtt/sessions/${encodeURIComponent(clientId)}`)).rejects.toThrow(
    /SESSION_NOT_FOUND/,
  );
});

test("retained messages are filtered, opened and deleted", async ({ page, node }) => {
  const device = await dial(node);
  for (const topic of ["kept/a/x", "kept/b/x", "kept/b/y", "kept/c/y"])
    await device.publishAsync(topic, '{"on":true}', {
      qos: 1,
      retain: true,
      properties: { contentType: "application/json" },
    });
  await device.endAsync();
  const rows = tableRows(page, "Retained messages");
  await page.goto("/mqtt?tab=retained");
  await page.getByRole("searchbox", { name: "Filter" }).fill("kept/+/x");
  await expect(rows).toHaveCount(2);
  await button(page, "Delete matches…").click();
  await expect(page.getByRole("dialog")).toContainText("2 retained messages");
  await button(page, "Delete retained").click();
  await expect(page.getByText("No retained message matches")).toBeVisible();

  await page.getByRole("searchbox", { name: "Filter" }).fill("kept/#");
  await page.getByRole("link", { name: "kept/b/y" }).click();
  await expect(page.getByRole("dialog")).toContainText("mqtt.content-type: application/json");
  await button(page, "Delete…").click();
  await button(page, "Delete retained").click();
  await expect(rows).toHaveCount(1);
  expect((await node.api("GET", "/mqtt/retained/kept%2Fc%2Fy")).value).toBe('{"on":true}');
  expect((await node.api("DELETE", "/mqtt/retained?filter=kept/%23&dryRun=true")).removes.messages).toBe(1);
});
