import { propertiesOf } from "../show";
import { withDeadLetters } from "./limits";

const to = (queue) => ({ "x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue });

export const deadLetters = {
  async "a rejected message keeps its key and properties"(ch, { x, dlx, q, dead }) {
    await ch.exchange(x, "topic");
    await ch.exchange(dlx, "direct");
    await ch.declare(q, { "x-dead-letter-exchange": dlx });
    await ch.declare(dead);
    await ch.bind(q, x, "#");
    await ch.bind(dead, dlx, "a.b");
    const properties = {
      expiration: "600000",
      priority: 3,
      messageId: "m",
      deliveryMode: 2,
      userId: "guest",
    };
    await ch.publish(x, "a.b", "rejected", { ...properties, headers: { own: [1] } });
    for (const key of ["a.b", "unbound", "a.b"]) await ch.publish(x, key, "nacked");
    for (let got = 0; got < 4; got++) await ch.get(q);
    await ch.reject(1);
    await ch.cast("BasicNack", { deliveryTag: 4, multiple: true, requeue: false });
    await ch.holds(dead, 3);
    await ch.drain(q, dead);
  },

  async "CC and BCC route a dead letter unless its key is replaced"(
    ch,
    { x, dlx, kept, replaced, cc, bcc, dead },
  ) {
    await ch.exchange(x, "fanout");
    await ch.exchange(dlx, "direct");
    await ch.declare(kept, { "x-dead-letter-exchange": dlx });
    await withDeadLetters(ch, replaced, dead);
    for (const queue of [kept, replaced]) await ch.bind(queue, x, "");
    for (const queue of [cc, bcc]) {
      await ch.declare(queue);
      await ch.bind(queue, dlx, queue);
    }
    await ch.publish(x, "k", "copied", { headers: { CC: [cc], BCC: [bcc] } });
    await ch.get(kept);
    await ch.get(replaced);
    await ch.cast("BasicNack", { multiple: true, requeue: false });
    await ch.holds(cc, 1);
    await ch.holds(dead, 1);
    await ch.drain(cc, bcc, dead);
  },

  async "a retry loop counts its rounds by queue and reason"(ch, { work, wait }) {
    await ch.declare(work, to(wait));
    await ch.declare(wait, { ...to(work), "x-message-ttl": 10 });
    await ch.consume(work, "c");
    await ch.put(work, "retried");
    for (let tag = 1; tag <= 3; tag++) {
      await ch.take();
      await ch.reject(tag);
    }
    await ch.take();
  },

  async "a cycle with no rejection drops the message"(ch, { x, a, b, seen }) {
    await ch.exchange(x, "fanout");
    await ch.declare(seen);
    await ch.declare(a, { ...to(b), "x-message-ttl": 10 });
    await ch.declare(b, { "x-dead-letter-exchange": x, "x-message-ttl": 10 });
    for (const queue of [a, seen]) await ch.bind(queue, x, "");
    await ch.consume(seen, "c");
    for (const body of ["round once", "and no more"]) {
      await ch.put(a, body);
      await ch.take();
    }
  },

  async "a message may be rejected into its own queue"(ch, { q }) {
    await ch.declare(q, to(q));
    await ch.consume(q, "c");
    await ch.put(q, "again");
    for (let tag = 1; tag <= 2; tag++) {
      await ch.take();
      await ch.reject(tag);
    }
    await ch.take();
  },

  async "a client publishes a dead letter again"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead);
    await ch.put(q, "first life");
    await ch.get(q);
    await ch.reject(1);
    await ch.holds(dead, 1);
    const { headers } = propertiesOf(await ch.get(dead));
    await ch.publishFrames(ch.framesOf({ routingKey: q }, "second life", { headers }));
    await ch.get(q);
    await ch.reject(3);
    await ch.holds(dead, 1);
    await ch.drain(dead);
  },

  async "an x-death header that is none"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, { "x-max-length": 0 });
    await ch.publish("", q, "odd", { headers: { "x-death": "text" } });
    await ch.holds(dead, 1);
    await ch.drain(dead);
  },

  async "a missing exchange loses dead letters until it is declared"(ch, { q, dlx, dead }) {
    await ch.declare(q, { "x-dead-letter-exchange": dlx });
    await ch.declare(dead);
    await ch.put(q, "lost", "found");
    await ch.get(q);
    await ch.reject(1);
    await ch.get(q);
    await ch.exchange(dlx, "fanout");
    await ch.bind(dead, dlx, "");
    await ch.reject(2);
    await ch.holds(dead, 1);
    await ch.drain(q, dead);
  },

  async "a purge and a delete make no dead letters"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead);
    await ch.put(q, "purged");
    await ch.call("QueuePurge", { queue: q });
    await ch.put(q, "marker", "deleted");
    await ch.get(q);
    await ch.reject(1);
    await ch.holds(dead, 1);
    await ch.call("QueueDelete", { queue: q });
    await ch.drain(dead);
  },
};
