/** The same requests go to Apache Kafka and to BraidMQ. Every difference in the answers is listed in docs/kafka.md. */
import { afterAll, expect, test } from "vitest";
import { Scope } from "../../bench/harness/scope";
import { startKafka } from "../../bench/peers/kafka";
import { QUICK_START } from "../../bench/peers/maven";
import { startNode } from "../support/node";
import { configsScript } from "./comparison/configs";
import { DIFFERENCES } from "./comparison/differences";
import { classicGroupScript, consumerGroupScript } from "./comparison/groups";
import { fetchScript, produceScript } from "./comparison/records";
import { topicsScript } from "./comparison/topics";
import { transactionsScript } from "./comparison/transactions";
import { differencesBetween, transcriptOf } from "./comparison/transcript";

const scope = new Scope();
afterAll(() => scope.close());
const kafka = await startKafka({ scope }, QUICK_START);
const node = await startNode();
afterAll(() => node.stop());

const SCRIPTS = {
  topics: topicsScript,
  configs: configsScript,
  produce: produceScript,
  fetch: fetchScript,
  "classic groups": classicGroupScript,
  "consumer groups": consumerGroupScript,
  transactions: transactionsScript,
};

test.each(Object.keys(SCRIPTS))("%s: the answers are Kafka's", { timeout: 180_000 }, async (name) => {
  const theirs = await transcriptOf(kafka.port, SCRIPTS[name]);
  const ours = await transcriptOf(node.kafkaPort, SCRIPTS[name]);
  expect(theirs.size).toBeGreaterThan(50);
  expect(differencesBetween(theirs, ours).sort()).toEqual(DIFFERENCES[name].toSorted());
});
