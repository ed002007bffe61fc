import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { ROOT_DIR } from "../../../bench/paths";

const MODULE = fileURLToPath(new URL("go", import.meta.url));
const CACHE = join(ROOT_DIR, ".cache", "go");

/** Builds a program of `go/` against the franz-go that its `go.mod` pins, and returns its path. */
export async function buildGoClient(name: string): Promise<string> {
  const program = join(CACHE, "bin", name);
  const env = {
    ...process.env,
    GOMODCACHE: join(CACHE, "modules"),
    GOCACHE: join(CACHE, "build"),
    CGO_ENABLED: "0",
    GOGC: "400",
  };
  // Unoptimised, which builds much sooner.
  const flags = ["-modcacherw", "-buildvcs=false", "-gcflags=all=-N -l -dwarf=false"];
  // One at a time, so that the second finds the packages compiled.
  const build = [MODULE, "go", "build", ...flags, "-o", program, `./${name}`];
  await promisify(execFile)("flock", build, { cwd: MODULE, env });
  return program;
}
