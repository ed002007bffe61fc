import { expect, onTestFinished, test } from "vitest";
import { startKafka } from "../../../engine/protocols/kafka/testing/kafka-fixture";
import { batchesIn } from "../../../engine/records/batch-header";
import { recordsOf } from "../../../engine/records/read-records";
import { Scope } from "../../harness/scope";
import { Meter } from "../../measure/meter";
import { limited, sendAll } from "../senders";
import { KafkaAdmin } from "./admin";
import { startReader } from "./fetch";
import { keyedSender, namesIn, partitionSender, spreadSender } from "./produce";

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
