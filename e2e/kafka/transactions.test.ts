/**
 * Each client does the same. It writes "a", "aborted", "b" and "fenced" to both partitions of NAME-in, in a
 * transaction each. It commits "a" and "b", aborts the second, and leaves the last open. Another producer then
 * takes the id, so that the first prints "fenced" when it tries to commit. That one copies what the group NAME
 * reads as committed to NAME-out in capitals, with the group's offsets in the same transactions.
 */
import { fileURLToPath } from "node:url";
import kafkajs from "kafkajs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startNode } from "../support/node";
import { buildGoClient } from "./clients/go";
import { javaArguments } from "./clients/java";
import { pythonCommand } from "./clients/python";
import { runClient } from "./clients/run";

const beside = (file) => fileURLToPath(new URL(`clients/${file}`, import.meta.url));
const COMMANDS = {
  java: ["java", ...(await javaArguments(beside("Transactions.java")))],
  python: await pythonCommand(beside("transactions.py")),
  franz: [await buildGoClient("transactions")],
};
const node = await startNode();
afterAll(() => node.stop());

async function runKafkaJs(name) {
  const kafka = new kafkajs.Kafka({ brokers: [node.kafkaAddress], logLevel: kafkajs.logLevel.NOTHING });
  const [first, second] = [0, 1].map(() =>
    kafka.producer({ transactionalId: name, idempotent: true, maxInFlightRequests: 1 }),
  );
  const consumer = kafka.consumer({ groupId: name, maxWaitTimeInMs: 200 });
  onTestFinished(() => Promise.all([consumer, first, second].map((each) => each.disconnect())));
  await first.connect();
  let open = null;
  for (const value of ["a", "aborted", "b", "fenced"]) {
    open = await first.transaction();
    await open.send({ topic: `${name}-in`, messages: [0, 1].map((partition) => ({ partition, value })) });
    if (value !== "fenced") await (value === "aborted" ? open.abort() : open.commit());
  }
  await second.connect();
  await (await second.transaction()).abort();
  const lines = await open
    .commit()
    .catch(({ type }) => [type === "INVALID_PRODUCER_EPOCH" ? "fenced" : type]);

  await consumer.subscribe({ topic: `${name}-in`, fromBeginning: true });
  await consumer.run({
    autoCommit: false,
    async eachMessage({ topic, partition, message }) {
      const transaction = await second.transaction();
      await transaction.send({
        topic: `${name}-out`,
        messages: [{ value: `${message.value}`.toUpperCase() }],
      });
      const partitions = [{ partition, offset: `${Number(message.offset) + 1}` }];
      await transaction.sendOffsets({ consumerGroupId: name, topics: [{ topic, partitions }] });
      await transaction.commit();
    },
  });
  return lines;
}

const valuesAt = async (path) => (await node.api("GET", path)).items.map(({ value }) => value).sort();

test.each([
  { name: "java", storage: "segment" },
  { name: "python", storage: "kv" },
  { name: "franz", storage: "memory" },
  { name: "kafkajs", storage: "segment" },
])(
  "$name commits, aborts, is fenced, and copies a topic exactly once on $storage",
  { timeout: 120_000 },
  async ({ name, storage }) => {
    for (const side of ["in", "out"])
      await node.api("POST", "/topics", { name: `${name}-${side}`, partitions: 2, storage });
    const [command, ...args] = COMMANDS[name] ?? [];
    const lines = command ? runClient(command, [...args, node.kafkaAddress, name]).lines : runKafkaJs(name);
    expect(await lines).toEqual(["fenced"]);
    await expect.poll(() => valuesAt(`/topics/${name}-out/messages`)).toEqual(["A", "A", "B", "B"]);
    // "b" is at offset 4. A client may or may not step over what follows it.
    const hasPassedB = async () =>
      (await node.api("GET", `/groups/${name}`)).partitions.map(({ offset }) => offset > 4);
    await expect.poll(hasPassedB).toEqual([true, true]);
    const kcat = runClient("kcat", ["-b", node.kafkaAddress, "-C", "-e", "-q", "-t", `${name}-in`]);
    expect((await kcat.lines).sort()).toEqual(["a", "a", "b", "b"]);
  },
);
