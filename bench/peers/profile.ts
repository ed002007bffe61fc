/** The benchmark's side of `profile-hook.ts`. */
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { buildSync } from "esbuild";
import type { Scope } from "../harness/scope";
import { BENCH_DIR, CACHE_DIR } from "../paths";

/** Node's flags that load the hook. */
export function profileHookArgs(): string[] {
  const outfile = join(CACHE_DIR, "profile-hook.cjs");
  buildSync({ entryPoints: [join(BENCH_DIR, "peers", "profile-hook.ts")], outfile, format: "cjs" });
  return ["--require", outfile];
}

export async function startProfile(scope: Scope, pid: number, label: string): Promise<() => Promise<void>> {
  const socket = connect(`\0braidmq-profile-${pid}`).on("error", (error) => scope.fail(error));
  scope.defer(() => socket.destroy());
  await once(socket, "readable");
  return async () => {
    const folder = join(CACHE_DIR, "profiles");
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, `${label}.cpuprofile`), socket.end());
  };
}
