/** A real shell for the commands that the console shows, and a node that asks a client for all that it can. */
import { execFile } from "node:child_process";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Locator, Page } from "@playwright/test";
import { ADMIN, startSecureNode } from "../support/accounts";
import type { RunningNode } from "../support/node";
import { makeTls } from "../support/tls";
import { test as base, button, expect } from "./fixtures";

export interface Shell {
  readonly cwd?: string;
  readonly env?: Record<string, string>;
}

export async function paste(code: Locator, { cwd, env }: Shell = {}): Promise<string> {
  const command = (await code.textContent()) ?? "";
  const options = { cwd, env: { ...process.env, ...env }, timeout: 60_000 };
  return (await promisify(execFile)("sh", ["-ec", command], options)).stdout;
}

interface Guarded {
  readonly node: RunningNode;
  /** It has the files and the variables that the console's commands name. */
  readonly shell: Required<Shell>;
}

export const test = base.extend<object, { guarded: Guarded }>({
  ignoreHTTPSErrors: true,
  guarded: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const tls = makeTls();
      const client = tls.issue("device");
      const files = { "ca.pem": tls.caFile, "client.pem": client.certFile, "client.key": client.keyFile };
      for (const [name, source] of Object.entries(files)) copyFileSync(source, join(tls.folder, name));
      const args = ["--tls-client-auth", "kafka=required,mqtt=required,amqp=required"];
      const node = await startSecureNode({ tls, args });
      const { secret } = await node.api("POST", "/tokens", { label: "shell" });
      await use({
        node,
        shell: { cwd: tls.folder, env: { BRAIDMQ_TOKEN: secret, PASSWORD: ADMIN.password } },
      });
      await node.stop();
      tls.remove();
    },
    { scope: "worker" },
  ],
});

export async function logIn(page: Page, node: RunningNode, path: string): Promise<void> {
  await page.goto(`${node.httpUrl}/login?next=${encodeURIComponent(path)}`);
  await page.getByLabel("User").fill(ADMIN.user);
  await page.getByLabel("Password").fill(ADMIN.password);
  await button(page, "Log in").click();
  await expect(page).toHaveURL(node.httpUrl + path);
}
