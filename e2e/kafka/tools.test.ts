/** Kafka's own command line tools, against a cluster. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startCluster } from "../support/cluster";
import { startTools } from "./clients/tools";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const node = cluster.node(2);
const attempt = await startTools(node.kafkaAddress);

async function run(command) {
  const { status, output } = await attempt(command);
  expect(status, output).toBe(0);
  return output;
}

async function refusalOf(command) {
  const { status, output } = await attempt(command);
  expect(status, output).toBe(1);
  return output;
}

test("kafka-topics creates, describes, grows, lists and deletes", async () => {
  await run(
    "topics --create --topic orders --partitions 2 --replication-factor 3 --config min.insync.replicas=3",
  );
  await cluster.whenInSync("orders");
  await run("topics --alter --topic orders --partitions 3");
  await cluster.whenInSync("orders");
  const described = await run("topics --describe --topic orders");
  expect(described).toMatch(/PartitionCount: 3\s+ReplicationFactor: 3\s+Configs: .*min.insync.replicas=3/);
  for (const { id, leader, replicas } of (await node.api("GET", "/topics/orders")).partitions) {
    expect(described).toMatch(
      new RegExp(`Partition: ${id}\\s+Leader: ${leader}\\s+Replicas: ${replicas}\\s+Isr: \\d,\\d,\\d`),
    );
  }
  expect(await run("topics --describe --at-min-isr-partitions")).toMatch(/orders/);
  expect(await run("topics --describe --under-replicated-partitions")).toBe("");
  expect(await refusalOf("topics --create --topic orders")).toMatch(/exists/);
  expect(await refusalOf("topics --create --topic wide --replication-factor 4")).toMatch(/number of nodes/);
  expect(await run("topics --list")).toBe("orders");
  await run("topics --delete --topic orders");
  expect(await run("topics --list")).toBe("");
});

test("kafka-configs changes a topic's settings and its engine, and describes a broker", async () => {
  await run("topics --create --topic tuned");
  const changes =
    "retention.ms=60000,cleanup.policy=[compact,delete],storage.engine=memory,compression.type=lz4";
  await run(`configs --alter --topic tuned --add-config ${changes}`);
  expect(await cluster.node(3).api("GET", "/topics/tuned")).toMatchObject({
    replicas: 3,
    retentionMs: 60_000,
    cleanupPolicy: "compact,delete",
    storage: { engine: "memory", source: "override" },
  });
  await run("configs --alter --topic tuned --delete-config cleanup.policy,storage.engine");
  expect((await run("configs --describe --topic tuned")).match(/(?<=^ +)\S+/gm).sort()).toEqual([
    "compression.type=lz4",
    "retention.ms=60000",
  ]);
  expect(await run("configs --describe --topic tuned --all")).toMatch(/min.insync.replicas=2 /);
  expect(await refusalOf("configs --alter --topic tuned --add-config retention.ms=soon")).toMatch(
    /retention.ms must be a whole number/,
  );
  expect(await run("configs --describe --broker 3 --all")).toMatch(
    /default.replication.factor=3 .*node.id=3 /s,
  );
  expect(await refusalOf("configs --alter --broker 3 --add-config log.retention.ms=1")).toMatch(/read-only/);
});

test("the tools for offsets, deleting records, log dirs and the cluster's id work", async () => {
  await node.api("POST", "/topics", { name: "trimmed", replicas: 2 });
  await node.api("POST", "/topics/trimmed/messages", { messages: [..."abcde"].map((value) => ({ value })) });
  const folder = mkdtempSync(join(tmpdir(), "braidmq-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "offsets.json");
  writeFileSync(
    file,
    JSON.stringify({ version: 1, partitions: [{ topic: "trimmed", partition: 0, offset: 3 }] }),
  );
  expect(await run(`delete-records --offset-json-file ${file}`)).toMatch(/low_watermark: 3/);
  expect(await run("get-offsets --topic trimmed --time earliest")).toBe("trimmed:0:3");
  expect(await run("get-offsets --topic trimmed")).toBe("trimmed:0:5");
  expect((await node.api("GET", "/topics/trimmed/messages")).items.map(({ value }) => value)).toEqual([
    "d",
    "e",
  ]);

  const { brokers } = JSON.parse((await run("log-dirs --describe --topic-list trimmed")).split("\n").at(-1));
  const holders = brokers
    .filter(({ logDirs }) => logDirs[0].partitions[0]?.size > 0)
    .map(({ broker }) => broker);
  expect(holders.sort()).toEqual((await node.api("GET", "/topics/trimmed")).partitions[0].replicas.sort());
  expect(await run("cluster cluster-id")).toContain((await node.api("GET", "/cluster")).clusterId);
  expect((await run("cluster list-endpoints")).match(/127.0.0.1/g)).toHaveLength(3);
});
