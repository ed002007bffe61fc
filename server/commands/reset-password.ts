/** Sets an admin's password through the data folder, whether or not the node runs. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { checkUser } from "../../engine/access/editor";
import { messageOf } from "../../engine/common/errors";
import { CATALOG_DIRECTORY } from "../../engine/topics/catalog/catalog";
import { CHECK_PAUSE_MS, leaveRequest, requestFileIn } from "../accounts/reset-request";
import { cannotStart, type Flags, loadSettings } from "../config/load";

const PATIENCE_MS = 3 * CHECK_PAUSE_MS;
const POLL_MS = 50;

async function askPassword(user: string): Promise<string> {
  if (!process.stdin.isTTY)
    cannotStart("Give the new password as BRAIDMQ_ADMIN_PASSWORD, or run this on a terminal");
  const noEcho = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: noEcho, terminal: true, historySize: 0 });
  const lines = terminal[Symbol.asyncIterator]();
  async function ask(question: string): Promise<string> {
    process.stderr.write(question);
    const { done, value } = await lines.next();
    process.stderr.write("\n");
    return done ? cannotStart("Nothing was changed") : value;
  }
  try {
    const password = await ask(`New password for ${user}: `);
    if (password !== (await ask("Once more: "))) cannotStart("The two differ. Nothing was changed");
    return password;
  } finally {
    terminal.close();
  }
}

export async function resetPassword(flags: Flags, user: string): Promise<void> {
  const { settings, secrets } = await loadSettings(flags, process.env);
  const dataDir = resolve(settings.dataDir);
  if (!existsSync(resolve(dataDir, CATALOG_DIRECTORY)))
    cannotStart(`${dataDir} is not a node's data folder. Give --data-dir`);
  const password = secrets.adminPassword ?? (await askPassword(user));
  checkUser({ name: user, password });
  await leaveRequest(
    dataDir,
    user,
    password,
    process.env.SUDO_USER ?? process.env.USER ?? `uid ${process.getuid?.()}`,
  ).catch((error) => cannotStart(`Cannot write to ${dataDir}: ${messageOf(error)}`));

  const isWaiting = (): boolean => existsSync(requestFileIn(dataDir));
  for (let waitedMs = 0; isWaiting() && waitedMs < PATIENCE_MS; waitedMs += POLL_MS) await sleep(POLL_MS);
  const change = `${JSON.stringify(user)} the password ${secrets.adminPassword ? "in BRAIDMQ_ADMIN_PASSWORD" : "that you typed"}`;
  process.stdout.write(
    isWaiting()
      ? `The node will give ${change} at its next start, or as soon as its cluster can store it.\n`
      : `The node gave ${change}.\n`,
  );
}
