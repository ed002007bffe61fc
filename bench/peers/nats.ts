/** NATS with JetStream, built from its Go module. */
import { execFile } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { startChild } from "../harness/child";
import { dataFolder } from "../harness/folders";
import { freePort, LOOPBACK, requireLoopbackOnly } from "../harness/ports";
import type { Context } from "../harness/types";
import { CACHE_DIR } from "../paths";
import { GO_ENV } from "./go";

export const NATS_VERSION = "2.15.3";

export interface Nats {
  readonly pid: readonly number[];
  readonly ports: readonly number[];
}

async function installNats(): Promise<string> {
  const folder = join(CACHE_DIR, "go", `nats-server-v${NATS_VERSION}`);
  const program = join(folder, "nats-server");
  if (existsSync(program)) return program;
  console.error(`Building NATS ${NATS_VERSION}`);
  const args = ["install", "-modcacherw", `github.com/nats-io/nats-server/v2@v${NATS_VERSION}`];
  await promisify(execFile)("go", args, { env: { ...GO_ENV, GOBIN: folder } });
  return program;
}

/** It syncs every write to a file stream, but for one whose `persist_mode` is `async`. */
export async function startNats({ scope }: Context, nodeCount = 1): Promise<Nats> {
  const program = await installNats();
  const freePorts = (): Promise<number[]> => Promise.all(Array.from({ length: nodeCount }, () => freePort()));
  const [ports, routePorts] = [await freePorts(), await freePorts()];
  const routes = routePorts.map((port) => `nats://${LOOPBACK}:${port}`);
  const children = ports.map((port, index) => {
    const dataDir = dataFolder(scope, "nats");
    const config = {
      server_name: `n${index}`,
      listen: `${LOOPBACK}:${port}`,
      jetstream: { store_dir: dataDir, sync_interval: "always" },
      ...(nodeCount > 1 && {
        cluster: { name: "bench", listen: `${LOOPBACK}:${routePorts[index]}`, routes },
      }),
    };
    const configFile = join(dataDir, "nats.conf");
    writeFileSync(configFile, JSON.stringify(config, null, 2));
    return startChild(scope, program, ["-c", configFile]);
  });
  const ready = nodeCount > 1 ? /new (JetStream cluster )?metadata leader/ : /Server is ready/;
  await scope.until(() => children.every(({ output }) => ready.test(output)));
  for (const { pid } of children) requireLoopbackOnly(pid);
  return { pid: children.map(({ pid }) => pid), ports };
}
