/**
 * Whoever can write to the data folder may set an admin's password, by leaving this file there:
 *
 *   reset-password.json  { "version": 1, "user": NAME, "password": a StoredPassword, "by": the system's user }
 *
 * The node applies it, and then removes it. To apply one twice changes nothing.
 */
import { randomBytes } from "node:crypto";
import { chown, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hashPassword, type StoredPassword } from "../../engine/access/passwords";
import { hasCode, messageOf } from "../../engine/common/errors";
import type { Logger } from "../../engine/common/logger";
import { Repeater } from "../../engine/common/repeater";
import { Repeats } from "../../engine/common/repeats";
import type { Broker } from "../../engine/types";

export const CHECK_PAUSE_MS = 1_000;

export const requestFileIn = (dataDir: string): string => join(dataDir, "reset-password.json");

export async function leaveRequest(
  dataDir: string,
  user: string,
  password: string,
  by: string,
): Promise<void> {
  const text = JSON.stringify({ version: 1, user, by, password: await hashPassword(password, "admin") });
  const draft = `${requestFileIn(dataDir)}.${randomBytes(4).toString("hex")}`;
  await writeFile(draft, text, { mode: 0o600, flush: true });
  // Under sudo, the node could not read it otherwise.
  const { uid, gid } = await stat(dataDir);
  if (process.getuid?.() === 0) await chown(draft, uid, gid);
  await rename(draft, requestFileIn(dataDir));
}

const textOf = (file: string): Promise<string | undefined> =>
  readFile(file, "utf8").catch((error) => (hasCode(error, "ENOENT") ? undefined : Promise.reject(error)));

async function parse(text: string): Promise<{ user: string; by: string; password: StoredPassword }> {
  // Loaded only now, since it would cost every start 13 MB and 40 ms in each thread.
  const { z } = await import("zod");
  const keys = z.object({ storedKey: z.base64(), serverKey: z.base64() });
  const request = z.object({
    version: z.literal(1),
    user: z.string(),
    by: z.string(),
    password: z.object({
      kind: z.literal("scram"),
      salt: z.base64(),
      iterations: z.int().min(1),
      "SCRAM-SHA-256": keys,
      "SCRAM-SHA-512": keys,
    }),
  });
  try {
    return request.parse(JSON.parse(text));
  } catch {
    throw new Error("The file is damaged. Run `braidmq reset-password` again");
  }
}

async function apply({ access }: Broker, file: string, logger: Logger): Promise<void> {
  const text = await textOf(file);
  if (text === undefined) return;
  const { user, password, by } = await parse(text);
  await access.editor.putUsers([{ name: user, role: "admin", password }]);
  await access.audit.note({ interface: "command" }, "resetPassword", user, { details: { by } });
  logger.warn({ user, by }, "An admin's password was reset from the data folder");
  // A newer request stays for the next round.
  if ((await textOf(file)) === text) await rm(file);
}

/** A single node has applied a waiting request when this resolves. One of a cluster may need the others first. */
export async function followResetRequests(
  broker: Broker,
  dataDir: string,
  logger: Logger,
): Promise<Repeater> {
  const file = requestFileIn(dataDir);
  const repeats = new Repeats();
  const job = (): Promise<void> =>
    apply(broker, file, logger).catch((error) => {
      if (repeats.isNews(file))
        logger.error({ file, error: messageOf(error) }, "A password cannot be reset yet");
    });
  if (!broker.cluster.isClustered) await job();
  return new Repeater({ name: "reset-password", pauseMs: CHECK_PAUSE_MS, logger, job });
}
