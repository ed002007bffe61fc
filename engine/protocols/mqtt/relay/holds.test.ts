import { expect, test } from "vitest";
import { consume, declare, numbered, publish, registerKinds } from "../../../queues/testing/queues";
import { QUIETLY } from "../sessions/testing/nodes";
import { ReferenceHolds } from "./holds";
import { openRelayNode } from "./testing/nodes";

test("what a session is owed outlives its subscription, a restart, and the acks of an AMQP queue", async () => {
  let node = await openRelayNode([]);
  registerKinds(node.broker);
  const queue = await declare(node.broker);
  const subscriber = await node.subscribed("phone", "jobs", 1);
  await publish(node.broker, queue, ["a", "b"]);
  await subscriber.queued(2);
  await subscriber.session.unsubscribe(["jobs"]);
  const worker = await consume(node.broker, queue, { acksAtOnce: true });
  await worker.whenReceived(2);
  await worker.consumer.close();

  node = await node.restart();
  registerKinds(node.broker);
  const holds = new ReferenceHolds({ ...node.broker });
  const partition = node.partitionOf("jobs");
  expect(await holds.report(partition)).toEqual({ offset: 0, holder: 'MQTT session "phone"' });
  const resumed = await node.subscriber("phone");
  expect(await resumed.queued(2)).toEqual(["jobs a", "jobs b"]);

  resumed.ackAll();
  await expect.poll(() => partition.startOffset).toBe(2);
  await expect.poll(() => node.relayNames).toEqual([]);
});

test("the hold moves on for a session that never catches up, and ends with the session", async () => {
  const node = await openRelayNode(["t"]);
  const holds = new ReferenceHolds({ ...node.broker });
  const heldFrom = async () => (await holds.report(node.partitionOf("t")))?.offset;
  const subscriber = await node.subscribed("c", "t", 1);
  await node.write("t", ["0"]);
  for (const count of [1, 2, 3]) {
    await subscriber.queued(count);
    await expect.poll(heldFrom).toBe(count - 1);
    subscriber.ackAll();
    await node.write("t", [`${count}`]);
  }
  await subscriber.session.close({ ...QUIETLY, expirySeconds: 0 });
  await expect.poll(heldFrom).toBeUndefined();
});

test("a reference is gone with its records or its topic, and not found in a new topic of that name", async () => {
  const node = await openRelayNode(["cut", "deleted"]);
  const { topics } = node.broker;
  const subscriber = await (await node.subscribed("c", "cut", 1)).subscribe("deleted", 1);
  const stored = async (name, count) => {
    await node.write(name, numbered(2));
    await expect
      .poll(async () => (await node.broker.queues.status(subscriber.session.queue)).ready)
      .toBe(count);
  };
  await stored("cut", 2);
  await stored("deleted", 4);
  await node.partitionOf("cut").deleteBefore(1);
  await topics.delete(topics.find("deleted"));
  await topics.create({ name: "deleted" });
  await stored("deleted", 6);
  expect(await subscriber.queued(6)).toEqual(["gone", "cut 1", "gone", "gone", "deleted 0", "deleted 1"]);
});

test("the cache of referenced records is bounded", async () => {
  const node = await openRelayNode(["t"]);
  const subscriber = await node.subscribed("c", "t", 1);
  const value = "x".repeat(2 ** 20);
  for (const _ of numbered(40)) await node.write("t", [value]);
  expect((await subscriber.queued(40)).every((text) => text === `t ${value}`)).toBe(true);
  expect(node.relay.references.sizeBytes).toBeLessThanOrEqual(32 * 2 ** 20);
});
