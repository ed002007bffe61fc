/** Runs the built `braidmq` command. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const BINARY = fileURLToPath(new URL("../../bin/braidmq", import.meta.url));

/** Nodes run side by side, so none may take a well-known port. A flag beats these. */
const FREE_PORTS: Record<string, string> = { BRAIDMQ_MQTT_PORT: "0", BRAIDMQ_AMQP_PORT: "0" };

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

export interface LaunchOptions {
  env?: Record<string, string>;
  /** For Node itself, such as `--cpu-prof`. */
  nodeArgs?: string[];
}

export interface Launched {
  child: ChildProcess;
  output: { stdout: string; stderr: string };
  exited: Promise<Exit>;
}

const children = new Set<ChildProcess>();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});

export function launch(args: string[], { env, nodeArgs = [] }: LaunchOptions = {}): Launched {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("BRAIDMQ_"));
  const child = spawn(process.execPath, [...nodeArgs, BINARY, ...args], {
    env: { ...Object.fromEntries(inherited), ...FREE_PORTS, ...env } as NodeJS.ProcessEnv,
    stdio: ["ignore", "pipe", "pipe"],
  });
  children.add(child);
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      output[stream] += text;
    });
  }
  const exited = once(child, "close").then(([code, signal]) => {
    children.delete(child);
    return { code, signal, ...output };
  });
  return { child, output, exited };
}

/** For a command that ends by itself. */
export function runBraidmq(args: string[], options?: LaunchOptions): Promise<Exit> {
  return launch(args, options).exited;
}
