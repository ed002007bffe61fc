import { mkdirSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, release, totalmem } from "node:os";
import { join } from "node:path";
import type { Scenario, Settings } from "../harness/types";
import { CACHE_DIR } from "../paths";
import { ACTIVEMQ_VERSION } from "../peers/activemq";
import { AEDES_VERSION } from "../peers/aedes";
import { KAFKA_VERSION } from "../peers/kafka";
import { mosquittoVersion } from "../peers/mosquitto";
import { NATS_VERSION } from "../peers/nats";
import { RABBITMQ_VERSION } from "../peers/rabbitmq";
import { ROCKETMQ_VERSION } from "../peers/rocketmq";
import { rank } from "./ranking";
import { markdown, rankingTable, tally } from "./render";
import type { JudgedResult } from "./verdicts";

const RESULTS_DIR = join(CACHE_DIR, "results");

/** By subject. */
const VERSIONS: Readonly<Record<string, () => string>> = {
  kafka: () => `Kafka ${KAFKA_VERSION}`,
  rocketmq: () => `RocketMQ ${ROCKETMQ_VERSION}`,
  activemq: () => `ActiveMQ ${ACTIVEMQ_VERSION}`,
  mosquitto: () => `Mosquitto ${mosquittoVersion()}`,
  aedes: () => `Aedes ${AEDES_VERSION}`,
  nats: () => `NATS ${NATS_VERSION}`,
  rabbitmq: () => `RabbitMQ ${RABBITMQ_VERSION}`,
};

const quoted = (argument: string): string => (/^[\w.,=-]+$/.test(argument) ? argument : `'${argument}'`);

/** One run's JSON and Markdown. They are written after every cell, so a run that is cut short keeps its results. */
export class ResultFiles {
  readonly #startedAt = new Date().toISOString();
  readonly pathStem = join(RESULTS_DIR, this.#startedAt.slice(0, 19).replaceAll(":", "-"));

  constructor(
    private readonly settings: Settings,
    private readonly scenarios: readonly Scenario[],
  ) {}

  write(results: readonly JudgedResult[]): void {
    const run = {
      startedAt: this.#startedAt,
      command: ["npm run bench --", ...process.argv.slice(2).map(quoted)].join(" ").replace(/ --$/, ""),
      machine: `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux ${release()}`,
      versions: [
        `Node ${process.versions.node}`,
        ...[...new Set(results.map(({ subject }) => subject))].flatMap((name) => VERSIONS[name]?.() ?? []),
      ].join(", "),
    };
    const heading = `\`${run.command}\` on ${run.machine}. ${run.versions}. ${tally(results)}`;
    const ranking = rank(results, this.scenarios);
    mkdirSync(RESULTS_DIR, { recursive: true });
    writeFileSync(
      `${this.pathStem}.json`,
      JSON.stringify({ ...run, settings: this.settings, results }, null, 2),
    );
    writeFileSync(
      `${this.pathStem}.md`,
      markdown(`${heading}\n\n### Ranking\n\n${rankingTable(ranking)}`, results),
    );
  }
}
