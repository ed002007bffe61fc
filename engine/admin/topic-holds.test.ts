import { expect, test } from "vitest";
import { Metrics } from "../metrics/metrics";
import { openTestBroker } from "../testing/broker";
import { createPartition } from "../testing/messages";
import { DURABLE, sendBy, TestHolder } from "../topics/testing/origins";
import { adminOf } from "./testing/admins";

test("a topic, a shorter retention and a deletion all name who is owed its messages", async () => {
  const broker = await openTestBroker();
  const admin = adminOf(broker, new Metrics(0));
  const holder = new TestHolder().addTo(broker);
  const partition = await createPartition(broker, { name: "jobs", origin: DURABLE });
  for (const value of "abcde") await sendBy("amqp", partition, value);
  holder.hold("jobs", 1, [[3, 4]]);
  expect(await admin.getTopic({ name: "jobs" })).toMatchObject({
    origin: "queue",
    holds: [{ holder: 'queue "jobs"', messages: 3 }],
  });

  const naming = expect.stringContaining('queue "jobs"');
  expect(await admin.updateTopic({ name: "jobs", retentionBytes: 0, dryRun: true })).toMatchObject({
    origin: null,
    removes: { messages: 1 },
    warnings: [naming, expect.stringContaining("ordinary topic")],
  });
  expect((await admin.deleteTopic({ name: "jobs", dryRun: true })).warnings).toEqual([naming]);
  holder.holds.set("jobs", new Error("Cannot tell"));
  expect((await admin.getTopic({ name: "jobs" })).holds).toBeNull();
});

test("a topic that holds its publishers back says so, and raises an alert", async () => {
  const broker = await openTestBroker({ memoryBudgetBytes: 64 * 1024 });
  const admin = adminOf(broker, new Metrics(0));
  const partition = await createPartition(broker, { name: "jobs", origin: DURABLE, storage: "memory" });
  await Promise.all(Array.from({ length: 8 }, () => sendBy("amqp", partition, "x".repeat(16 * 1024))));
  await expect.poll(() => admin.getTopic({ name: "jobs" })).toMatchObject({ heldBack: true });
  expect((await admin.overview()).alerts).toContainEqual(
    expect.objectContaining({ id: "held-back", topic: "jobs" }),
  );
  await admin.updateTopic({ name: "jobs", storage: "kv" });
  await broker.topics.whenFlowing(partition.topic);
  expect(await sendBy("http", partition, "a")).toBe(8);
});
