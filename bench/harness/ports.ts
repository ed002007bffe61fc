import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import type { Scope } from "./scope";

export { freePort } from "../../engine/testing/ports";

export const LOOPBACK = "127.0.0.1";
const PROBE_INTERVAL_MS = 5;

async function isOpen(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}

export const untilOpen = (scope: Scope, port: number): Promise<void> =>
  scope.until(() => isOpen(port), PROBE_INTERVAL_MS);

/** The servers take no login, so one that listens beyond loopback is not left running. */
export function requireLoopbackOnly(pid: number): void {
  const addresses = execFileSync("ss", ["--no-header", "-tulnp"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(`pid=${pid},`))
    .map((line) => line.split(/\s+/)[4] ?? "");
  if (addresses.length === 0) throw new Error(`ss shows no port of process ${pid}`);
  const exposed = addresses.filter(
    (address) => !address.startsWith(`${LOOPBACK}:`) && !address.startsWith("[::1]:"),
  );
  if (exposed.length > 0) throw new Error(`Process ${pid} listens beyond loopback, on ${exposed.join(", ")}`);
}
