import type { Locator, Page } from "@playwright/test";
import { ADMIN, addUser } from "../support/accounts";
import { button, expect, openTab, tableRows, test } from "./fixtures";

const field = (within: Page | Locator, name: string): Locator => within.getByLabel(name, { exact: true });

async function pickForUser(page: Page, user: string, name: string): Promise<void> {
  await button(page, `Actions for ${user}`).click();
  await page.getByRole("menuitem", { name }).click();
}

test("the first admin makes users, rules and tokens, and the audit log shows it", async ({
  page,
  ownNode: node,
}) => {
  const dialog = page.getByRole("dialog");
  const users = tableRows(page, "Users");
  await page.goto(`${node.httpUrl}/access`);
  await field(page, "Password").fill(ADMIN.password);
  await field(page, "Password again").fill(ADMIN.password);
  await button(page, "Create admin and log in").click();
  await expect(users).toHaveText([/^adminAdminSet/]);
  expect((await node.request("GET", "/topics")).status).toBe(401);
  node.login = ADMIN;

  const name = "a/b <i>";
  await button(page, "Create user").click();
  await field(dialog, "Name").fill(name);
  await field(dialog, "Role").selectOption("viewer");
  await expect(dialog.getByRole("checkbox")).toBeChecked();
  await button(dialog, "Create").click();
  await pickForUser(page, name, "Role, password and limits");
  await field(dialog, "New password").fill("a password");
  await dialog.getByText("Limits on each node").click();
  await field(dialog, "Connections").fill("3");
  await button(dialog, "Save").click();
  await expect(users).toHaveText([/^a\/b <i>ViewerSet3 connections/, /^admin/]);

  await button(page, "Import").click();
  const choose = (text: string) =>
    field(dialog, "File").setInputFiles({
      name: "users.csv",
      mimeType: "text/csv",
      buffer: Buffer.from(text),
    });
  await choose("name,password\nd1,x\nd2,\n");
  await expect(dialog).toContainText("Line 3: it has no password");
  await choose(`name,password\n${Array.from({ length: 201 }, (_, n) => `d${n},x\n`).join("")}`);
  await expect(dialog).toContainText("This gives 201 new users");
  await button(dialog, "Import").click();
  await expect(dialog).toContainText("Imported: 201 new users", { timeout: 30_000 });
  await button(dialog, "Done").click();

  await pickForUser(page, name, "Rules that apply");
  await expect(tableRows(page, "Rules")).toHaveCount(5);
  await field(page, "Name").fill("salaries");
  await button(page, "Test").click();
  await expect(page.getByRole("main")).toContainText("Yes. The user");
  await button(page, "Add rule").click();
  await field(dialog, "Effect").selectOption("deny");
  await field(dialog, "Pattern").fill("sal*");
  await button(dialog, "Add").click();
  await expect(page.getByRole("main")).toContainText(`Rule: deny ${name} read on topic sal*`);
  await button(page, `Delete deny ${name} read on topic sal*`).click();
  await button(dialog, "Delete rule").click();
  await expect(tableRows(page, "Rules")).toHaveCount(5);

  await openTab(page, "Users");
  await pickForUser(page, name, "Delete");
  await expect(dialog).toContainText("With it go 0 tokens and 5 rules");
  await button(dialog, "Delete user").click();
  await expect(users.first()).toHaveText(/^admin/);

  await openTab(page, "Audit log");
  await page.getByLabel("Search users, actions, targets").fill("<I>");
  await expect(tableRows(page, "Audit log")).toHaveText(
    ["deleteUser", "deleteRule", "createRule", "updateUser", "createUser"].map(
      (action) => new RegExp(`admin${action}.*Console.*Done`),
    ),
  );
  await button(page, "updateUser").click();
  await expect(dialog).toContainText("password: (hidden)");

  const viewer = await addUser(node, "vic", { role: "viewer" });
  await page.request.post(`${node.httpUrl}/api/session`, { data: viewer });
  await page.goto(`${node.httpUrl}/access`);
  await expect(page.getByRole("tab")).toHaveText(["Tokens"]);
  await button(page, "Create token").click();
  await field(dialog, "Label").fill("Grafana");
  await button(dialog, "Create").click();
  const token = (await dialog.locator("code").textContent()) ?? "";
  expect(await node.api("GET", "/account", undefined, { token })).toMatchObject({ user: "vic" });
  await button(dialog, "Done").click();
  await button(page, "Revoke Grafana").click();
  await button(dialog, "Revoke").click();
  await expect(page.getByText("No tokens yet")).toBeVisible();
  expect((await node.request("GET", "/account", undefined, { token })).status).toBe(401);
});
