import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readFile, rename, rm } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import { promisify } from "node:util";
import { CACHE_DIR } from "../../../bench/paths";
import { QUICK_START } from "../../../bench/peers/maven";

const CLASSES = join(CACHE_DIR, "classes");

/** What `java` needs to run a source file. Given the file itself, it would compile it at each start. */
export async function compiledProgram(classPath: string, source: string): Promise<string[]> {
  const name = basename(source, ".java");
  const digest = createHash("sha256")
    .update(classPath)
    .update(await readFile(source))
    .digest("hex");
  const folder = join(CLASSES, `${name}-${digest.slice(0, 8)}`);
  if (!existsSync(folder)) {
    await mkdir(CLASSES, { recursive: true });
    const partial = await mkdtemp(join(CLASSES, "partial-"));
    const options = [...QUICK_START.map((option) => `-J${option}`), "-proc:none", "-encoding", "UTF-8"];
    await promisify(execFile)("javac", [...options, "-cp", classPath, "-d", partial, source]);
    // Another test file may have compiled it meanwhile.
    await rename(partial, folder).catch(() => rm(partial, { recursive: true }));
  }
  return [...QUICK_START, "-cp", `${folder}${delimiter}${classPath}`, name];
}
