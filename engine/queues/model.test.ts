import fc from "fast-check";
import { expect, test } from "vitest";
import { openTestBroker, restart } from "../testing/broker";
import { openTestCluster } from "../testing/cluster";
import { consume, declare, on, publish, registerKinds } from "./testing/queues";

/** Large enough that settled batches in the middle are freed, and that a read takes only a few. */
const PADDING = "x".repeat(8_000);

const stepOf = (kind) =>
  fc.record({ kind: fc.constant(kind), picks: fc.array(fc.nat(99), { minLength: 1 }) });
const STEP = fc.oneof(
  { weight: 6, arbitrary: stepOf("publish") },
  { weight: 6, arbitrary: stepOf("take") },
  { weight: 8, arbitrary: stepOf("settle") },
  { weight: 3, arbitrary: stepOf("upkeep") },
  ...["close", "purge", "upset"].map((kind) => ({ weight: 1, arbitrary: stepOf(kind) })),
);

/** `stage.upset` takes the queue's home away. Throughout, the queue must agree with a plain list. */
async function play(stage, request, seed, stepCount) {
  const queue = await declare(stage.brokers[0], request);
  const topPriority = request.rules.maxPriority ?? 0;
  let messages = [];
  let receivers = [];
  let lastId = 0;
  const ready = () => messages.filter(({ holder }) => !holder).sort((a, b) => b.rank - a.rank || a.id - b.id);
  const closeAll = async () => {
    await Promise.all(receivers.map(({ consumer }) => consumer.close()));
    receivers = [];
    for (const message of messages) message.holder = undefined;
  };
  const steps = {
    async publish(broker, picks) {
      const added = picks.map((pick) => ({ id: ++lastId, rank: Math.min(topPriority, pick % 3) }));
      messages.push(...added);
      const sent = added.map(({ id, rank }) => ({ text: `${id}${PADDING}`, priority: rank }));
      await publish(broker, on(broker, queue), sent);
    },
    async take(broker, { length }) {
      const due = ready().slice(0, length);
      const receiver = await consume(broker, on(broker, queue), { prefetch: length });
      receivers.push(receiver);
      const texts = await receiver.whenReceived(due.length);
      await receiver.consumer.cancel();
      expect(texts.map(Number.parseFloat)).toEqual(due.map(({ id }) => id));
      for (const [at, message] of due.entries()) {
        const { delivery, redelivered } = receiver.received[at];
        if (message.delivery) expect(redelivered).toBe(true);
        Object.assign(message, { holder: receiver.consumer, delivery });
      }
    },
    async settle(_, picks) {
      for (const pick of picks) {
        const held = messages.filter(({ holder }) => holder);
        const message = held[pick % held.length];
        if (!message) break;
        const { holder, delivery } = message;
        if (pick % 5 === 0) holder.requeue(delivery);
        else holder.ack(messages.splice(messages.indexOf(message), 1)[0].delivery);
        message.holder = undefined;
      }
      await Promise.all(receivers.map(({ consumer }) => consumer.whenStored()));
    },
    async purge(broker) {
      expect(await broker.queues.purge(on(broker, queue))).toBe(ready().length);
      messages = messages.filter(({ holder }) => holder);
    },
    upkeep: () => Promise.all(stage.brokers.map((broker) => broker.runUpkeep())),
    close: closeAll,
    async upset(broker) {
      await stage.upset((await broker.queues.status(on(broker, queue))).node);
      await closeAll();
    },
  };
  for (const { kind, picks } of fc.sample(STEP, { seed, numRuns: stepCount }))
    await steps[kind](stage.brokers[picks[0] % stage.brokers.length], picks);
  await steps.upset(stage.brokers[0]);
  await steps.take(stage.brokers[0], { length: messages.length + 1 });
  const [broker] = stage.brokers;
  expect(await broker.queues.status(on(broker, queue))).toMatchObject({ ready: 0, unacked: messages.length });
}

test.each([
  ["kv", {}, 1],
  ["kv", { maxPriority: 2 }, 2],
  ["segment", { maxLength: 1_000 }, 3],
])("a queue on %s with %o keeps just what is unsettled, through restarts", async (storage, rules, seed) => {
  const stage = {
    brokers: [await openTestBroker()],
    async upset() {
      stage.brokers = [await restart(stage.brokers[0])];
      registerKinds(stage.brokers[0]);
    },
  };
  registerKinds(stage.brokers[0]);
  await play(stage, { rules, creates: { durable: true, storage } }, seed, 150);
});

test("and through failovers", async () => {
  const cluster = await openTestCluster({ onStart: registerKinds });
  const stage = {
    get brokers() {
      return cluster.brokers;
    },
    async upset(home) {
      await cluster.restart(home);
      await cluster.whenWhole();
      await Promise.all(cluster.brokers.map(({ queues }) => queues.whenCurrent()));
    },
  };
  await play(stage, { rules: { maxPriority: 2 } }, 4, 60);
});
