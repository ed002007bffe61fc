import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT_DIR } from "../../../bench/paths";

const REQUIREMENT = "confluent-kafka==2.16.2";
const CACHE = join(ROOT_DIR, ".cache", "python");

/** Installs confluent-kafka, and returns the command that runs a script with it. */
export async function pythonCommand(script: string): Promise<[command: string, ...args: string[]]> {
  const folder = join(CACHE, REQUIREMENT.replace("==", "-"));
  if (!existsSync(folder)) {
    await mkdir(CACHE, { recursive: true });
    const partial = await mkdtemp(join(CACHE, "partial-"));
    await promisify(execFile)("python3", [
      "-m",
      "pip",
      "install",
      "--only-binary=:all:",
      "--target",
      partial,
      REQUIREMENT,
    ]);
    // Another test file may have installed it meanwhile.
    await rename(partial, folder).catch(() => rm(partial, { recursive: true }));
  }
  return ["env", `PYTHONPATH=${folder}`, "python3", script];
}
