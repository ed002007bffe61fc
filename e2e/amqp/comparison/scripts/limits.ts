import { setTimeout as sleep } from "node:timers/promises";

/** Long enough for a delivery on a loaded machine. */
const PATIENT_MS = 4000;
const EXPIRING = { "x-expires": PATIENT_MS };

async function outlastExpiry(use) {
  for (const end = Date.now() + PATIENT_MS + 500; Date.now() < end; await sleep(100)) await use();
}

/** Declares `queue` with these arguments, and `dead` for its dead letters. */
export async function withDeadLetters(ch, queue, dead, args) {
  await ch.declare(dead);
  await ch.declare(queue, { "x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead, ...args });
}

export const limits = {
  async "the lower of the queue's and the message's TTL wins"(ch, { short, long, dead }) {
    await withDeadLetters(ch, short, dead, { "x-message-ttl": 30 });
    await withDeadLetters(ch, long, dead, { "x-message-ttl": 600_000 });
    await ch.publish("", short, "by the queue", { expiration: "600000" });
    await ch.holds(dead, 1);
    await ch.publish("", long, "by the message", { expiration: "30", headers: { kept: true } });
    await ch.put(long, "stays");
    await ch.holds(dead, 2);
    await ch.drain(short, long, dead);
  },

  async "an expired message is never delivered"(ch, { q }) {
    await ch.declare(q);
    await ch.put(q, "first");
    await ch.publish("", q, "behind the head", { expiration: "1" });
    await ch.put(q, "last");
    await sleep(50);
    await ch.consume(q, "c");
    await ch.take(2);
  },

  async "a TTL of 0 is now or never"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, { "x-message-ttl": 0 });
    await ch.put(q, "never");
    await ch.holds(dead, 1);
    await ch.prefetch(1);
    await ch.consume(q, "c");
    await ch.put(q, "now");
    await ch.take();
    await ch.put(q, "no room");
    await ch.holds(dead, 2);
    await ch.drain(dead);
  },

  async "a requeue keeps the deadline, and what is unacknowledged does not expire"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, { "x-message-ttl": PATIENT_MS });
    await ch.consume(q, "c");
    await ch.put(q, "held too long");
    await ch.take();
    await sleep(PATIENT_MS + 100);
    await ch.inspect(dead);
    await ch.requeue(1);
    await ch.holds(dead, 1);
    await ch.drain(dead);
  },

  async "an unused queue expires, with no dead letters"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, EXPIRING);
    await ch.put(q, "goes with it");
    await ch.untilGone(q);
    await ch.drain(dead);
  },

  async "declaring a queue again keeps it from expiring"(ch, { q }) {
    await ch.declare(q, EXPIRING);
    await ch.put(q, "still there");
    await outlastExpiry(() => ch.ask("QueueDeclare", { queue: q, durable: true, arguments: EXPIRING }));
    await ch.inspect(q);
  },

  async "a get keeps a queue from expiring"(ch, { q }) {
    await ch.declare(q, EXPIRING);
    await outlastExpiry(() => ch.ask("BasicGet", { queue: q }));
    await ch.inspect(q);
  },

  async "a consumer keeps a queue from expiring"(ch, { q }) {
    await ch.declare(q, EXPIRING);
    await ch.consume(q, "c");
    await outlastExpiry(() => {});
    await ch.inspect(q);
  },

  async "a length limit drops the oldest, and counts only what is ready"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, { "x-max-length": 2 });
    await ch.put(q, "a", "b");
    await ch.get(q);
    await ch.put(q, "c", "d");
    await ch.holds(dead, 1);
    await ch.requeue(1);
    await ch.holds(dead, 2);
    await ch.drain(q, dead);
  },

  async "a limit of no messages"(ch, { q }) {
    await ch.declare(q, { "x-max-length": 0 });
    await ch.put(q, "dropped");
    await ch.drain(q);
    await ch.consume(q, "c");
    await ch.put(q, "delivered at once");
    await ch.take();
  },

  async "a limit on bytes counts bodies alone"(ch, { q, refusing }) {
    await ch.declare(q, { "x-max-length-bytes": 10 });
    await ch.publish("", q, "12345", { headers: { long: "h".repeat(100) } });
    await ch.put(q, "67890");
    await ch.inspect(q);
    await ch.put(q, "x");
    await ch.drain(q);
    await ch.put(q, "small", "larger than the limit");
    await ch.drain(q);
    await ch.declare(refusing, { "x-max-length-bytes": 10, "x-overflow": "reject-publish" });
    await ch.put(refusing, "123456", "too much", "7890", "x");
    await ch.drain(refusing);
  },

  async "reject-publish nacks, and the other queues still get the message"(ch, { x, q, roomy, dead }) {
    await withDeadLetters(ch, q, dead, { "x-max-length": 1, "x-overflow": "reject-publish" });
    await ch.declare(roomy);
    await ch.exchange(x, "fanout");
    for (const queue of [q, roomy]) await ch.bind(queue, x, "");
    await ch.publish(x, "", "a");
    await ch.publish(x, "", "refused", { mandatory: true });
    await ch.sibling({ confirms: false }).put(q, "refused in silence");
    await ch.holds(roomy, 2);
    await ch.drain(roomy, dead);
    await ch.get(q);
    await ch.put(q, "there is room again");
    await ch.inspect(q);
  },

  async "a burst fills a refusing queue to its limit"(ch, { q }) {
    await ch.declare(q, { "x-max-length": 3, "x-overflow": "reject-publish" });
    await ch.burst(Array(6).fill(q), [..."abcdef"]);
    await ch.drain(q);
  },

  async "reject-publish-dlx nacks and dead-letters"(ch, { q, dead }) {
    await withDeadLetters(ch, q, dead, { "x-max-length": 1, "x-overflow": "reject-publish-dlx" });
    await ch.put(q, "kept", "refused");
    await ch.holds(dead, 1);
    await ch.drain(q, dead);
  },
};
