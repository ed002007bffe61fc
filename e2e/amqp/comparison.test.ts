/** The same scripts run against RabbitMQ and BraidMQ. Every difference in the outcomes is listed in docs/amqp.md. */
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { Scope } from "../../bench/harness/scope";
import { startRabbitMq } from "../../bench/peers/rabbitmq";
import { startCluster } from "../support/cluster";
import { startNode } from "../support/node";
import { DIFFERENCES, expectedOf } from "./comparison/differences";
import { QUEUE_SCRIPTS, SCRIPTS } from "./comparison/scripts";
import { differencesBetween, transcriptOf } from "./comparison/transcript";

const DEFINITIONS_FILE = fileURLToPath(new URL("comparison/definitions.json", import.meta.url));
const SCRIPTS_AT_ONCE = 16;
const RUN_LIMIT_MS = 300_000;

/** Each script's transcript or error. They run side by side, since many only wait. */
async function runAll(scripts, broker) {
  const outcomes = {};
  const waiting = Object.entries(scripts);
  async function runInTurn() {
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      outcomes[next[0]] = await transcriptOf(next[1], broker).catch((error) => error);
    }
  }
  await Promise.all(Array.from({ length: SCRIPTS_AT_ONCE }, runInTurn));
  return outcomes;
}

const theirs = await new Scope().within(RUN_LIMIT_MS, async (scope) => {
  const { port } = await startRabbitMq({ scope }, "amqp", DEFINITIONS_FILE);
  return runAll(SCRIPTS, { ports: [port] });
});

describe.each([
  { name: "on one node", scripts: SCRIPTS },
  { name: "on memory", scripts: QUEUE_SCRIPTS, storage: "memory" },
  { name: "on segment", scripts: QUEUE_SCRIPTS, storage: "segment" },
  { name: "through every node of a cluster", scripts: SCRIPTS, isCluster: true },
])("$name, the outcomes are RabbitMQ's", ({ scripts, storage, isCluster }) => {
  let ours = {};
  beforeAll(async () => {
    const broker = isCluster ? await startCluster() : await startNode();
    const nodes = broker.nodes ?? [broker];
    try {
      await nodes[0].api("POST", "/definitions", JSON.parse(readFileSync(DEFINITIONS_FILE, "utf8")));
      ours = await runAll(scripts, { ports: nodes.map(({ amqpPort }) => amqpPort), storage });
    } finally {
      await broker.stop();
    }
  }, RUN_LIMIT_MS);

  test.each(Object.keys(scripts))("%s", (name) => {
    for (const outcome of [theirs[name], ours[name]]) if (outcome instanceof Error) throw outcome;
    expect(theirs[name].size).toBeGreaterThan(0);
    expect(differencesBetween(theirs[name], ours[name])).toEqual(expectedOf(name));
  });
});

test("the manual names every difference", () => {
  const manual = readFileSync(new URL("../../docs/amqp.md", import.meta.url), "utf8");
  expect(
    DIFFERENCES.map(({ documentedAs }) => documentedAs).filter((words) => !manual.includes(words)),
  ).toEqual([]);
});
