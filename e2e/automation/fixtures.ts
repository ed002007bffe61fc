import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";

export const BINARY = fileURLToPath(new URL("../../bin/braidmq", import.meta.url));

export type Environment = Record<string, string>;

export function spawnCommand(env: Environment, args: string[], program = [process.execPath, BINARY]) {
  const [command = "", ...first] = program;
  const child = spawn(command, [...first, ...args], { env: { PATH: process.env.PATH, ...env } as never });
  child.stdin.on("error", () => {});
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

/** Runs `braidmq` to its end. `stdout` is bytes. */
export async function run(env: Environment, args: string[], input: string | Buffer = "", program?: string[]) {
  const child = spawnCommand(env, args, program);
  child.stdin.end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  return { code, stdout, stderr };
}

/** The same for one that must succeed, with its arguments as one line. */
export async function outputOf(env: Environment, line: string, input?: string | Buffer): Promise<string> {
  const { code, stdout, stderr } = await run(env, line.split(" "), input);
  expect(code, stderr).toBe(0);
  return stdout.toString();
}
