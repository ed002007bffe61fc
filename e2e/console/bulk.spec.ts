import { once } from "node:events";
import type { Page } from "@playwright/test";
import mqtt from "mqtt";
import { connectRawClient } from "../../engine/protocols/kafka/testing/raw-client";
import { button, createTopic, expect, numbered, publish, tableRows, test } from "./fixtures";

const box = (page: Page, name: string) => page.getByRole("checkbox", { name: `Select ${name}` });

async function choose(page: Page, action: string) {
  await button(page.getByRole("region", { name: "Selection" }), `${action}…`).click();
  return page.getByRole("dialog");
}

test("topics are changed and deleted together, and each that fails is named", async ({ page, node }) => {
  for (const n of [1, 2, 3, 4, 5]) await createTopic(node, `bulk-${n}`, numbered(n));
  await page.goto("/topics?search=bulk-");
  await box(page, "bulk-1").check();
  await box(page, "bulk-4").click({ modifiers: ["Shift"] });
  await button(await choose(page, "Engine"), "Switch 4 topics").click();
  await expect(tableRows(page, "Topics")).toContainText([...Array(4).fill("override"), "bulk-5"]);

  await box(page, "this page").check();
  const dialog = await choose(page, "Retention");
  await dialog.getByLabel("Retention time unit").selectOption("ms");
  await expect(dialog.getByRole("status")).toContainText("This removes 15 messages");
  await button(dialog, "Cancel").click();

  await box(page, "bulk-5").uncheck();
  await choose(page, "Delete");
  await expect(dialog.getByRole("status")).toContainText("This removes 10 messages");
  await expect(button(dialog, "Delete 4 topics")).toBeDisabled();
  await node.api("DELETE", "/topics/bulk-2");
  await dialog.getByLabel("to confirm").fill("delete");
  await button(dialog, "Delete 4 topics").click();
  await expect(dialog.getByRole("alert")).toContainText("It worked for 3 of 4 topics");
  await expect(dialog.getByRole("listitem")).toHaveText([/^bulk-2 .*bulk-2/]);
  await button(dialog, "Done").click();
  await expect(tableRows(page, "Topics")).toHaveText([/bulk-5/]);
  await expect(page.getByRole("region", { name: "Selection" })).toBeHidden();
});

test("so are queues, groups, clients and sessions", async ({ page, node }) => {
  async function applyToAll(path: string, action: string, loss: string, submit: string) {
    await page.goto(path);
    await box(page, "this page").check();
    const dialog = await choose(page, action);
    await expect(dialog.getByRole("status")).toContainText(loss);
    await button(dialog, submit).click();
    await expect(dialog).toBeHidden();
  }
  const names = ["many-a", "many-b"];
  for (const name of names) {
    await node.api("POST", "/queues", { name });
    await publish(node, name, numbered(2));
  }
  await applyToAll("/queues?search=many-", "Purge", "4 messages", "Purge 2 queues");
  expect((await node.api("GET", "/queues/many-b")).figures.ready).toBe(0);

  await createTopic(node, "read-by-many", numbered(3));
  const kafka = connectRawClient(node.kafkaPort);
  const topics = [{ name: "read-by-many", partitions: [{ index: 0, offset: 3, metadata: "" }] }];
  await expect(async () => {
    for (const groupId of names) await kafka.call("OffsetCommit", { groupId, topics }, 7);
    expect((await node.api("GET", "/groups?search=many-")).total).toBe(2);
  }).toPass();
  kafka.socket.end();
  await applyToAll("/consumers?search=many-", "Reset offsets", "6 messages read again", "Reset 2 groups");
  expect((await node.api("GET", "/groups/many-b")).lag).toBe(3);
  await applyToAll("/consumers?search=many-", "Delete", "2 offsets", "Delete 2 groups");
  await expect(page.getByText("No group matches")).toBeVisible();

  const closings = [];
  for (const clientId of names) {
    const client = await mqtt.connectAsync(`mqtt://127.0.0.1:${node.mqttPort}`, {
      clientId,
      clean: false,
      reconnectPeriod: 0,
    });
    await client.subscribeAsync("many/#", { qos: 1 });
    closings.push(once(client.stream, "close"));
  }
  await applyToAll("/clients?search=many-", "Disconnect", "2 connections", "Disconnect 2 clients");
  await Promise.all(closings);
  await applyToAll("/mqtt?tab=sessions&search=many-", "Delete", "2 subscriptions", "Delete 2 sessions");
  await expect(page.getByText("No session matches")).toBeVisible();
});
