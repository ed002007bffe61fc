import { join } from "node:path";
import { devDependencies } from "../../package.json";
import { startChild } from "../harness/child";
import { freePort, LOOPBACK, requireLoopbackOnly, untilOpen } from "../harness/ports";
import type { Context } from "../harness/types";
import { BENCH_DIR } from "../paths";
import type { Endpoint } from "./types";

export const AEDES_VERSION = devDependencies.aedes;

export async function startAedes({ scope }: Context): Promise<Endpoint> {
  const port = await freePort();
  const script = join(BENCH_DIR, "peers", "aedes-server.mjs");
  const { pid } = startChild(scope, process.execPath, [script, `${port}`, LOOPBACK]);
  await untilOpen(scope, port);
  requireLoopbackOnly(pid);
  return { pid, port };
}
