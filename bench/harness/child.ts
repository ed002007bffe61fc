/** Child processes that never outlive their scope, nor the benchmark. */
import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import type { Scope } from "./scope";

const KEPT_OUTPUT_CHARS = 8000;
const REPORTED_OUTPUT_CHARS = 800;

const running = new Set<() => void>();

export function killChildren(): void {
  for (const kill of running) kill();
}

export interface Child {
  readonly pid: number;
  /** The end of what it has printed. */
  readonly output: string;
  /** Rejects if it fails without having been stopped. */
  readonly finished: Promise<void>;
  stop(signal: "SIGKILL" | "SIGTERM"): Promise<void>;
}

export function startChild(
  scope: Scope,
  program: string,
  args: readonly string[],
  options: Pick<SpawnOptions, "cwd" | "env"> = {},
): Child {
  return adoptChild(scope, program, spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] }));
}

/** A child that fails fails its scope. */
export function adoptChild(scope: Scope, name: string, child: ChildProcess): Child {
  const kill = (): void => void child.kill("SIGKILL");
  running.add(kill);

  let output = "";
  let stopped = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-KEPT_OUTPUT_CHARS);
    });
  }
  const finished = new Promise<void>((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (code, signal) => {
      if (stopped || code === 0) resolve();
      else reject(new Error(`${name} ended with ${signal ?? code}: ${output.slice(-REPORTED_OUTPUT_CHARS)}`));
    });
  });
  const ended = finished.catch((error: unknown) => scope.fail(error)).finally(() => running.delete(kill));

  async function stop(signal: NodeJS.Signals): Promise<void> {
    stopped = true;
    child.kill(signal);
    await ended;
  }
  scope.defer(() => stop("SIGKILL"));
  if (scope.signal.aborted) kill();
  return {
    pid: child.pid ?? -1,
    get output() {
      return output;
    },
    finished,
    stop,
  };
}
