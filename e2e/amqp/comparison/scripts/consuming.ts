import { propertiesOf } from "../show";

const REPLY_TO = "amq.rabbitmq.reply-to";

export const consuming = {
  async "consumers and their tags"(ch, { q, missing }) {
    await ch.consume(missing, "c");
    await ch.declare(q);
    await ch.put(q, "waiting");
    const { args } = await ch.consume(q, "");
    await ch.take();
    await ch.inspect(q);
    await ch.cancel(args.consumerTag);
    await ch.cancel("unknown");
    await ch.inspect(q);
    await ch.ack(1);
    await ch.cast("BasicConsume", {
      queue: q,
      consumerTag: "quiet",
      noAck: true,
      noLocal: true,
      nowait: true,
    });
    await ch.put(q, "needs no ack");
    await ch.take();
    await ch.cast("BasicCancel", { consumerTag: "quiet", nowait: true });
    await ch.consume(q, "twice");
    await ch.consume(q, "twice");
    await ch.drain(q);
  },

  async "exclusive consumers"(ch, { q }, { channel }) {
    const other = channel();
    await ch.declare(q);
    await ch.consume(q, "shared");
    await other.consume(q, "alone", { exclusive: true });
    await ch.cancel("shared");
    await other.consume(q, "alone", { exclusive: true });
    await ch.consume(q, "shared");
    await other.cancel("alone");
    await ch.consume(q, "shared");
  },

  async "delivery tags"(ch, { q, other }) {
    await ch.declare(q);
    await ch.declare(other);
    await ch.ack(0, true);
    await ch.ack(7);
    await ch.cast("BasicNack", { deliveryTag: 2 ** 40 });
    await ch.reject(0);
    await ch.put(q, "a", "b", "c");
    await ch.put(other, "d", "e");
    for (const queue of [q, other, q, other, q]) await ch.get(queue);
    await ch.sibling().ack(1);
    await ch.ack(2);
    await ch.ack(3, true);
    await ch.ack(5);
    await ch.ack(5);
    await ch.holds(other, 1);
    await ch.get(other);
    await ch.ack(9, true);
    await ch.holds(other, 1);
    await ch.get(other);
    await ch.ack(0, true);
    await ch.put(q, "f");
    await ch.call("BasicGet", { queue: q, noAck: true });
    await ch.ack(2);
    await ch.drain(q, other);
  },

  async "a requeued message takes its old place"(ch, { q }) {
    await ch.declare(q);
    await ch.put(q, ..."abcdefg");
    for (let got = 0; got < 6; got++) await ch.get(q);
    await ch.requeue(5);
    await ch.ack(2);
    await ch.reject(4);
    await ch.cast("BasicNack", { deliveryTag: 3, multiple: true });
    await ch.holds(q, 4);
    await ch.close();
    await ch.holds(q, 5);
    await ch.drain(q);
  },

  async "a lost connection requeues, and a cancel does not"(ch, { q }, { channel }) {
    const consumer = channel();
    await ch.declare(q);
    await ch.put(q, "a", "b", "c");
    await consumer.consume(q, "c");
    await consumer.take(3);
    await consumer.cancel("c");
    await ch.inspect(q);
    await consumer.ack(2);
    await consumer.inspect(q);
    consumer.connection.drop();
    await ch.holds(q, 2);
    await ch.drain(q);
  },

  async recovering(ch, { q }) {
    await ch.declare(q);
    await ch.put(q, "a", "b");
    await ch.consume(q, "c");
    await ch.take(2);
    await ch.call("BasicRecover", { requeue: true });
    await ch.take(2);
    await ch.ack(3);
    await ch.cast("BasicRecoverAsync", { requeue: true });
    await ch.take();
    await ch.call("BasicRecover", { requeue: false });
    await ch.holds(q, 1);
  },

  async "prefetch is for each consumer, and not for a get"(ch, { q, other }) {
    await ch.call("BasicQos", { prefetchSize: 1000 });
    await ch.declare(q);
    await ch.declare(other);
    await ch.put(q, ..."abcdefgh");
    await ch.put(other, ..."xyz");
    await ch.prefetch(2);
    await ch.consume(q, "first");
    await ch.take(2);
    await ch.consume(other, "second");
    await ch.take(2);
    await ch.get(q);
    await ch.ack(5);
    await ch.holds(q, 5);
    await ch.ack(2);
    await ch.take();
    await ch.prefetch(0);
    await ch.holds(q, 4);
    await ch.consume(q, "unlimited");
    await ch.take(4);
    await ch.prefetch(1);
    await ch.put(other, "w");
    await ch.consume(other, "with no acks", { noAck: true });
    await ch.take(2);
  },

  /** The tag of a get shows that no other delivery came before it. */
  async "a global prefetch is for the channel"(ch, { q, other, markers }) {
    for (const queue of [q, other, markers]) await ch.declare(queue);
    await ch.put(q, "a", "b");
    await ch.put(other, "x", "y", "z");
    await ch.put(markers, "marker", "marker");
    await ch.prefetch(3, true);
    await ch.consume(q, "first");
    await ch.take(2);
    await ch.consume(other, "second");
    await ch.take();
    await ch.call("BasicGet", { queue: markers, noAck: true });
    await ch.ack(1);
    await ch.take();
    await ch.call("BasicGet", { queue: markers, noAck: true });
    await ch.prefetch(4, true);
    await ch.take();
  },

  async "what a global prefetch holds back is there for other consumers"(ch, { q }, { channel }) {
    const workers = [channel(), channel(), channel()];
    await ch.declare(q);
    await ch.put(q, ..."abcdef");
    for (const worker of workers) {
      await worker.prefetch(1, true);
      await worker.consume(q, "c");
      await worker.take();
    }
    await ch.holds(q, 3);
    for (const worker of workers) {
      await worker.prefetch(2, true);
      await worker.take();
    }
  },

  async "consumers take turns, the higher priority first"(ch, { q }) {
    await ch.declare(q);
    await ch.consume(q, "bad", { arguments: { "x-priority": "high" } });
    await ch.consume(q, "one");
    await ch.consume(q, "two");
    await ch.prefetch(2);
    await ch.consume(q, "high", { arguments: { "x-priority": 5 } });
    for (const body of "abcdef") {
      await ch.put(q, body);
      await ch.take();
    }
  },

  async "a single active consumer"(ch, { q }, { channel }) {
    const [first, second, third] = [channel(), channel(), channel()];
    await ch.declare(q, { "x-single-active-consumer": true });
    await ch.consume(q, "alone", { exclusive: true });
    await first.prefetch(2);
    for (const each of [first, second, third]) await each.consume(q, "c");
    await ch.put(q, "a", "b", "c");
    await first.take(2);
    await ch.holds(q, 1);
    await first.ack(1);
    await first.take();
    await first.close();
    await second.take(2);
    await second.cancel("c");
    await ch.put(q, "d");
    await third.take();
  },

  async "only a client that asked hears of a cancel"(ch, { q }, { channel }) {
    const [told, untold] = [channel(), channel({ capabilities: {} })];
    await ch.declare(q);
    await told.consume(q, "c");
    await untold.consume(q, "c");
    await ch.call("QueueDelete", { queue: q });
    await told.take();
    await told.declare(q);
    await told.consume(q, "c");
    await untold.inspect(q);
  },

  async "direct reply-to"(ch, { requests }, { channel }) {
    const server = channel();
    await server.declare(requests);
    await ch.publish("", requests, "with no consumer", { replyTo: REPLY_TO });
    await ch.consume(REPLY_TO, "with acks");
    await ch.consume(REPLY_TO, "first", { noAck: true });
    await ch.consume(REPLY_TO, "second", { noAck: true });
    await ch.inspect(REPLY_TO);
    await ch.get(REPLY_TO);

    await ch.consume(REPLY_TO, "replies", { noAck: true });
    await ch.publish("", requests, "ping", { replyTo: REPLY_TO, correlationId: "1" });
    const { replyTo } = propertiesOf(await server.get(requests));
    await server.inspect(replyTo);
    await server.publish("", replyTo, "pong", { correlationId: "1", mandatory: true });
    await ch.take();
    await ch.cancel("replies");
    await server.publish("", replyTo, "too late");
    await server.inspect(replyTo);
  },
};
