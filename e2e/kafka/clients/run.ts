import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";

/** Starts a client that ends with the test at the latest. `lines` is its output, once it has exited with 0. */
export function runClient(command: string, args: string[]) {
  const running = promisify(execFile)(command, args, { maxBuffer: 2 ** 28 });
  onTestFinished(() => void running.child.kill("SIGKILL"));
  return { child: running.child, lines: running.then(({ stdout }) => stdout.split("\n").slice(0, -1)) };
}
