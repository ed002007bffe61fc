/** Clients cross the gap that a lost tail leaves. */
import kafkajs from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { lasting, startTestMqtt } from "../../protocols/mqtt/testing/fixture";
import { appendBatch, batchOf, createPartition, partitionOf, send } from "../../testing/messages";
import { listenForKafka } from "../testing/kafka";
import { Site } from "../testing/site";

test("kafkajs reads up to the gap, waits there, and goes on after it", async () => {
  const site = new Site();
  const first = await site.serve();
  await send(await createPartition(first, { name: "orders" }), "a");
  await first.close();
  const broker = await site.serveRestored();
  const brokers = [`127.0.0.1:${await listenForKafka(broker)}`];
  const consumer = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).consumer({
    groupId: "g",
    maxWaitTimeInMs: 50,
  });
  onTestFinished(() => consumer.disconnect());
  const values = [];
  let fetchCount = 0;
  consumer.on(consumer.events.FETCH, () => fetchCount++);
  await consumer.subscribe({ topic: "orders", fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => void values.push(`${message.value}`) });
  await expect.poll(() => fetchCount).toBeGreaterThan(3);
  const waitingSince = [performance.now(), fetchCount];
  await expect.poll(() => performance.now() - waitingSince[0]).toBeGreaterThan(200);
  // Each fetch waits at the end, so it does not ask for the gap again and again.
  expect(fetchCount - waitingSince[1]).toBeLessThan((performance.now() - waitingSince[0]) / 50 + 3);
  await send(partitionOf(broker, "orders"), "b");
  await expect.poll(() => values).toEqual(["a", "b"]);
});

test("an idempotent producer whose last batches were lost goes on", async () => {
  const numbered = (baseSequence) => batchOf(["x"], { producerId: 7, producerEpoch: 0, baseSequence });
  const site = new Site();
  const first = await site.serve();
  await appendBatch(await createPartition(first, { name: "orders" }), numbered(0));
  await first.close();
  const partition = partitionOf(await site.serveRestored(), "orders");
  await send(partition, "plain");
  const { endOffset } = partition;
  // It is refused once, in case an earlier batch is still on its way.
  const retried = appendBatch(partition, numbered(9)).catch(() => appendBatch(partition, numbered(9)));
  expect(await retried).toBe(endOffset);
});

test.each(["plant/+", "$share/crew/plant/+"])(
  "an MQTT session on %s gets both sides of it",
  async (filter) => {
    const site = new Site();
    async function publishOn(broker, payload) {
      const mqtt = await startTestMqtt(broker);
      if (payload === "before") {
        const reader = await mqtt.connect(lasting("reader"));
        await reader.subscribe(filter, { qos: 1 });
        await reader.disconnect();
      }
      await (await mqtt.connect()).publish("plant/a", payload, { qos: 1 });
      await mqtt.stop();
      await broker.close();
      return broker;
    }
    await publishOn(await site.serve(), "before");
    const { dataDir } = await publishOn(await site.serveRestored(), "after");
    const reader = await (await startTestMqtt(await site.serve({ dataDir }))).connect(lasting("reader"));
    expect(await reader.payloads(2)).toEqual(["before", "after"]);
  },
);
