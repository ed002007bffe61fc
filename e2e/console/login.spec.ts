import type { Page } from "@playwright/test";
import { type RunningNode, startNode } from "../support/node";
import { type ReverseProxy, startReverseProxy } from "../support/reverse-proxy";
import { button, expect, tableRows, test } from "./fixtures";

const PASSWORD = "a long password";
let node: RunningNode;
let proxy: ReverseProxy;

async function asAdmin(method: string, path: string, body?: object) {
  const headers = { authorization: `Basic ${btoa(`admin:${PASSWORD}`)}`, "content-type": "application/json" };
  const response = await fetch(`${node.httpUrl}/api/v1${path}`, {
    method,
    headers,
    body: JSON.stringify(body),
  });
  expect(response.status).toBe(200);
}

async function addUser(name: string, role: string): Promise<void> {
  await asAdmin("POST", "/users", { name, role, password: PASSWORD });
  await asAdmin("POST", "/rules", { user: name, pattern: "orders", actions: ["read"] });
}

async function logIn(page: Page, user: string, password = PASSWORD): Promise<void> {
  await page.getByLabel("User name").fill(user);
  await page.getByLabel("Password").fill(password);
  await button(page, "Log in").click();
}

async function pickInAccountMenu(page: Page, name: string): Promise<void> {
  await button(page, "Account").click();
  await page.getByRole("menuitem", { name }).click();
}

test.beforeAll(async () => {
  proxy = await startReverseProxy();
  node = await startNode({ env: { BRAIDMQ_ADMIN_PASSWORD: PASSWORD }, args: ["--public-url", proxy.url] });
  proxy.upstreamPort = node.httpPort;
  for (const name of ["orders", "salaries"]) await asAdmin("POST", "/topics", { name });
});

test.afterAll(async () => {
  proxy.close();
  await node.stop();
});

test("a viewer logs in behind a proxy, sees what the rules allow, and is sent back when the session ends", async ({
  page,
}) => {
  await addUser("vera", "viewer");
  await page.goto(`${proxy.url}/topics?search=r`);
  await logIn(page, "vera", "wrong");
  await expect(page.getByText("The user name or password is wrong")).toBeVisible();
  await logIn(page, "vera");
  await expect(page).toHaveURL(`${proxy.url}/topics?search=r`);
  await expect(tableRows(page, "Topics")).toHaveText([/orders/]);
  await expect(button(page, "Create topic")).toBeDisabled();
  await expect(page.getByText("Live", { exact: true })).toBeVisible();
  expect(await page.evaluate("document.cookie")).toBe("");

  await page.goto(`${proxy.url}/topics/salaries`);
  await expect(page.getByText('lacks the permission describe on the topic "salaries"')).toBeVisible();
  await asAdmin("DELETE", "/users/vera");
  await expect(page.getByText("Log in to go on where you were.")).toBeVisible();
  await logIn(page, "admin");
  await expect(page).toHaveURL(`${proxy.url}/topics/salaries`);
});

test("a user changes the password, stays in, and logs out", async ({ page }) => {
  await addUser("otto", "operator");
  await page.goto(`${proxy.url}/login?next=//other.test`);
  await logIn(page, "otto");
  await expect(page).toHaveURL(`${proxy.url}/`);
  await pickInAccountMenu(page, "Change password");
  await page.getByLabel("Current password").fill(PASSWORD);
  await page.getByLabel("New password", { exact: true }).fill("another one");
  await page.getByLabel("New password again").fill("another one");
  await button(page, "Change password").click();
  await expect(page.getByText("Your password is changed.")).toBeVisible();
  await button(page, "Done").click();

  await pickInAccountMenu(page, "Log out");
  await expect(page).toHaveURL(`${proxy.url}/login`);
  await page.goto(`${proxy.url}/api/docs`);
  await logIn(page, "otto", "another one");
  await expect(page.getByText("List topics", { exact: true })).toBeVisible();
});

test("markup that got into a page runs no script", async ({ page }) => {
  await page.goto(`${proxy.url}/login`);
  const blocked = await page.evaluate(`new Promise((resolve) => {
    addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
    document.head.insertAdjacentHTML("beforeend", '<img src="data:," onerror="document.title = 1">');
  })`);
  expect(blocked).toBe("script-src-attr");
});
