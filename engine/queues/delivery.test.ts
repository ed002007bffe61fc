import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { ENGINE_NAMES } from "../storage/types";
import { openTestBroker, restart } from "../testing/broker";
import { consume, declare, numbered, on, publish, registerKinds, WAIT } from "./testing/queues";

async function open(request = {}) {
  const broker = await openTestBroker();
  const dead = registerKinds(broker);
  return { broker, dead, queue: await declare(broker, request) };
}

async function reopen(broker, queue) {
  const next = await restart(broker);
  registerKinds(next);
  return { broker: next, queue: on(next, queue) };
}

describe.each(ENGINE_NAMES)("on %s", (storage) => {
  const creates = { durable: true, storage };

  test("a backlog and live messages come in order, within the prefetch", async () => {
    const { broker, queue } = await open({ creates });
    for (let from = 0; from < 5_000; from += 500) await publish(broker, queue, numbered(500, from));
    const receiver = await consume(broker, queue, { prefetch: 3 });
    expect(await receiver.whenReceived(3)).toEqual(["0", "1", "2"]);
    expect(await broker.queues.status(queue)).toMatchObject({ ready: 4_997, unacked: 3 });
    receiver.acksAtOnce = true;
    receiver.settle("ack", "2", "0", "1");
    await publish(broker, queue, numbered(10, 5_000));
    expect(await receiver.whenReceived(5_010)).toEqual(numbered(5_010));
    expect(await broker.queues.status(queue)).toMatchObject({
      ready: 0,
      unacked: 0,
      totals: { acked: 5_010 },
    });
  });

  test("a returned message takes its old place, and says that it has been delivered", async () => {
    const { broker, queue } = await open({ creates });
    await publish(broker, queue, numbered(6));
    const first = await consume(broker, queue, { prefetch: 4 });
    await first.whenReceived(4);
    await first.consumer.cancel();
    first.settle("requeue", "3", "1");
    first.settle("ack", "0");
    const second = await consume(broker, queue);
    expect(await second.whenReceived(4)).toEqual(["1", "3", "4", "5"]);
    await first.consumer.close();
    expect((await second.whenReceived(5)).at(-1)).toBe("2");
    expect(second.received.map(({ returns }) => returns)).toEqual([1, 1, 0, 0, 1]);
    expect(second.received.map(({ redelivered }) => redelivered)).toEqual([true, true, false, false, true]);
  });

  test("a drained queue keeps nothing", async () => {
    const { broker, queue } = await open({ creates });
    await publish(broker, queue, numbered(100));
    await (await consume(broker, queue, { acksAtOnce: true })).whenReceived(100);
    const partition = broker.topics.partition(broker.queues.topicOf(queue), 0);
    await vi.waitFor(() => expect(partition.startOffset).toBe(100), WAIT);
  });
});

test("consumers take turns, and a higher priority is served while it has room", async () => {
  const { broker, queue } = await open();
  const [a, b] = [await consume(broker, queue), await consume(broker, queue)];
  const favoured = await consume(broker, queue, { priority: 5, prefetch: 2 });
  await publish(broker, queue, numbered(6));
  await b.whenReceived(2);
  expect([favoured.texts, a.texts, b.texts]).toEqual([
    ["0", "1"],
    ["2", "4"],
    ["3", "5"],
  ]);
});

test("a receiver with no room is passed over until it wakes", async () => {
  const { broker, queue } = await open();
  const receiver = await consume(broker, queue);
  receiver.hasRoom = false;
  await publish(broker, queue, ["a"]);
  expect(await broker.queues.status(queue)).toMatchObject({ ready: 1 });
  receiver.hasRoom = true;
  receiver.consumer.wake();
  expect(await receiver.whenReceived(1)).toEqual(["a"]);
});

test("a single active consumer is followed by the next", async () => {
  const { broker, queue } = await open({ rules: { singleActiveConsumer: true } });
  const [first, second] = [await consume(broker, queue, { prefetch: 1 }), await consume(broker, queue)];
  await publish(broker, queue, ["a", "b"]);
  expect((await broker.queues.status(queue)).consumers).toMatchObject([{ active: true }, { active: false }]);
  expect(second.texts).toEqual([]);
  await first.consumer.close();
  expect(await second.whenReceived(2)).toEqual(["a", "b"]);
});

test("an exclusive consumer has no company, and one that takes over gets what the other held", async () => {
  const { broker, queue } = await open();
  await publish(broker, queue, ["a"]);
  const first = await consume(broker, queue, { exclusive: true });
  await first.whenReceived(1);
  await expect(consume(broker, queue)).rejects.toMatchObject({ code: "QUEUE_IN_USE" });
  const second = await consume(broker, queue, { takesOver: true });
  expect(await second.whenReceived(1)).toEqual(["a"]);
  expect(first.ended?.code).toBe("QUEUE_IN_USE");
  first.settle("ack", "a");
  expect(await broker.queues.status(queue)).toMatchObject({ unacked: 1 });
});

test("a poll takes one message, or finds none", async () => {
  const { broker, queue } = await open();
  const poller = await consume(broker, queue, { polls: true });
  expect(await poller.consumer.poll()).toBeUndefined();
  await publish(broker, queue, ["a", "b"]);
  expect([await poller.consumer.poll(), await poller.consumer.poll()]).toEqual([1, 0]);
  expect(poller.texts).toEqual(["a", "b"]);
  expect(await broker.queues.status(queue)).toMatchObject({ unacked: 2, consumers: [] });
});

test("a peek changes nothing, and a purge spares what is unacknowledged", async () => {
  const { broker, queue } = await open();
  await publish(broker, queue, numbered(5));
  const receiver = await consume(broker, queue, { prefetch: 2 });
  await receiver.whenReceived(2);
  await receiver.consumer.cancel();
  receiver.settle("requeue", "0");
  const peeked = await broker.queues.peek(queue, 3);
  expect(peeked.map(({ record }) => String(record.value))).toEqual(["0", "2", "3"]);
  expect(await broker.queues.purge(queue)).toBe(4);
  await receiver.consumer.close();
  const next = await reopen(broker, queue);
  await publish(next.broker, next.queue, ["end"]);
  expect(await (await consume(next.broker, next.queue)).whenReceived(2)).toEqual(["1", "end"]);
});

test("only a stop with consumers attached puts unseen messages in doubt", async () => {
  let { broker, queue } = await open();
  await publish(broker, queue, ["a", "b"]);
  ({ broker, queue } = await reopen(broker, queue));
  const first = await consume(broker, queue, { prefetch: 1 });
  await first.whenReceived(1);
  expect(first.received[0].redelivered).toBe(false);
  ({ broker, queue } = await reopen(broker, queue));
  const second = await consume(broker, queue);
  await publish(broker, queue, ["c"]);
  await second.whenReceived(3);
  expect(second.received.map(({ redelivered }) => redelivered)).toEqual([true, true, false]);
});

test("whatever is settled in whatever order, a restart leaves just the rest, by priority and age", async () => {
  const step = fc.record({
    priority: fc.nat(3),
    outcome: fc.constantFrom("ack", "requeue", "reject", "keep"),
  });
  let { broker } = await open();
  let run = 0;
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 1, maxLength: 40 }),
    fc.nat(40),
    async (steps, taken) => {
      let queue = await declare(broker, { name: `run ${run++}`, rules: { maxPriority: 2 } });
      const messages = steps.map((each, at) => ({
        ...each,
        text: `${at}`,
        rank: Math.min(2, each.priority),
      }));
      await publish(
        broker,
        queue,
        messages.map(({ text, priority }) => ({ text, priority })),
      );
      const inOrder = messages.toSorted((a, b) => b.rank - a.rank);
      const seen = inOrder.slice(0, taken + 1);
      const receiver = await consume(broker, queue, { prefetch: taken + 1 });
      expect(await receiver.whenReceived(seen.length)).toEqual(seen.map(({ text }) => text));
      await receiver.consumer.cancel();
      for (const { text, outcome } of seen.toReversed())
        if (outcome !== "keep") receiver.settle(outcome, text);
      await receiver.consumer.whenStored();
      ({ broker, queue } = await reopen(broker, queue));
      const left = inOrder.filter(
        (each) => !seen.includes(each) || ["requeue", "keep"].includes(each.outcome),
      );
      expect((await broker.queues.peek(queue, 50)).length).toBeLessThanOrEqual(left.length);
      const after = await consume(broker, queue);
      expect(await after.whenReceived(left.length)).toEqual(left.map(({ text }) => text));
      expect(await broker.queues.status(queue)).toMatchObject({ ready: 0, unacked: left.length });
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 12 });
});
