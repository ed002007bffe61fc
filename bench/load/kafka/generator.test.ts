import { expect, onTestFinished, test } from "vitest";
import { startKafka } from "../../../engine/protocols/kafka/testing/kafka-fixture";
import { batchesIn } from "../../../engine/records/batch-header";
import { recordsOf } from "../../../engine/records/read-records";
import { Scope } from "../../harness/scope";
import { Meter } from "../../measure/meter";
import { limited, sendAll, sendUntilStopped } from "../senders";
import { KafkaAdmin } from "./admin";
import { startReader } from "./fetch";
import { CommittingGroups } from "./offset-commits";
import { startPacedStream } from "./paced-stream";
import { keyedSender, namesIn, partitionSender, spreadSender } from "./produce";
import { startTransactions } from "./transactions";

async function start(topicRequest) {
  const { listener, client } = await startKafka(topicRequest);
  const { port } = listener;
  const scope = new Scope();
  onTestFinished(() => scope.close());
  async function send(sender, requests) {
    const meter = new Meter();
    await sendAll(
      scope,
      limited({ port, connections: 3, inFlight: 2, sender: () => sender }, requests),
      meter,
    );
    return meter.messages;
  }
  return { scope, port, client, send, admin: new KafkaAdmin(scope, port) };
}

test("what the generator counts is what the broker stored and served", async () => {
  const { scope, port, send, admin } = await start({ partitions: 2 });
  expect(await send(partitionSender("t", 2, { records: 100, valueBytes: 1024 }), 40)).toBe(4000);
  expect(await admin.endOffsets(["t"], 2)).toEqual([2000, 2000]);

  const fetched = new Meter();
  startReader(scope, { port, topic: "t", partitions: [0, 1], valueBytes: 1024, repeat: false }, fetched);
  await scope.until(() => fetched.messages >= 4000);
  expect(fetched.messages).toBe(4000);
});

test("an error code fails the load instead of being counted", async () => {
  const { send } = await start();
  const sender = partitionSender("t", 2, { records: 1, valueBytes: 1 });
  await expect(send(sender, 2)).rejects.toThrow("Produce failed with Kafka error 3");
});

test("a spread load writes every topic once before it writes any again", async () => {
  const { send, admin } = await start();
  const topics = { prefix: "device-", count: 50 };
  await admin.createTopics(namesIn(topics), { partitions: 1, configs: { "storage.engine": "kv" } });
  expect(await send(spreadSender(topics, 10, { records: 1, valueBytes: 100 }), 5)).toBe(50);
  expect(await admin.endOffsets(namesIn(topics))).toEqual(Array(50).fill(1));
});

test("a keyed load writes every key once", async () => {
  const { send, client } = await start();
  const keys = { prefix: "order-", count: 100 };
  await send(keyedSender("t", keys, { records: 20, valueBytes: 50 }), 5);
  const { records } = await client.fetch("t", 0);
  const stored = (await Promise.all([...batchesIn(records)].map(recordsOf))).flat();
  expect(stored.map(({ key }) => `${key}`).sort()).toEqual(namesIn(keys));
});

test("offset commits are read back, and one that the broker does not hold is noticed", async () => {
  const { scope, port, client } = await start({ partitions: 2 });
  const groups = new CommittingGroups(port, ["a", "b", "c"], "t", 2);
  await groups.untilServed(scope);
  const load = sendUntilStopped(scope, groups.load(2));
  await scope.until(() => load.meter.messages >= 10);
  await load.stop();
  await groups.verify(scope);

  const topics = [{ name: "t", partitions: [{ index: 1, offset: 0 }] }];
  await client.call("OffsetCommit", { groupId: "b", topics });
  await expect(groups.verify(scope)).rejects.toThrow(/^b has the offsets \d+,0,/);
});

test("each transaction that is counted has a record and a marker, and only the record is read", async () => {
  const { scope, port, admin } = await start();
  const shape = { port, topic: "t", valueBytes: 10 };
  const load = await startTransactions(scope, { ...shape, partitions: 1, producers: 3, version: 1 });
  await scope.until(() => load.meter.messages >= 10);
  await load.stop();
  const committed = load.meter.messages;
  await scope.until(async () => (await admin.endOffsets(["t"]))[0] === 2 * committed);

  const read = new Meter();
  startReader(scope, { ...shape, partitions: [0], repeat: false, committedOnly: true }, read);
  await scope.until(() => read.messages >= committed);
  expect(read.messages).toBe(committed);
});

test("a paced stream times every record, and a stall of the producer counts", async () => {
  const { scope, port, admin } = await start({ partitions: 3 });
  const reader = { port, topic: "t", partitions: [0, 1, 2], valueBytes: 10, repeat: false, inSession: true };
  const stream = startPacedStream(scope, reader, 1000);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
  await scope.until(() => stream.meter.messages >= 150);
  await stream.stop();

  const latenciesUs = stream.meter.takeLatencies();
  expect(await admin.endOffsets(["t"])).toEqual([latenciesUs.count]);
  expect(latenciesUs.max).toBeGreaterThan(99_000);
});
