/** Typed calls between the main thread and a worker. Each file named `*.thread.ts` is a worker's entry. */
import { setFlagsFromString } from "node:v8";
import { parentPort, Worker } from "node:worker_threads";
import type { BirpcReturn } from "birpc";
import { withHeapFloor } from "./heap-floor";
import { connect } from "./rpc";

/** Room for the catalog of several million topics. Messages lie outside the heap. */
const HEAP_LIMIT_MB = 4096;

/** Under load, lets what waits for a sync or for the index die young. An idle node does not grow into it. */
const YOUNG_LIMIT_MB = 96;

/** The engine's usual heap, and the 64 MB of new buffers at which V8 collects anyway. */
const HEAP_FLOOR_MB = 96;

// Left alone, V8 lets a large heap grow to four times its live size before it collects.
setFlagsFromString("--heap-growing-percent=50");

/** If the thread ever ends, so does the process: Next catches what nobody else does, and would serve on. */
export function startThread<Remote extends object>(
  name: "engine" | "demo" | "verify",
  onDeath: (error: Error) => never,
  local: object = {},
): BirpcReturn<Remote> {
  const entry = new URL(`./${name}.thread.js`, import.meta.url);
  const resourceLimits = { maxOldGenerationSizeMb: HEAP_LIMIT_MB, maxYoungGenerationSizeMb: YOUNG_LIMIT_MB };
  const worker = withHeapFloor(HEAP_FLOOR_MB, () => new Worker(entry, { name, resourceLimits }));
  worker.on("error", onDeath);
  worker.on("exit", (code) => onDeath(new Error(`The ${name} thread ended with code ${code}`)));
  return connect<Remote>(worker, local);
}

export function serveThread<Remote extends object = object>(local: object): BirpcReturn<Remote> {
  if (!parentPort) throw new Error("This file is the entry of a worker thread");
  return connect<Remote>(parentPort, local);
}
