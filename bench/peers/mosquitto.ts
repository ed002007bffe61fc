import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { startChild } from "../harness/child";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Context } from "../harness/types";
import type { Endpoint } from "./types";

/** Debian puts it where only root's PATH looks. */
const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };

export const mosquittoVersion = (): string =>
  /version (\S+)/.exec(`${spawnSync("mosquitto", ["-h"], { env }).stdout}`)?.[1] ?? "not installed";

/** It writes each message by itself, so Nagle's algorithm speeds it up unless the clients wait for every one. */
export async function startMosquitto({ scope }: Context, { noDelay = false } = {}): Promise<Endpoint> {
  const dataDir = dataFolder(scope, "mosquitto");
  const port = await freePort();
  const config = [
    `listener ${port} ${LOOPBACK}`,
    "allow_anonymous true",
    `user ${userInfo().username}`,
    "log_type error",
    `set_tcp_nodelay ${noDelay}`,
    // By default it sends 20 messages before it waits for an ack, and drops what passes 1,000.
    "max_inflight_messages 0",
    "max_queued_messages 0",
    // It saves every half hour, and never before an ack.
    "persistence true",
    `persistence_location ${dataDir}/`,
  ];
  const configFile = join(dataDir, "mosquitto.conf");
  writeFileSync(configFile, `${config.join("\n")}\n`);
  const { pid } = startChild(scope, "mosquitto", ["-c", configFile], { env });
  await untilOpen(scope, port);
  requireLoopbackOnly(pid);
  return { pid, port };
}
