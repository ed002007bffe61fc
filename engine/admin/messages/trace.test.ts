import { expect, test } from "vitest";
import { Metrics } from "../../metrics/metrics";
import { Site } from "../../mirror/testing/site";
import { connect, modelOn } from "../../protocols/amqp/topology/testing/client";
import { groupClient } from "../../protocols/kafka/groups/testing/group-client";
import { startKafka } from "../../protocols/kafka/testing/kafka-fixture";
import { consume, numbered } from "../../queues/testing/queues";
import { openTestCluster } from "../../testing/cluster";
import { createPartition, send } from "../../testing/messages";
import { at, whenEnded } from "../amqp/testing/fixture";
import { adminOf } from "../testing/admins";

const messagesOf = (count) => numbered(count).map((value) => ({ value }));

test("a trace finds the segment and index entry on every engine, and who has passed the message", async () => {
  const kafka = await startKafka({ partitions: 2 });
  const amqp = modelOn(kafka.broker);
  const admin = adminOf(kafka.broker, new Metrics(0), { groups: kafka.listener.services.groups, amqp });
  const client = await connect(kafka.broker, amqp);
  const trace = (offset, partition = 0) => admin.traceMessage({ name: "t", partition, offset });
  const engines = ["kv", "segment", "memory"];
  for (const storage of engines) {
    await admin.updateTopic({ name: "t", storage });
    for (let batch = 0; batch < 2; batch++)
      await admin.publish({ name: "t", partition: 0, messages: messagesOf(5) });
    if (storage === "kv") await client.queue("t");
  }
  for (const [span, engine] of engines.entries()) {
    const [place, offset] = [{ name: "t", partition: 0, limit: 1 }, 10 * span + 7];
    const { segment, indexEntry } = await trace(offset);
    expect([segment.engine, indexEntry.offset, indexEntry.endOffset]).toEqual([
      engine,
      offset - 2,
      offset + 3,
    ]);
    expect((await admin.listSegments({ ...place, offset })).items).toEqual([segment]);
  }
  for (const missing of [trace(30), trace(0, 1)])
    await expect(missing).rejects.toMatchObject({ code: "MESSAGE_NOT_FOUND" });

  await groupClient(kafka.client).commit(8);
  expect((await trace(7)).groups).toEqual({
    items: [{ id: "g", offset: 8, passed: true, toGo: 0 }],
    total: 1,
    passed: 1,
    incomplete: false,
  });
  expect((await trace(8)).groups.passed).toBe(0);

  const receiver = await consume(kafka.broker, client.session.queue("t"));
  await receiver.whenReceived(20);
  receiver.consumer.ack(receiver.received[1].delivery);
  await receiver.consumer.cancel();
  receiver.consumer.requeue(receiver.received[2].delivery);
  const states = await Promise.all(
    [9, 10, 11, 12].map(async (offset) => (await trace(offset)).queues[0].state),
  );
  expect(states).toEqual(["skipped", "unacked", "settled", "ready"]);
});

test("the offsets that a restore skipped count in no scan, replay or trace", async () => {
  const site = new Site();
  const lost = await site.serve();
  await send(await createPartition(lost, { name: "t" }), "a", "b");
  await expect.poll(() => lost.mirror.status().lagBytes).toBe(0);
  await site.lose(lost);
  const admin = adminOf(await site.serveRestored(), new Metrics());
  const { baseOffset: offset } = await admin.publish({ name: "t", messages: messagesOf(1) });
  expect(offset).toBeGreaterThan(1000);
  expect(await admin.readMessages({ name: "t", limit: 1 })).toMatchObject({
    scannedOffsets: 1,
    remainingOffsets: 2,
  });
  expect((await admin.traceMessage({ name: "t", partition: 0, offset })).indexEntry.offset).toBe(offset);
  const { replay } = await whenEnded(admin, await admin.replayMessages({ name: "t" }));
  expect(replay).toMatchObject({ offsets: 3, scanned: 3, copied: 3 });
});

test("any node of a cluster has a topic's schema, traces and resends a message, and follows a replay", async () => {
  const nodes = [];
  await openTestCluster({ onStart: (broker) => nodes.push({ broker, amqp: modelOn(broker) }) });
  const admins = nodes.map(({ broker, amqp }) => adminOf(broker, new Metrics(), { amqp }));
  const client = await connect(nodes[0].broker, nodes[0].amqp);
  await Promise.all([client.queue("work"), client.queue("mended")]);
  await client.publish("", "work", numbered(3));
  const schema = { format: "avro", text: '"long"'.padEnd(128 * 1024) };
  await admins[1].setSchema({ name: "work", ...schema });

  for (const [index, admin] of admins.entries()) {
    const place = { partition: 0, offset: 2 - index };
    await expect.poll(() => admin.getSchema({ name: "work" })).toEqual({ schema });
    expect((await admin.traceMessage({ name: "work", ...place })).queues).toMatchObject([{ state: "ready" }]);
    await admin.resendQueueMessage(
      at("work", { ...place, to: "mended", edits: { value: `fixed ${index}` } }),
    );
    expect(await client.count("work")).toBe(2 - index);
  }
  expect((await client.peek("mended")).map(({ text }) => text)).toEqual(["fixed 0", "fixed 1", "fixed 2"]);
  const plan = await admins[2].replayMessages({ name: "mended", target: "work" });
  for (const admin of admins) expect((await whenEnded(admin, plan)).replay.copied).toBe(3);
}, 60_000);
