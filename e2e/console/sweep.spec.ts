/** Walks the demo as it finds it, so a new page, tab or dialog is checked without being named here. */
import type { Locator, Page } from "@playwright/test";
import { startSecureNode } from "../support/accounts";
import type { RunningNode } from "../support/node";
import { expectAccessible } from "./accessibility";
import { button, expect, messageRows, test, topicPath } from "./fixtures";
import { logIn } from "./pasting";

/** What such a button does is asked in a dialog first. */
const OPENS_DIALOG =
  /^(Add(?! header)|Create|Delete|Disconnect|Import|Publish|Purge|Redrive|Replay|Reset|Revoke|Schema)\b|…$/;

const seenDialogs = new Set<string>();
let node: RunningNode;
test.beforeAll(async () => {
  node = await startSecureNode({ demo: true, args: ["--allow-anonymous", "kafka,mqtt,amqp,http"] });
  await node.api("POST", "/tokens", { label: "one to list" });
  await node.api("POST", "/rules", { user: "*", pattern: "orders", actions: ["read"] });
});
test.afterAll(() => node?.stop());

async function checkDialog(page: Page, name: string) {
  const dialog = page.getByRole("dialog");
  await expect(dialog).toBeVisible();
  for (const fold of await dialog.locator("summary").or(button(dialog, "Show as curl")).all())
    await fold.click();
  await expect(dialog.locator(".motion-safe\\:animate-pulse")).toHaveCount(0);
  await expectAccessible(page, name, "[role=dialog]");
  await page.keyboard.press("Escape");
  await expect(dialog).toBeHidden();
}

/** The view, and the dialogs of its buttons. A table's first row stands for the others. */
async function checkView(page: Page, name: string, view: Locator) {
  await expectAccessible(page, name, "main");
  const openers = view
    .getByRole("button", { name: OPENS_DIALOG, disabled: false })
    .and(page.locator(":not([type=submit], [aria-haspopup], [aria-expanded], tr + tr *)"));
  for (const opener of await openers.all()) {
    const label = (await opener.getAttribute("aria-label")) ?? (await opener.textContent());
    if (seenDialogs.has(`${name.split(" ")[0]} ${label}`)) continue;
    seenDialogs.add(`${name.split(" ")[0]} ${label}`);
    await opener.press("Enter");
    await checkDialog(page, `${name} ${label}`);
    await expect(opener).toBeFocused();
  }
}

async function checkPage(page: Page, path: string) {
  await page.goto(node.httpUrl + path);
  const main = page.getByRole("main");
  await expect(page.getByRole("banner").getByText("Live", { exact: true })).toBeAttached();
  await expect(main.getByRole("status", { name: "Loading" })).toHaveCount(0);
  const tabs = await main.getByRole("tab").all();
  if (tabs.length === 0) await checkView(page, path, main);
  for (const tab of tabs) {
    await tab.click();
    await expect(tab).toHaveAttribute("aria-selected", "true");
    await checkView(page, `${path} ${await tab.textContent()}`, main);
  }
}

async function firstOf(list: string, field: string): Promise<string> {
  await expect.poll(async () => (await node.api("GET", list)).total).toBeGreaterThan(0);
  return encodeURIComponent((await node.api("GET", list)).items[0][field]);
}

test("each section's page, tabs and dialogs pass axe in both themes, fit a phone and give the focus back", async ({
  page,
}) => {
  test.slow();
  await logIn(page, node, "/nowhere");
  const links = page.locator("nav[aria-label=Sections] a:not([href^='/api/'])");
  await expect(links.first()).toBeAttached();
  const paths = await links.evaluateAll((all) => all.map((link) => link.getAttribute("href") ?? ""));
  for (const path of new Set([...paths, "/vhosts", "/disk"]))
    await test.step(path, () => checkPage(page, path));
});

test("so do those of a topic, a group, a queue, an exchange and a session", async ({ page }) => {
  test.slow();
  await logIn(page, node, "/nowhere");
  const paths = [
    topicPath("orders"),
    `/consumers/${await firstOf("/groups", "id")}`,
    `/queues/${await firstOf("/queues", "name")}`,
    `/exchanges/${await firstOf("/exchanges", "name")}`,
    `/mqtt/sessions/${await firstOf("/mqtt/sessions", "clientId")}`,
  ];
  for (const path of paths) await test.step(path, () => checkPage(page, path));
});

test("so do the login, the shell and what opens over a page", async ({ page }) => {
  await page.goto(`${node.httpUrl}/login`);
  await expectAccessible(page, "login");
  await logIn(page, node, "/nowhere");
  await expectAccessible(page, "the shell");
  await page.goto(node.httpUrl + topicPath("orders"));
  await messageRows(page).first().click();
  await expect(page.locator("pre")).toBeVisible();
  await expectAccessible(page, "an opened message", "main");
  await page.goto(`${node.httpUrl}/topics/orders?tab=storage&batch=0`);
  await checkDialog(page, "a batch");

  await page.goto(`${node.httpUrl}/topics`);
  await page.getByRole("checkbox", { name: "Select this page" }).press("Space");
  await expectAccessible(page, "a selection", "main");
  await button(page, "Delete…").press("Enter");
  await checkDialog(page, "a bulk action");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("e");
  await expect(page.getByRole("group", { name: "Queues" })).toBeVisible();
  await checkDialog(page, "the finder");
});

test("a list keeps room for its names on a tablet and a small laptop", async ({ page }) => {
  await logIn(page, node, "/nowhere");
  for (const path of ["/topics", "/consumers", "/queues", "/clients", "/mqtt?tab=sessions"]) {
    await page.goto(node.httpUrl + path);
    const names = page.locator("th").first();
    await expect(page.locator("tbody input").first()).toBeVisible();
    for (const width of [640, 768, 1024, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      const widthOfNames = () => names.evaluate((cell) => cell.clientWidth);
      await expect.poll(widthOfNames, { message: `${path} at ${width}` }).toBeGreaterThan(140);
    }
  }
});

test("the finder finds every kind of thing, and leads to it", async ({ page }) => {
  await node.api("POST", "/vhosts", { name: "staging" });
  const sessionId = decodeURIComponent(await firstOf("/mqtt/sessions?state=connected", "clientId"));
  const wanted = {
    Pages: "Audit log",
    Topics: "orders",
    "Consumer groups": decodeURIComponent(await firstOf("/groups", "id")),
    Queues: decodeURIComponent(await firstOf("/queues", "name")),
    Exchanges: "amq.topic",
    "MQTT sessions": sessionId,
    "MQTT topics": (await node.api("GET", "/mqtt/tree")).items[0].path,
    Clients: sessionId,
    Users: "admin",
  };
  await logIn(page, node, "/vhosts");
  async function find(kind: string, name: string) {
    await button(page, "Find").click();
    await page.getByRole("dialog").getByRole("combobox").fill(name);
    await page.getByRole("group", { name: kind, exact: true }).getByRole("option", { name }).first().click();
  }
  for (const [kind, name] of Object.entries(wanted)) {
    const before = page.url();
    await find(kind, name);
    await expect(page).not.toHaveURL(before);
    await expect(
      page
        .locator("h1, tbody, [role=tab][aria-selected=true], main li")
        .getByText(name.replace(/\/$/, ""))
        .first(),
    ).toBeVisible();
  }
  await find("Virtual hosts", "staging");
  await expect(page.getByLabel("Virtual host")).toHaveValue("staging");
});
