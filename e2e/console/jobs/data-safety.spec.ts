import type { Page } from "@playwright/test";
import { type RunningCluster, startCluster } from "../../support/cluster";
import { expectAccessible } from "../accessibility";
import { button, createTopic, expect, numbered, openTab, storedMessages, tableRows, test } from "../fixtures";

test.describe.configure({ mode: "serial" });

let cluster: RunningCluster;

test.beforeAll(async () => {
  cluster = await startCluster({ sessionSeconds: 4 });
});
test.afterAll(() => cluster?.stop());

const open = (page: Page, path: string) => page.goto(`${cluster.node(1).httpUrl}${path}`);
const history = (page: Page) => page.getByRole("list", { name: "History" });
const figure = (page: Page, name: string) => page.getByRole("figure", { name, exact: true });

async function choose(page: Page, subject: string, item: string) {
  await button(page, `Actions for ${subject}`).click();
  await page.getByRole("menuitem", { name: item }).click();
  return page.getByRole("dialog");
}

test("a node's death shows on another node's page, and then its healing, with no reload", async ({
  page,
}) => {
  await open(page, "/topics?create=1");
  await page.getByLabel("Name", { exact: true }).fill("orders");
  await page.getByLabel("Partitions").fill("3");
  await page.getByLabel("Replicas", { exact: true }).selectOption("3");
  await expect(page.getByText("Each has a replica on 3 nodes")).toBeVisible();
  await button(page, "Create").click();
  await openTab(page, "Partitions");
  await expect(tableRows(page, "Replicas")).toHaveText(Array(3).fill(/Healthy.*Leader/));

  await page.getByRole("link", { name: "Cluster", exact: true }).click();
  await expect(figure(page, "Nodes alive")).toContainText("3 of 3");
  const orders = tableRows(page, "Replicas").filter({ hasText: "orders" });
  await cluster.node(3).kill();
  await expect(tableRows(page, "Nodes")).toHaveText([/Alive/, /Alive/, /Down/]);
  await expect(orders).toHaveText(Array(3).fill(/Under-replicated.*Leader.*Offline/));
  await expect(page.getByRole("region", { name: "Needs attention" })).toContainText("Node 3 is down");
  await expectAccessible(page, "a cluster with a node down");
  await page.setViewportSize({ width: 1440, height: 900 });
  await figure(page, "Under-replicated").click();
  await expect(tableRows(page, "Topics")).toHaveText([/orders.*Under-replicated/]);
  await page.goBack();
  await expect(history(page)).toContainText(/Leader elected.*Node 3 is down/);
  await expect(await choose(page, "node 2", "Is it safe to stop?")).toContainText(/Not now.*"orders"/s);
  await page.keyboard.press("Escape");
  await expect(await choose(page, "node 3", "Remove")).toContainText('replica count of "orders"');
  await expect(button(page, "Remove node")).toBeDisabled();
  await page.keyboard.press("Escape");

  await cluster.node(3).restart();
  await expect(orders).toHaveText(Array(3).fill(/Healthy/));
  await expect(history(page)).toContainText("ISR grew");
  await expect(page.getByRole("region", { name: "Needs attention" })).toBeHidden();
  await button(page, "Rebalance leaders").click();
  await button(page, "Rebalance").click();
  await expect(tableRows(page, "Replicas").locator("td:nth-child(4)", { hasText: "Leader" })).not.toHaveCount(
    0,
  );
});

test("a replica is moved and a node drained from a phone", async ({ page }) => {
  const node = cluster.node(1);
  await createTopic(node, "single", numbered(3), { replicas: 1 });
  const to = ((await cluster.leaderOf("single")).id % 3) + 1;
  await page.setViewportSize({ width: 360, height: 740 });
  await open(page, "/topics/single?tab=partitions");
  const dialog = await choose(page, "Partition 0", "Move replicas");
  await dialog.getByLabel("Preferred leader").selectOption(`${to}`);
  await expect(dialog).toContainText("This changes 1 replica group");
  await expectAccessible(page, "a move", "[role=dialog]");
  await page.setViewportSize({ width: 360, height: 740 });
  await button(dialog, "Move").click();
  await expect(tableRows(page, "Replicas").locator("td").nth(to)).toHaveText("Leader");

  await open(page, "/cluster");
  await expect(await choose(page, `node ${to}`, "Drain")).toContainText(`Node ${to} keeps`);
  await button(page, "Drain").click();
  await expect(page.getByText(`Node ${to} is drained. It is given nothing new`)).toBeVisible();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  await button(page, "Undo drain").click();
  await expect(tableRows(page, "Nodes")).toHaveText(Array(3).fill(/Alive/));
  expect(await storedMessages(node, "single")).toHaveLength(3);

  await button(page, "Add a node").click();
  await expect(page.locator("code")).toContainText(`--node-id 4 --etcd ${cluster.etcd.url}`);
});

test("REST answers 202 for a job that has begun, 200 for a dry run and 409 for a refusal", async ({
  request,
}) => {
  const url = (node: number, path: string) => `${cluster.node(node).httpUrl}/api/v1${path}`;
  expect((await request.post(url(1, "/cluster/nodes/2/drain?dryRun=true"))).status()).toBe(200);
  expect((await request.delete(url(1, "/cluster/nodes/2"))).status()).toBe(409);
  const drain = await request.post(url(1, "/cluster/nodes/2/drain"));
  expect(drain.status()).toBe(202);
  const { jobId } = await drain.json();
  await expect.poll(async () => (await cluster.node(3).api("GET", `/jobs/${jobId}`)).state).toBe("done");
  const { paths } = await cluster.node(1).api("GET", "/openapi.json");
  expect(paths["/cluster/nodes/{id}/drain"].post.responses).toHaveProperty("202");
});
