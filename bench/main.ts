import { mkdirSync } from "node:fs";
import { Command, InvalidArgumentError } from "commander";
import { killChildren } from "./harness/child";
import { removeDataFolders } from "./harness/folders";
import { planCells } from "./harness/plan";
import { runCells } from "./harness/runner";
import type { Settings } from "./harness/types";
import type { Address } from "./load/stream-socket";
import { CACHE_DIR } from "./paths";
import { GIVEN_PEERS } from "./peers/given";
import { rank } from "./report/ranking";
import { rankingTable, tally, terminalLines } from "./report/render";
import { ResultFiles } from "./report/result-files";
import { type JudgedResult, judge } from "./report/verdicts";
import { SCENARIOS } from "./scenarios";

const FULL = { seconds: 1.2, runs: 3 };
const SMOKE = { seconds: 0.4, runs: 1 };

interface Options extends Partial<Settings> {
  readonly only?: string[];
  readonly filter?: string;
  readonly list?: boolean;
}

const numberWhere = (expected: string, isValid: (value: number) => boolean) => (text: string) => {
  if (!isValid(Number(text))) throw new InvalidArgumentError(`Expected ${expected}.`);
  return Number(text);
};

function addressIn(text: string): Address {
  const [, host, port] = /^\[?(.+?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (host === undefined) throw new InvalidArgumentError("Expected HOST:PORT.");
  return { host, port: Number(port) };
}

async function bench(scenarios: string[], options: Options): Promise<void> {
  const { only, filter, list, ...chosen } = options;
  const settings = { smoke: false, profile: false, ...(options.smoke ? SMOKE : FULL), ...chosen };
  const without = GIVEN_PEERS.filter(({ setting }) => !settings[setting]).map(({ subject }) => subject);
  const plan = planCells(SCENARIOS, { scenarios, only, without, filter: new RegExp(filter ?? "") });
  if (list) {
    for (const { id } of plan)
      console.log(`${id.scenario.padEnd(14)} ${id.subject.padEnd(9)} ${id.workload}`);
    return;
  }

  mkdirSync(CACHE_DIR, { recursive: true });
  const files = new ResultFiles(settings, SCENARIOS);
  const results: JudgedResult[] = [];
  await runCells(plan, settings, (result) => {
    const targets = SCENARIOS.find(({ name }) => name === result.scenario)?.targets ?? [];
    const judged = judge(result, settings.smoke ? [] : targets, results);
    results.push(judged);
    console.log(`${process.uptime().toFixed(0).padStart(4)} s  ${terminalLines(judged)}`);
    if (!settings.smoke) files.write(results);
  });
  console.log(`\n${rankingTable(rank(results, SCENARIOS))}`);
  console.log(`\n${tally(results)}`);
  console.log(
    settings.smoke ? "A smoke run's figures mean nothing." : `Written to ${files.pathStem}.{json,md}`,
  );
  if (results.some(({ error }) => error !== undefined)) process.exitCode = 1;
}

process.on("exit", () => {
  killChildren();
  removeDataFolders();
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

const program = new Command("npm run bench --")
  .argument("[scenario...]", "the scenarios to run; all if none is named")
  .option("--only <subjects>", "such as braidmq or braidmq,kafka", (text) => text.split(","))
  .option("--filter <regex>", "only the workloads that match")
  .option(
    "--seconds <number>",
    `the length of one run (default: ${FULL.seconds})`,
    numberWhere("more than 0 and at most 60", (value) => value > 0 && value <= 60),
  )
  .option(
    "--runs <count>",
    `how many runs a figure is the median of (default: ${FULL.runs})`,
    numberWhere("a whole number from 1", (value) => Number.isInteger(value) && value >= 1),
  )
  .option("--mqtt-peer <host:port>", "also measure this running MQTT broker", addressIn)
  .option("--amqp-peer <host:port>", "also measure this running AMQP broker", addressIn)
  .option("--profile", "save a CPU profile of the engine's thread for each BraidMQ cell")
  .option("--smoke", "tiny sizes, to check the harness; judges and saves nothing")
  .option("--list", "show the selected cells and run none")
  .addHelpText(
    "after",
    `\nScenarios:\n${SCENARIOS.map(({ name, summary }) => `  ${name.padEnd(14)} ${summary}`).join("\n")}`,
  )
  .action(bench);

await program.parseAsync().catch((error: Error) => program.error(error.message));
// A cell that timed out may have left a request waiting.
process.exit();
