/** `braidmq serve` as a child of this process. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { cannotStart } from "../../config/load";
import { keyOf, type SettingName } from "../../config/settings";
import { readable } from "../../logger";
import type { Addresses } from "../../node/addresses";
import { requestOwn } from "../../own-clients";
import { READY_MESSAGE } from "../serve";
import type { Child } from "./supervisor";

const READY_POLL_MS = 100;
const READY_LIMIT_MS = 60_000;

export interface NodeProcessOptions {
  readonly flags: Partial<Record<SettingName, string | number>>;
  readonly secret: string;
  /** Cuts the start short. */
  readonly signal: AbortSignal;
  onLog(line: string): void;
}

export interface NodeProcess extends Child, Addresses {
  readonly kafkaPort: number;
  readonly mqttPort: number;
  readonly amqpPort: number;
}

const portOf = (address: string): number => Number(address.split(":").at(-1));

/** Resolves when its listeners serve. */
export async function startNodeProcess({
  flags,
  secret,
  signal,
  onLog,
}: NodeProcessOptions): Promise<NodeProcess> {
  const args = Object.entries(flags).map(([name, value]) => `--${keyOf(name)}=${value}`);
  const child = spawn(process.execPath, [process.argv[1] as string, "serve", ...args], {
    env: { ...process.env, BRAIDMQ_CLUSTER_SECRET: secret },
    stdio: ["ignore", "pipe", "pipe"],
    // A terminal's Ctrl-C must reach only this process, which stops the nodes before their etcd.
    detached: true,
  });
  const kill = (): void => void child.kill("SIGKILL");
  process.on("exit", kill);
  signal.addEventListener("abort", kill);
  const exited = once(child, "close").finally(() => process.off("exit", kill));

  let addresses: Addresses | undefined;
  const complaints: string[] = [];
  createInterface(child.stderr).on("line", (line) => (addresses ? onLog(line) : complaints.push(line)));
  const serving = new Promise<void>((resolve) => {
    createInterface(child.stdout).on("line", (line) => {
      const entry = /^\{.*\}$/.test(line) ? JSON.parse(line) : undefined;
      if (entry?.msg !== READY_MESSAGE) return onLog(entry ? readable(line).trimEnd() : line);
      addresses = entry;
      resolve();
    });
  });
  await Promise.race([serving, exited]);
  signal.removeEventListener("abort", kill);
  if (!addresses) {
    const reason = complaints.join("\n").replace(/^braidmq: /, "") || "it was killed";
    return cannotStart(`Node ${flags.nodeId} did not start: ${reason}`);
  }
  for (const line of complaints) onLog(line);

  return {
    ...addresses,
    kafkaPort: portOf(addresses.kafkaAddress),
    mqttPort: portOf(addresses.mqttAddress),
    amqpPort: portOf(addresses.amqpAddress),
    pid: child.pid as number,
    exited,
    async stop() {
      child.kill("SIGTERM");
      // It may have been paused, to try what that does.
      child.kill("SIGCONT");
      await exited;
    },
  };
}

export async function whenReady({ httpUrl }: NodeProcess, signal: AbortSignal): Promise<void> {
  const deadline = performance.now() + READY_LIMIT_MS;
  for (;;) {
    const response = await requestOwn(`${httpUrl}/api/v1/ready`, { signal }).catch(() => undefined);
    const answer = response?.text ?? "no answer";
    if (response?.ok) return;
    if (performance.now() > deadline) cannotStart(`${httpUrl} did not get ready: ${answer}`);
    await sleep(READY_POLL_MS, undefined, { signal });
  }
}
