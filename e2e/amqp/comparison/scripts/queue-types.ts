import { withDeadLetters } from "./limits";

const QUORUM = { "x-queue-type": "quorum" };

export const queueTypes = {
  async priorities(ch, { q, plain }) {
    await ch.declare(q, { "x-max-priority": 5 });
    await ch.declare(plain);
    for (const [index, priority] of [1, undefined, 5, 200, 3, 0, 5, 3].entries()) {
      for (const queue of [q, plain]) await ch.publish("", queue, `${index}`, { priority });
    }
    await ch.get(q);
    await ch.get(q);
    await ch.requeue(1);
    await ch.holds(q, 7);
    await ch.drain(q, plain);
  },

  async "an urgent message passes those that wait for a consumer"(ch, { q }) {
    await ch.declare(q, { "x-max-priority": 255 });
    await ch.prefetch(1);
    await ch.consume(q, "c");
    await ch.put(q, "first", "waits");
    await ch.publish("", q, "urgent", { priority: 255 });
    for (let tag = 1; tag <= 3; tag++) {
      await ch.take();
      await ch.ack(tag);
    }
  },

  async "a delivery limit"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, { ...QUORUM, "x-delivery-limit": 2 });
    await ch.consume(q, "c");
    await ch.put(q, "poison");
    for (let tag = 1; tag <= 3; tag++) {
      await ch.take();
      await ch.requeue(tag);
    }
    await ch.holds(dead, 1);
    await ch.drain(dead);
  },

  async "a quorum queue gives up after 20 returns, and a closed channel is one"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, QUORUM);
    await ch.put(q, "poison");
    await ch.consume(q, "c");
    await ch.take();
    await ch.close();
    await ch.consume(q, "c");
    for (let tag = 1; tag <= 20; tag++) {
      await ch.take();
      await ch.requeue(tag);
    }
    await ch.holds(dead, 1);
  },

  async "a priority queue at its length limit"(ch, { q }) {
    await ch.declare(q, { "x-max-priority": 3, "x-max-length": 2 });
    for (const priority of [1, 3, 2, 1]) await ch.publish("", q, `${priority}`, { priority });
    await ch.drain(q);
  },

  async "a low priority expires behind a high one"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, { "x-max-priority": 3 });
    await ch.publish("", q, "high", { priority: 3 });
    await ch.publish("", q, "low", { priority: 1, expiration: "20" });
    await ch.ask("BasicGet", { queue: q });
    await ch.holds(dead, 1);
    await ch.drain(q, dead);
  },

  async "a get from a quorum queue"(ch, { q }) {
    await ch.declare(q, QUORUM);
    await ch.put(q, "a", "b");
    await ch.get(q);
    await ch.requeue(1);
    await ch.holds(q, 2);
    await ch.drain(q);
  },

  async "arguments that belong to one type of queue"(ch, { q }) {
    await ch.declare(`${q}1`, { "x-delivery-limit": 3 });
    await ch.declare(`${q}2`, { "x-dead-letter-strategy": "at-least-once" });
    await ch.declare(`${q}3`, {
      ...QUORUM,
      "x-dead-letter-strategy": "at-least-once",
      "x-overflow": "reject-publish",
    });
    await ch.declare(`${q}4`, { ...QUORUM, "x-delivery-limit": -1, "x-quorum-initial-group-size": 1 });
    await ch.declare(`${q}5`, { "x-queue-leader-locator": "balanced", "x-consumer-timeout": 60_000 });
    await ch.declare(`${q}6`, { ...QUORUM, "x-max-priority": 5 });
    await ch.declare(`${q}7`, { "x-queue-type": "stream" });
    await ch.declare(`${q}8`, { "x-ha-policy": "all", "x-unknown": 1 });
  },
};
