import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { addUser } from "../support/accounts";
import { button, createTopic, expect, storedMessages, topicPath } from "./fixtures";
import { logIn, paste, type Shell, test } from "./pasting";

const ODD = `it's "$HOME" \`id\` a/b?c#{1,2}é`;

/** Runs the open form's line in place of its button, and leaves the form. */
async function runLine(page: Page, shell: Shell) {
  await button(page, "Show as curl").click();
  const code = page.getByRole("region", { name: "As curl" }).locator("code");
  const answer = JSON.parse(await paste(code, shell));
  const line = await code.textContent();
  await page.keyboard.press("Escape");
  return { answer, line };
}

test("the line that a dialog shows does what its button would", async ({
  page,
  guarded: { node, shell },
}) => {
  const dialog = page.getByRole("dialog");
  await createTopic(node, ODD);
  await logIn(page, node, `${topicPath(ODD)}?publish=1`);
  await dialog.getByLabel("Value", { exact: true }).fill(`${ODD}\n\\`);
  await runLine(page, shell);

  const file = join(shell.cwd, "it's here.jsonl");
  writeFileSync(file, '{"value":"from a file"}\n');
  await button(page, "Export or import").click();
  await page.getByRole("menuitem", { name: "Import" }).click();
  await dialog.getByLabel("File").setInputFiles(file);
  await runLine(page, shell);
  expect(await storedMessages(node, ODD)).toMatchObject([{ value: `${ODD}\n\\` }, { value: "from a file" }]);

  await page.getByRole("tab", { name: "Settings" }).click();
  await page.getByLabel("Timestamps").selectOption("append");
  for (const label of ["Segment age", "Least compaction delay", "Most compaction delay"])
    await page.getByLabel(`${label} unit`).selectOption("hours");
  const HOUR_MS = 3_600_000;
  expect((await runLine(page, shell)).answer).toMatchObject({
    dryRun: false,
    timestampType: "append",
    minCompactionLagMs: HOUR_MS,
    maxCompactionLagMs: HOUR_MS,
    segmentMs: HOUR_MS,
  });

  await page.getByRole("link", { name: "Topics" }).first().click();
  await page.getByRole("checkbox", { name: `Select ${ODD}` }).check();
  await button(page, "Delete…").click();
  await runLine(page, shell);
  expect((await node.request("GET", topicPath(ODD))).status).toBe(404);

  await page.getByRole("link", { name: "Exchanges" }).click();
  await button(page, "Create exchange").click();
  await dialog.getByLabel("Name", { exact: true }).fill(ODD);
  expect((await runLine(page, shell)).answer).toMatchObject({ name: ODD, type: "topic" });
});

test("no line holds a typed password", async ({ page, guarded: { node, shell } }) => {
  const dialog = page.getByRole("dialog");
  const { user, password } = await addUser(node, "dana", { role: "viewer" });
  await logIn(page, node, "/access");
  await button(page, "Create user").click();
  await dialog.getByLabel("Name").fill("erin");
  await dialog.getByLabel("Password").fill("typed secret");
  const created = await runLine(page, { ...shell, env: { ...shell.env, NEW_PASSWORD: "erin's own" } });
  expect(
    await node.api("GET", "/account", undefined, { user: "erin", password: "erin's own" }),
  ).toMatchObject({ user: "erin" });

  await page.getByRole("button", { name: "Account" }).click();
  await page.getByRole("menuitem", { name: "password" }).click();
  for (const field of await dialog.locator("[type=password]").all()) await field.fill("typed secret");
  const { secret } = await node.api("POST", "/tokens", { label: "hers", user });
  const env = { BRAIDMQ_TOKEN: secret, CURRENT_PASSWORD: password, NEW_PASSWORD: "a new one" };
  const changed = await runLine(page, { ...shell, env });
  expect(changed.answer).toEqual({ user });
  expect(`${created.line}${changed.line}`).not.toContain("typed secret");
});
