import { inspect } from "node:util";
import { BrokerError } from "../../engine/common/errors";

/** An expected failure gets one line. A bug gets its stack. */
export function exitWith(error: unknown): never {
  process.stderr.write(`braidmq: ${error instanceof BrokerError ? error.message : inspect(error)}\n`);
  process.exit(1);
}

/** A repeat changes nothing: under npm, one Ctrl-C arrives twice. */
export function nextStopSignal({ reloads = false } = {}): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, resolve);
    process.on("SIGHUP", (signal) => reloads || resolve(signal));
  });
}
