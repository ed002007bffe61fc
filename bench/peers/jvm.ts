import { writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { type Child, startChild } from "../harness/child";
import { LOOPBACK } from "../harness/ports";
import type { Scope } from "../harness/scope";
import type { Context } from "../harness/types";
import { BENCH_DIR, CACHE_DIR } from "../paths";

const HOSTS_FILE = join(CACHE_DIR, "hosts");
const WARM_UP_MS = 15_000;
const SMOKE_WARM_UP_MS = 300;

/** G1 as Kafka's start script sets it, with room for the heap to grow. */
export const SERVER_OPTIONS = [
  "-Xms1g",
  "-Xmx2g",
  "-XX:+UseG1GC",
  "-XX:MaxGCPauseMillis=20",
  "-XX:InitiatingHeapOccupancyPercent=35",
  "-XX:+ExplicitGCInvokesConcurrent",
  "-XX:MaxInlineLevel=15",
];

export const javaSource = (name: string): string => join(BENCH_DIR, "java", `${name}.java`);

export const propertiesText = (properties: Record<string, string | number | boolean>): string =>
  Object.entries(properties)
    .map(([key, value]) => `${key}=${value}\n`)
    .join("");

/** The JVM resolves names from a file that holds only this machine's, so it asks no name server. */
export function startJava(scope: Scope, classPath: string, args: readonly string[]): Child {
  writeFileSync(HOSTS_FILE, `${LOOPBACK} localhost ${hostname()}\n`);
  const common = [
    `-Djdk.net.hosts.file=${HOSTS_FILE}`,
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
  ];
  return startChild(scope, "java", [...common, "-cp", classPath, ...args]);
}

/** Keeps up the load that `start` begins for long enough that the server's hot code is compiled. */
export function warmUp(
  { scope, settings }: Context,
  start: (scope: Scope) => unknown,
  durationMs = WARM_UP_MS,
): Promise<void> {
  return scope.within(4 * WARM_UP_MS, async (inner) => {
    await start(inner);
    await inner.sleep(settings.smoke ? SMOKE_WARM_UP_MS : durationMs);
  });
}
