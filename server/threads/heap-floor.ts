import { setFlagsFromString } from "node:v8";
import type { Worker } from "node:worker_threads";

/**
 * Starts a thread whose heap is not collected whole below `floorMb`. V8 counts new buffers against the heap's limit,
 * which for a small heap they would reach every few megabytes. The flag is the process's, and a thread reads it as
 * it starts.
 */
export function withHeapFloor(floorMb: number, start: () => Worker): Worker {
  setFlagsFromString(`--initial-old-space-size=${floorMb}`);
  return start().once("online", () => setFlagsFromString("--initial-old-space-size=0"));
}
