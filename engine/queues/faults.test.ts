import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { BrokerError } from "../common/errors";
import { BATCH, BATCH_HEADER_BYTES, sealBatch } from "../records/batch-header";
import { buildBatch } from "../records/build-batch";
import { checkBatch } from "../records/check-batch";
import { realDisk } from "../storage/files/disk";
import { openTestBroker, restart } from "../testing/broker";
import { appendAsLeader } from "../topics/writes/publish";
import { ConsumerHandle } from "./consumers/handle";
import { consume, declare, numbered, on, publish, registerKinds, TestReceiver, WAIT } from "./testing/queues";

async function open(request = {}, kind = {}) {
  const broker = await openTestBroker();
  registerKinds(broker, kind);
  return { broker, queue: await declare(broker, request) };
}

const whenProblem = (broker, queue, text) =>
  vi.waitFor(async () => expect((await broker.queues.status(queue)).problem).toContain(text), WAIT);

test.each([
  ["fewer records than it says", 1],
  ["one offset twice", 2],
])("a queue gives none of a compressed batch with %s, and goes on", async (_, copies) => {
  const { broker, queue } = await open();
  const record = { key: null, value: Buffer.from("bad"), headers: [], timestamp: Date.now() };
  const header = buildBatch([record, record], { compression: "gzip" }).subarray(0, BATCH_HEADER_BYTES);
  const records = Array(copies).fill(buildBatch([record]).subarray(BATCH_HEADER_BYTES));
  const batch = Buffer.concat([header, gzipSync(Buffer.concat(records))]);
  batch.writeInt32BE(batch.length - BATCH.length - 4, BATCH.length);
  // A producer's compressed records are stored unopened.
  checkBatch(sealBatch(batch));
  await publish(broker, queue, ["good"]);
  await appendAsLeader(queue.inlet, batch, "amqp");

  const receiver = await consume(broker, queue, { prefetch: 1 });
  receiver.settle("requeue", ...(await receiver.whenReceived(1)));
  expect(await receiver.whenReceived(2)).toEqual(["good", "good"]);
  receiver.settle("ack", "good");
  await publish(broker, queue, ["later"]);
  expect(await receiver.whenReceived(3)).toEqual(["good", "good", "later"]);
  expect((await broker.queues.status(queue)).problem).toBeUndefined();
});

test("expired messages that cannot be passed on do not keep the rest from consumers", async () => {
  const dead = [];
  let hasDisk = false;
  const deadLetter = async (_, letters) => {
    if (!hasDisk) throw new Error("no disk");
    dead.push(...letters.map(({ record }) => String(record.value)));
  };
  const { broker, queue } = await open({ rules: { deadLetters: true } }, { deadLetter });
  await publish(broker, queue, [...numbered(10_000).map((text) => ({ text, ttlMs: 0 })), "a", "b"]);
  await whenProblem(broker, queue, "no disk");
  const poller = await consume(broker, queue, { polls: true });
  void poller.consumer.poll();
  expect(await poller.whenReceived(1)).toEqual(["a"]);
  expect(await (await consume(broker, queue)).whenReceived(1)).toEqual(["b"]);
  hasDisk = true;
  await vi.waitFor(() => expect(dead.length).toBe(10_000), WAIT);
  expect(dead).toEqual(numbered(10_000));
});

test("nor do those that wait for a queue that is held back", async () => {
  let release = () => {};
  const flowing = new Promise((resolve) => (release = resolve));
  const { broker, queue } = await open({ rules: { deadLetters: true } }, { deadLetter: () => flowing });
  await publish(broker, queue, [...numbered(10_000).map((text) => ({ text, ttlMs: 0 })), "a"]);
  await broker.queues.status(queue);
  expect(await (await consume(broker, queue)).whenReceived(1)).toEqual(["a"]);
  await whenProblem(broker, queue, "takes no more");
  release();
  await expect
    .poll(() => broker.queues.status(queue))
    .toMatchObject({ problem: undefined, totals: { dropped: { expired: 10_000 } } });
});

test("a backlog can be drained when little of the disk's reserve is left", async () => {
  const { broker: before, queue } = await open();
  await publish(before, queue, ["a", "b"]);
  const disk = { ...realDisk, space: async () => ({ freeBytes: 2 ** 24, totalBytes: 2 ** 34 }) };
  const broker = await restart(before, { disk, minFreeDiskBytes: 2 ** 30 });
  registerKinds(broker);
  await expect(publish(broker, on(broker, queue), ["refused"])).rejects.toMatchObject({ code: "DISK_FULL" });
  const receiver = await consume(broker, on(broker, queue), { acksAtOnce: true });
  expect(await receiver.whenReceived(2)).toEqual(["a", "b"]);
  await receiver.consumer.close();
  expect(await broker.queues.status(on(broker, queue))).toMatchObject({ ready: 0, unacked: 0 });
});

test("just after a restart, a queue with priorities does not count what was settled", async () => {
  const { broker, queue } = await open({ rules: { maxPriority: 1 } });
  await publish(broker, queue, ["low", { text: "high", priority: 1 }]);
  const receiver = await consume(broker, queue, { polls: true, acksAtOnce: true });
  await receiver.consumer.poll();
  await receiver.consumer.close();
  const next = await restart(broker);
  registerKinds(next);
  expect((await next.queues.status(on(next, queue))).ready).toBe(1);
});

test("a queue whose topic is gone goes too, however often that fails", async () => {
  const { broker, queue } = await open({ rules: { maxLength: 1 } });
  const write = vi.spyOn(broker.queues.context.definitions.table, "write");
  for (const _ of numbered(3)) write.mockRejectedValueOnce(new BrokerError("DISK_FULL", "No room"));
  await broker.topics.delete(queue.topic);
  await vi.waitFor(() => expect(queue.deleted).toBe(true), WAIT);
});

test("a node that is behind on topics does not give a new queue the topic of a deleted one", async () => {
  const { broker, queue } = await open();
  const { topic } = queue;
  await broker.queues.delete(queue);
  const find = broker.topics.find.bind(broker.topics);
  const stale = vi.spyOn(broker.topics, "find");
  stale.mockImplementation((name, namespace) => (name === "jobs" ? topic : find(name, namespace)));
  vi.spyOn(broker.topics, "catchUp").mockImplementation(async () => stale.mockRestore());
  expect((await declare(broker)).topicId).not.toBe(topic.id);
});

test("removing a queue spares its successor, which a table that is being reloaded may already show", async () => {
  const { broker, queue } = await open();
  await broker.queues.delete(queue);
  const successor = await declare(broker);
  queue.deleted = false;
  await broker.queues.context.definitions.remove(queue);
  expect(successor.deleted).toBe(false);
});

test("a home that wakes from a pause, deposed, does not expire a queue", async () => {
  const { broker, queue } = await open({ rules: { expiresMs: 600_000 } });
  const shard = broker.queues.homes.shardOf(queue);
  const remove = vi.spyOn(shard, "remove");
  vi.spyOn(shard.writer, "write").mockRejectedValue(new BrokerError("NOT_LEADER", "Deposed"));
  Object.assign(shard.queueOf(queue), { abandonedAt: 0 }).onTimer();
  await new Promise(setImmediate);
  expect(remove).not.toHaveBeenCalled();
});

test("a queue that is deleted while it passes on dead letters leaves nothing in memory", async () => {
  let finish = () => {};
  const deadLetter = vi.fn(() => new Promise((resolve) => (finish = resolve)));
  const { broker, queue } = await open({ rules: { deadLetters: true, messageTtlMs: 0 } }, { deadLetter });
  await publish(broker, queue, ["a"]);
  await vi.waitFor(() => expect(deadLetter).toHaveBeenCalled(), WAIT);
  await broker.queues.delete(queue);
  finish();
  await new Promise(setImmediate);
  expect(broker.queues.homes.shardOf(queue).dirty.size).toBe(0);
});

test.each([0, 1, 2, 3, 4])(
  "a consumer has one link, though one is lost %i steps after it is made",
  async (steps) => {
    const live = new Set();
    let attempts = 0;
    const attach = async (_, end) => {
      const link = { wake() {} };
      const lose = async () => {
        for (const _ of numbered(steps)) await undefined;
        link.isGone = live.delete(link);
        end.onLost(undefined);
      };
      live.add(link);
      if (++attempts <= 2) void lose();
      return link;
    };
    await new ConsumerHandle(attach, { label: "test", prefetch: 0 }, new TestReceiver()).open();
    await new Promise(setImmediate);
    expect([attempts, live.size]).toEqual([3, 1]);
  },
);
