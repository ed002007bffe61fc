/** Typed calls between the main thread and a worker. Each file named `*.thread.ts` is a worker's entry. */
import { setFlagsFromString } from "node:v8";
import { type MessagePort, parentPort, Worker } from "node:worker_threads";
import { type BirpcReturn, createBirpc } from "birpc";

/** Room for the catalog of several million topics. Messages lie outside the heap. */
const HEAP_LIMIT_MB = 4096;

/** Under load, lets what waits for a sync or for the index die young. An idle node does not grow into it. */
const YOUNG_LIMIT_MB = 96;

// Left alone, V8 lets a large heap grow to four times its live size before it collects.
setFlagsFromString("--heap-growing-percent=50");

function connect<Remote extends object>(port: Worker | MessagePort, local: object): BirpcReturn<Remote> {
  return createBirpc<Remote>(local as Record<string, never>, {
    post: (message) => port.postMessage(message),
    on: (listener) => port.on("message", listener),
    // Recovery and deletion take as long as they take.
    timeout: -1,
  });
}

/** If the thread ever ends, so does the process: Next catches what nobody else does, and would serve on. */
export function startThread<Remote extends object>(
  name: "engine" | "demo" | "verify",
  onDeath: (error: Error) => never,
  local: object = {},
): BirpcReturn<Remote> {
  const worker = new Worker(new URL(`./${name}.thread.js`, import.meta.url), {
    name,
    resourceLimits: { maxOldGenerationSizeMb: HEAP_LIMIT_MB, maxYoungGenerationSizeMb: YOUNG_LIMIT_MB },
  });
  worker.on("error", onDeath);
  worker.on("exit", (code) => onDeath(new Error(`The ${name} thread ended with code ${code}`)));
  return connect<Remote>(worker, local);
}

export function serveThread<Remote extends object = object>(local: object): BirpcReturn<Remote> {
  if (!parentPort) throw new Error("This file is the entry of a worker thread");
  return connect<Remote>(parentPort, local);
}
