/** The benchmark's side of `profile-hook.ts`. */
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { Session } from "node:inspector/promises";
import { connect } from "node:net";
import { join } from "node:path";
import type { Readable } from "node:stream";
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
  return () => save(label, socket.end());
}

/** For an engine that runs in the benchmark's own thread. */
export async function startOwnProfile(scope: Scope, label: string): Promise<() => Promise<void>> {
  const session = new Session();
  session.connect();
  scope.defer(() => session.disconnect());
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
  return async () => save(label, JSON.stringify((await session.post("Profiler.stop")).profile));
}

async function save(label: string, profile: string | Readable): Promise<void> {
  const folder = join(CACHE_DIR, "profiles");
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, `${label}.cpuprofile`), profile);
}
