import { expect, test, vi } from "vitest";
import { openTestBroker, restart } from "../testing/broker";
import { consume, declare, numbered, on, publish, registerKinds, WAIT } from "./testing/queues";

async function open(rules, { kind = "test", ...overrides } = {}) {
  const broker = await openTestBroker();
  const dead = registerKinds(broker, overrides);
  return { broker, dead, queue: await declare(broker, { rules, kind }) };
}

test("the lower of the two times to live counts, and the message becomes a dead letter", async () => {
  const { broker, queue, dead } = await open({ messageTtlMs: 600_000, deadLetters: true });
  await publish(broker, queue, [
    { text: "short", ttlMs: 30 },
    { text: "long", ttlMs: 9e9 },
  ]);
  await vi.waitFor(() => expect(dead).toEqual(["short:expired"]), WAIT);
  expect(await broker.queues.status(queue)).toMatchObject({ ready: 1, totals: { dropped: { expired: 1 } } });
});

test("a time to live of 0 is now or never", async () => {
  const { broker, queue, dead } = await open({ messageTtlMs: 0, deadLetters: true });
  await publish(broker, queue, ["never"]);
  await vi.waitFor(() => expect(dead).toEqual(["never:expired"]), WAIT);
  const receiver = await consume(broker, queue);
  await publish(broker, queue, ["now"]);
  expect(await receiver.whenReceived(1)).toEqual(["now"]);
  receiver.settle("requeue", "now");
  await vi.waitFor(() => expect(dead.at(-1)).toBe("now:expired"), WAIT);
});

test.each([{ maxLength: 3 }, { maxBytes: 12 }])(
  "%o drops the oldest, and counts only what is ready",
  async (limit) => {
    const { broker, queue, dead } = await open({ ...limit, deadLetters: true });
    const receiver = await consume(broker, queue, { prefetch: 1 });
    await publish(broker, queue, numbered(9_000, 1_000));
    await vi.waitFor(
      () => expect(dead).toEqual(numbered(8_996, 1_001).map((text) => `${text}:maxlen`)),
      WAIT,
    );
    receiver.acksAtOnce = true;
    receiver.settle("ack", "1000");
    expect(await receiver.whenReceived(4)).toEqual(["1000", "9997", "9998", "9999"]);
  },
);

test("a full queue refuses, however many publish at once, and other targets still get the message", async () => {
  const { broker, queue } = await open({ maxLength: 5, refusesWhenFull: true });
  const other = await declare(broker, { name: "other" });
  const outcomes = await Promise.allSettled(
    numbered(20).map((text) => publish(broker, [queue, other], [text])),
  );
  expect(outcomes.filter(({ reason }) => reason?.code === "QUEUE_FULL")).toHaveLength(15);
  expect((await broker.queues.status(queue)).ready).toBe(5);
  expect((await broker.queues.status(other)).ready).toBe(20);
  await (await consume(broker, queue, { prefetch: 1 })).whenReceived(1);
  await publish(broker, queue, ["fits"]);
  await expect(publish(broker, queue, ["no more"])).rejects.toMatchObject({ code: "QUEUE_FULL" });
});

test("returns are counted across a restart, up to the delivery limit", async () => {
  const { broker, queue } = await open({ deliveryLimit: 1, deadLetters: true });
  await publish(broker, queue, ["poison"]);
  const first = await consume(broker, queue);
  await first.whenReceived(1);
  await first.consumer.close();
  const next = await restart(broker);
  const dead = registerKinds(next);
  const second = await consume(next, on(next, queue));
  await second.whenReceived(1);
  second.settle("requeue", "poison");
  await vi.waitFor(() => expect(dead).toEqual(["poison:delivery_limit"]), WAIT);
});

test("a dead letter that cannot be passed on stays, and the queue says why", async () => {
  const deadLetter = () => Promise.reject(new Error("no disk"));
  const { broker, queue } = await open({ deadLetters: true }, { deadLetter });
  await publish(broker, queue, ["x".repeat(100_000)]);
  const receiver = await consume(broker, queue);
  receiver.settle("reject", ...(await receiver.whenReceived(1)));
  await vi.waitFor(
    async () => expect((await broker.queues.status(queue)).problem).toContain("no disk"),
    WAIT,
  );
  const next = await restart(broker);
  registerKinds(next);
  expect((await next.queues.status(on(next, queue))).ready).toBe(1);
});

test("delayed messages come when they are due, after a restart too", async () => {
  const { broker, queue } = await open({}, { kind: "delayed" });
  const messages = [
    { text: "never", delayMs: 9e10 },
    { text: "late", delayMs: 900 },
    { text: "soon", delayMs: 600 },
  ];
  const sentAt = Date.now();
  await publish(broker, queue, [...messages, "now"]);
  await (await consume(broker, queue, { prefetch: 1 })).whenReceived(1);
  const next = await restart(broker);
  registerKinds(next);
  const receiver = await consume(next, on(next, queue), { acksAtOnce: true });
  expect((await receiver.whenReceived(3)).toSorted()).toEqual(["late", "now", "soon"]);
  expect(Date.now() - sentAt).toBeGreaterThanOrEqual(900);
  expect(await next.queues.status(on(next, queue))).toMatchObject({ ready: 0, delayed: 1, unacked: 0 });
});

test("an auto-delete queue goes with its last consumer, not with a poll", async () => {
  const { broker, queue } = await open({ autoDelete: true });
  await (await consume(broker, queue, { polls: true })).consumer.close();
  const [a, b] = [await consume(broker, queue), await consume(broker, queue)];
  await a.consumer.cancel();
  expect(queue.deleted).toBe(false);
  await b.consumer.cancel();
  expect([queue.deleted, broker.topics.find("jobs")]).toEqual([true, undefined]);
});

test("an unused queue expires", async () => {
  const { queue } = await open({ expiresMs: 50 });
  await vi.waitFor(() => expect(queue.deleted).toBe(true), WAIT);
});

test("a queue that is bound to a process is gone when the next has started", async () => {
  const { broker } = await open({});
  await declare(broker, { name: "bound", rules: { boundTo: broker.queues.process } });
  const next = await restart(broker);
  expect([...next.queues.all("test")].map(({ name }) => name)).toEqual(["jobs"]);
  expect(next.topics.find("bound")).toBeUndefined();
});

test("deletion has conditions, ends consumers, and a queue made again is empty", async () => {
  const { broker, queue } = await open({});
  await publish(broker, queue, ["a", "b"]);
  const receiver = await consume(broker, queue, { prefetch: 1 });
  await receiver.whenReceived(1);
  await expect(broker.queues.delete(queue, { ifUnused: true })).rejects.toMatchObject({
    code: "QUEUE_IN_USE",
  });
  await expect(broker.queues.delete(queue, { ifEmpty: true })).rejects.toMatchObject({
    code: "QUEUE_NOT_EMPTY",
  });
  expect([await broker.queues.delete(queue), await broker.queues.delete(queue)]).toEqual([1, 0]);
  expect(receiver.ended?.code).toBe("QUEUE_NOT_FOUND");
  await publish(broker, queue, ["to nobody"]);
  expect((await broker.queues.status(await declare(broker))).ready).toBe(0);
});
