import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { ROOT_DIR } from "../../bench/paths";

const CACHE = join(ROOT_DIR, ".cache", "python");

/** Installs `name==version` requirements, and returns the command that runs Python with them. */
export async function pythonCommand(
  requirements: readonly string[],
  ...args: string[]
): Promise<[command: string, ...args: string[]]> {
  const digest = createHash("sha256").update(requirements.join()).digest("hex").slice(0, 8);
  const folder = join(CACHE, `${requirements[0]?.replace("==", "-")}-${digest}`);
  if (!existsSync(folder)) {
    await mkdir(CACHE, { recursive: true });
    const partial = await mkdtemp(join(CACHE, "partial-"));
    const install = ["-m", "pip", "install", "--only-binary=:all:", "--target", partial];
    await promisify(execFile)("python3", [...install, ...requirements]);
    // Another test file may have installed it meanwhile.
    await rename(partial, folder).catch(() => rm(partial, { recursive: true }));
  }
  return ["env", `PYTHONPATH=${folder}`, "python3", ...args];
}
