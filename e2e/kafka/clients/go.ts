import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { GO_CACHE_DIR, GO_ENV } from "../../../bench/peers/go";

const MODULE = fileURLToPath(new URL("go", import.meta.url));

/** Builds a program of `go/` against the franz-go that its `go.mod` pins, and returns its path. */
export async function buildGoClient(name: string): Promise<string> {
  const program = join(GO_CACHE_DIR, "bin", name);
  // Unoptimised, which builds much sooner.
  const flags = ["-modcacherw", "-buildvcs=false", "-gcflags=all=-N -l -dwarf=false"];
  // One at a time, so that the second finds the packages compiled.
  const build = [MODULE, "go", "build", ...flags, "-o", program, `./${name}`];
  await promisify(execFile)("flock", build, { cwd: MODULE, env: GO_ENV });
  return program;
}
