/** `npm run soak`: see CONTRIBUTING.md. */
import { randomInt } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Command, InvalidArgumentError } from "commander";
import { RunningCluster } from "../../e2e/support/cluster";
import { startEtcd } from "../../engine/testing/etcd";
import { CACHE_DIR } from "../paths";
import { startAmqp } from "./amqp";
import { Faults, SESSION_SECONDS } from "./faults";
import { startHttp } from "./http";
import { startKafka } from "./kafka";
import { STALL_MS } from "./ledger";
import { startMqtt } from "./mqtt";
import { listOf, printTraffic, printUsage } from "./report";
import { Run } from "./run";
import { startTopics } from "./topics";
import { bucketIn, Usage } from "./usage";

const MINUTE_MS = 60_000;
const AUDIT_PERIOD_MS = 1_000;
/** In a shorter run, retention and the shared log are still filling up in the second third. */
const MIN_MINUTES_TO_LEVEL = 25;
/**
 * By default the cold cache takes longer than the run to fill, and the bucket's garbage waits for a minute of
 * a node's life, which a streak of kills does not leave it.
 */
const QUICK_TO_LEVEL = ["--cold-cache", "4MiB", "--mirror-keep", "15s"];

function wholeNumber(text: string): number {
  if (!/^\d{1,6}$/.test(text)) throw new InvalidArgumentError("Expected a whole number below a million.");
  return Number(text);
}

const { minutes, seed } = new Command("npm run soak --")
  .description("Runs a cluster under traffic and faults, and accounts for every acknowledged message")
  .option("--minutes <N>", "how long to write", wholeNumber, 30)
  .option("--seed <N>", "chooses the faults, switches and churn", wholeNumber, randomInt(1e6))
  .parse()
  .opts<{ minutes: number; seed: number }>();

mkdirSync(CACHE_DIR, { recursive: true });
const folder = mkdtempSync(join(CACHE_DIR, "soak-"));
console.log(`Soaking for ${minutes} min with seed ${seed}, in ${folder}`);
const cluster = new RunningCluster(await startEtcd(), folder, {
  sessionSeconds: SESSION_SECONDS,
  args: ["--mirror", pathToFileURL(bucketIn(folder)).href, ...QUICK_TO_LEVEL],
});
const run = new Run(cluster, folder, seed);
const { ledger } = run;
const faults = new Faults(run);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => ledger.fail(`Interrupted by ${signal}`));
process.on("uncaughtException", (error) => ledger.fail(`The soak itself failed: ${error.stack}`));

/** Audits until `isDone`, or the first violation. */
async function watch(isDone: () => boolean): Promise<void> {
  while (ledger.violations.size === 0 && !isDone()) {
    await sleep(AUDIT_PERIOD_MS);
    ledger.audit(run.isWriting);
    faults.audit();
  }
}

async function drain(): Promise<void> {
  const deadline = performance.now() + STALL_MS;
  let hasStopped = false;
  run.stopWriting().then(() => {
    hasStopped = true;
  });
  await watch(() => {
    if (performance.now() > deadline) ledger.fail("stalled: the last writes, churn or fault did not end");
    return hasStopped && [...ledger.streams.values()].every((stream) => stream.isDrained);
  });
}

async function soak(): Promise<void> {
  await Promise.all([1, 2, 3].map((id) => cluster.add(id)));
  cluster.nodes.sort((a, b) => a.id - b.id);
  await cluster.whenReady();
  await startTopics(run);
  await Promise.all([startMqtt(run), startAmqp(run)]);
  startHttp(run);
  const usage = new Usage(run, [process.pid, await startKafka(run)]);
  faults.start();

  const startedAt = performance.now();
  const elapsedMs = (): number => performance.now() - startedAt;
  for (let minute = 1; minute <= minutes && ledger.violations.size === 0; minute++) {
    await watch(() => elapsedMs() >= minute * MINUTE_MS);
    const acked = [...ledger.streams.values()].reduce((sum, { counts }) => sum + counts.acked, 0);
    console.log(`${minute} min: ${acked} acknowledged; ${listOf(run.events)}`);
  }
  const cores = usage.cpuSeconds / (elapsedMs() / 1_000);
  await drain();

  printTraffic(ledger);
  printUsage(usage.findings());
  console.log(`The nodes and clients took ${cores.toFixed(2)} cores.`);
  if (elapsedMs() < MIN_MINUTES_TO_LEVEL * MINUTE_MS) {
    console.log(`Growth is judged only in a run of ${MIN_MINUTES_TO_LEVEL} minutes or more.`);
    return;
  }
  for (const { name, grows } of usage.findings()) if (grows) ledger.fail(`${name} does not level off`);
}

await run.background("The run", soak());
const violations = [...ledger.violations];
await Promise.all(cluster.nodes.map((node) => node.kill()));
for (const node of cluster.nodes) faults.saveLog(node);
for (const [message, count] of faults.loggedErrors) console.log(`Logged ${count} times: ${message}`);
if (violations.length === 0) {
  await cluster.etcd.stop();
  // In one step with the exit, since the clients go on logging to it.
  rmSync(folder, { recursive: true });
  console.log("Passed: nothing was lost, reordered or wrongly repeated, and nothing stalled.");
} else {
  await cluster.etcd.kill();
  console.error(`FAILED with seed ${seed}:\n  ${violations.join("\n  ")}`);
  console.error(`Logs and data are in ${folder}, and etcd's in ${cluster.etcd.dataDir}`);
}
// The clients would reconnect for ever.
process.exit(violations.length === 0 ? 0 : 1);
