/** Runs `kafka.py`, and books what it reports. Its two readers follow every topic, whichever protocol writes it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { pythonCommand } from "../../e2e/support/python";
import type { Guarantee, Outcome } from "./ledger";
import { PADDING_BYTES, type Run } from "./run";
import { RETENTION_MS, TOPICS } from "./topics";

const SOURCE = fileURLToPath(new URL("kafka.py", import.meta.url));

/** A group goes back to its last commit. The late reader sees each stored record once. */
export const kafkaReaders = (stored: Guarantee): Record<string, Guarantee> => ({
  group: "ordered",
  late: stored,
});

/** Returns the pid of the clients. They end with this process, when their input closes. */
export async function startKafka(run: Run): Promise<number> {
  const { ledger } = run;
  const streamsOf = (kind: string, topics: (keyof typeof TOPICS)[]) =>
    topics.flatMap((topic) =>
      Array.from({ length: TOPICS[topic].partitions }, (_, partition) => {
        const { name } = ledger.stream(`${kind}/${topic}/${partition}`, kafkaReaders("once"));
        return { name, topic, partition };
      }),
    );
  const plan = {
    brokers: run.cluster.kafkaAddresses.join(),
    seed: run.random().below(2 ** 31),
    paddingBytes: PADDING_BYTES,
    retentionMs: RETENTION_MS,
    partitions: Object.fromEntries(
      Object.entries(TOPICS).map(([name, { partitions }]) => [name, partitions]),
    ),
    idempotent: streamsOf("kafka", ["segment", "kv", "memory", "switching", "cold", "compacted"]),
    transactional: streamsOf("kafka-transactions", ["orders", "payments"]),
  };
  const [command, ...args] = await pythonCommand(["confluent-kafka==2.16.2"], SOURCE, JSON.stringify(plan));
  const child = spawn(command, args);
  child.stderr.pipe(createWriteStream(join(run.folder, "kafka-clients.log")));
  child.on("exit", (code, signal) => ledger.fail(`The Kafka clients ended with ${signal ?? code}`));

  const lines = createInterface(child.stdout).on("line", (line) => {
    const [kind, name = "", ...rest] = line.split(" ");
    if (kind === "send") ledger.streams.get(name)?.send();
    if (kind === "answer") ledger.streams.get(name)?.answer(Number(rest[0]), rest[1] as Outcome);
    if (kind === "read") ledger.read(name, rest.join(" "));
    if (kind === "failed") ledger.fail(`Kafka: ${line}`);
    if (kind === "stopped") lines.emit("stopped");
  });
  run.beforeDraining(async () => {
    child.stdin.write("stop\n");
    await once(lines, "stopped");
  });
  return child.pid as number;
}
