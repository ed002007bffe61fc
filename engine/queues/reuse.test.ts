/** A power cut takes the end of a `flush: interval` topic, and other messages get its offsets. */
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deleteIndexes } from "../storage/testing/storage-fixture";
import { openTestBroker, restart, temporaryFolder } from "../testing/broker";
import { openTestCluster } from "../testing/cluster";
import { partitionOf } from "../testing/messages";
import { appendAsLeader } from "../topics/writes/publish";
import { QueueHolder } from "./holds";
import { batchOf, consume, declare, on, registerKinds } from "./testing/queues";

const TOPIC = { name: "jobs", storage: "segment", settings: { flush: "interval" } };

const write = (broker, ...texts) => appendAsLeader(partitionOf(broker, "jobs"), batchOf(texts), "kafka");

/** Returns what takes the stopped node's topic back to this moment. */
function markSynced({ dataDir }) {
  const [segments, copy] = [join(dataDir, "segments"), temporaryFolder()];
  cpSync(segments, copy, { recursive: true });
  return () => {
    rmSync(segments, { recursive: true });
    cpSync(copy, segments, { recursive: true });
    deleteIndexes(dataDir);
  };
}

async function openWithLoss(beforeCut) {
  const first = await openTestBroker();
  await first.topics.create(TOPIC);
  await write(first, "acked", "held");
  await first.close();
  const cutPower = markSynced(first);
  const before = await restart(first);
  registerKinds(before);
  await write(before, "lost 1", "lost 2", "lost 3");
  const queue = await beforeCut(before);
  await before.close();
  cutPower();
  const broker = await openTestBroker({ dataDir: before.dataDir });
  registerKinds(broker);
  return { broker, queue: on(broker, queue) };
}

const consumeMost = (request) => async (broker) => {
  const queue = await declare(broker, { start: "first", ...request });
  const receiver = await consume(broker, queue);
  await receiver.whenReceived(5);
  receiver.settle("ack", "acked", "lost 1", "lost 3");
  await receiver.consumer.close();
  return queue;
};

test.each([{ kind: "plain" }, { rules: { maxPriority: 2 } }])(
  "a queue with %j gets the messages that have offsets which it had passed",
  async (request) => {
    const { broker, queue } = await openWithLoss(consumeMost(request));
    await write(broker, "a", "b", "c", "d");
    const receiver = await consume(broker, queue, { acksAtOnce: true });
    await expect.poll(() => receiver.texts.at(-1)).toBe("d");
    expect(receiver.texts).toEqual(["held", "a", "b", "c", "d"]);
    await receiver.consumer.close();

    const next = await restart(broker);
    registerKinds(next);
    expect(await next.queues.status(on(next, queue))).toMatchObject({ ready: 0, unacked: 0 });
  },
);

test("a queue that nobody has used since it began at the end holds them from retention, and gets them", async () => {
  const { broker, queue } = await openWithLoss((before) => declare(before, { kind: "plain" }));
  await write(broker, "a", "b", "c", "d");
  const holder = new QueueHolder(broker.queues.context, broker.queues.operations);
  expect(await holder.holdsOf(partitionOf(broker, "jobs"))).toMatchObject([{ offset: 2 }]);
  expect((await broker.queues.status(queue)).ready).toBe(4);
});

test("a change of leader that loses nothing repeats nothing", async () => {
  const cluster = await openTestCluster({ onStart: registerKinds });
  await cluster.node(1).topics.create(TOPIC);
  const queue = await declare(cluster.node(1));
  await cluster.whenWhole();
  const { broker: first } = await cluster.leaderOf("jobs");
  const other = cluster.brokers.find((broker) => broker !== first);
  const receiver = await consume(other, on(other, queue), { acksAtOnce: true });
  await write(first, "a");
  await receiver.whenReceived(1);
  await receiver.consumer.whenStored();
  await cluster.stop(first.nodeId);
  await write((await cluster.leaderOf("jobs")).broker, "b");
  await expect.poll(() => receiver.texts.at(-1)).toBe("b");
  expect(receiver.texts.filter((text) => text === "a")).toHaveLength(1);
});
