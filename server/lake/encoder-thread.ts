/** Encodes on a thread that lives only while there is work. If it dies, only the file in hand is tried again. */
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { Semaphore } from "../../engine/common/serial";
import type { EncodedFile, LakeOptions } from "../../engine/mirror/lake/types";

const IDLE_MS = 30_000;
/** A row group's strings die young in this much. */
const YOUNG_LIMIT_MB = 48;

export function lakeEncoder(): LakeOptions["encode"] {
  const turns = new Semaphore(1);
  let worker: Worker | undefined;
  let idle: NodeJS.Timeout | undefined;

  function end(): void {
    void worker?.terminate();
    worker = undefined;
  }

  return (request, signal) =>
    turns.run(async () => {
      signal.throwIfAborted();
      clearTimeout(idle);
      worker ??= new Worker(new URL("./lake.thread.js", import.meta.url), {
        name: "lake",
        resourceLimits: { maxYoungGenerationSizeMb: YOUNG_LIMIT_MB },
        // One that comes after a file was given up would otherwise end the engine's thread.
      }).on("error", () => {});
      try {
        worker.postMessage(
          request,
          request.runs.map(({ buffer }) => buffer as ArrayBuffer),
        );
        const [file] = await once(worker, "message", { signal });
        idle = setTimeout(end, IDLE_MS).unref();
        return file as EncodedFile;
      } catch (error) {
        end();
        throw error;
      }
    });
}
