/** Encodes the lake's files. A failure ends the thread. */
import { parentPort } from "node:worker_threads";
import type { EncodeRequest } from "../../engine/mirror/lake/types";
import { encodeLakeFile } from "../lake/encode";
import { yieldCoresToEngine } from "./priority";

yieldCoresToEngine();

parentPort?.on("message", async (request: EncodeRequest) => {
  const file = await encodeLakeFile(request);
  parentPort?.postMessage(
    file,
    file.parts.map(({ buffer }) => buffer as ArrayBuffer),
  );
});
