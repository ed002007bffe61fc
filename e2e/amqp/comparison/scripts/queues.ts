const typed = (type, value) => ({ "!": type, value });

const BAD_ARGUMENTS = [
  { "x-message-ttl": -1 },
  { "x-message-ttl": "1000" },
  { "x-message-ttl": typed("double", 1.5) },
  { "x-expires": 0 },
  { "x-max-length": -1 },
  { "x-max-length-bytes": "many" },
  { "x-overflow": "explode" },
  { "x-max-priority": 256 },
  { "x-max-priority": -1 },
  { "x-dead-letter-exchange": 1 },
  { "x-dead-letter-routing-key": "with no exchange" },
  { "x-single-active-consumer": "yes" },
  { "x-queue-type": "nonsense" },
  { "x-queue-mode": "nonsense" },
  { "x-queue-type": "quorum", "x-delivery-limit": "few" },
];

const ARGUMENTS = {
  "x-message-ttl": [60_000, 70_000],
  "x-expires": [600_000, 700_000],
  "x-max-length": [5, 6],
  "x-max-length-bytes": [500, 600],
  "x-overflow": ["reject-publish", "drop-head"],
  "x-max-priority": [5, 6],
  "x-dead-letter-exchange": ["one", "two"],
  "x-single-active-consumer": [true, false],
  "x-queue-type": ["classic", "quorum"],
};

export const queues = {
  async "declaring a queue"(ch, { q, missing, quiet }) {
    await ch.declare(q);
    await ch.put(q, "one", "two");
    await ch.declare(q);
    await ch.declare(q, undefined, { durable: false });
    await ch.declare(q, undefined, { autoDelete: true });
    await ch.declare(q, undefined, { exclusive: true });
    await ch.declare(q, { comment: "ignored" });
    await ch.declare(q, { "x-queue-type": "classic" });
    await ch.declare(q, { "x-max-length": 1 });
    await ch.declare(q, { "x-max-length": 1 }, { passive: true, durable: false });
    await ch.inspect(missing);
    await ch.declare("amq.mine");
    await ch.inspect("amq.mine");
    await ch.cast("QueueDeclare", { queue: quiet, nowait: true });
    await ch.cast("QueueDeclare", { queue: quiet, durable: true, nowait: true });
    await ch.cast("QueueDeclare", { queue: missing, passive: true, nowait: true });
  },

  async "names of any kind"(ch, { q }) {
    for (const name of [`${q} with/odd+#chars`, `${q}.日本語`, q.padEnd(255, "n")]) {
      await ch.declare(name);
      await ch.put(name, "found");
      await ch.drain(name);
    }
    await ch.declare(`${q}\nbroken`);
    await ch.inspect(`${q}broken`);
    await ch.inspect(q.padEnd(255, "m"));
  },

  async "arguments must stay the same"(ch, { q }) {
    for (const [name, [value, other]] of Object.entries(ARGUMENTS)) {
      await ch.declare(q + name, { [name]: value });
      await ch.declare(q + name, { [name]: other });
      await ch.declare(q + name);
    }
  },

  async "integers of any width are the same argument"(ch, { q }) {
    for (const type of ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]) {
      await ch.declare(q, { "x-max-length": typed(type, 100) });
    }
  },

  async "bad arguments"(ch, { q }) {
    for (const [index, args] of BAD_ARGUMENTS.entries()) await ch.declare(q + index, args);
    await ch.declare(`${q}lazy`, { "x-queue-mode": "lazy", "x-queue-version": 2 });
  },

  async "a quorum queue must be durable and shared"(ch, { q }) {
    const quorum = { "x-queue-type": "quorum" };
    await ch.declare(`${q}1`, quorum, { durable: false });
    await ch.declare(`${q}2`, quorum, { exclusive: true });
    await ch.declare(`${q}3`, quorum, { autoDelete: true });
    await ch.declare(`${q}4`, quorum);
  },

  async "an empty name is generated, and then means the last queue"(ch, { x, q }, { note }) {
    await ch.get("");
    await ch.call("QueuePurge");
    await ch.bind("", "amq.direct", "");
    await ch.exchange(x, "direct");
    const first = await ch.declare("", undefined, { durable: false });
    const { args } = await ch.declare("", undefined, { durable: false, exclusive: true });
    note("the names differ", first.args.queue !== args.queue);
    await ch.bind("", x, "");
    await ch.publish(x, args.queue, "by its name as the key", { mandatory: true });
    await ch.drain("");
    await ch.inspect(args.queue);
    await ch.declare(q);
    await ch.put(q, "one");
    await ch.call("QueueDelete");
    await ch.inspect(q);
  },

  async "purging and deleting"(ch, { q, missing }) {
    await ch.call("QueuePurge", { queue: missing });
    await ch.call("QueueDelete", { queue: missing });
    await ch.declare(q);
    await ch.put(q, "held", "two", "three");
    await ch.get(q);
    await ch.call("QueuePurge", { queue: q });
    await ch.requeue(1);
    await ch.holds(q, 1);
    await ch.call("QueueDelete", { queue: q, ifEmpty: true });

    const consumer = ch.sibling();
    await consumer.prefetch(1);
    await consumer.consume(q, "c");
    await consumer.take();
    await ch.put(q, "four", "five");
    await ch.call("QueueDelete", { queue: q, ifUnused: true });
    await ch.call("QueueDelete", { queue: q });
    await consumer.take();
    await consumer.ack(1);
    await ch.publish("", q, "gone", { mandatory: true });
  },

  async "an exclusive queue is its connection's alone"(ch, { q, x }, { channel }) {
    const stranger = channel();
    await ch.exchange(x, "fanout", { autoDelete: true });
    await ch.declare(q, undefined, { exclusive: true });
    await ch.bind(q, x, "");
    await ch.declare(q, undefined, { exclusive: true, durable: false });
    await ch.declare(q);
    await stranger.declare(q, { "x-max-length": 1 });
    await stranger.declare(q, undefined, { exclusive: true });
    await stranger.inspect(q);
    await stranger.bind(q, x, "k");
    await stranger.call("QueueUnbind", { queue: q, exchange: x });
    await stranger.get(q);
    await stranger.consume(q, "c");
    await stranger.call("QueuePurge", { queue: q });
    await stranger.call("QueueDelete", { queue: q });
    await stranger.put(q, "anyone may publish");
    await ch.close();
    await ch.sibling().drain(q);
    await ch.connection.close();
    await stranger.inspect(q);
    await stranger.inspectExchange(x);
  },

  async "an exclusive queue goes with a lost connection"(ch, { q }, { channel }) {
    const owner = channel();
    await owner.declare(q, undefined, { exclusive: true, durable: false });
    owner.connection.drop();
    await ch.until(
      "it is gone",
      async () => (await ch.ask("QueueDeclare", { queue: q, passive: true })).args.replyCode === 404,
    );
    await ch.declare(q, undefined, { exclusive: true, durable: false });
  },

  async "an auto-delete queue goes with its last consumer"(ch, { q, closed }) {
    await ch.declare(q, undefined, { autoDelete: true });
    await ch.put(q, "a get is no consumer");
    await ch.drain(q);
    await ch.close();
    await ch.consume(q, "first");
    await ch.consume(q, "second");
    await ch.cancel("first");
    await ch.inspect(q);
    await ch.cancel("second");
    await ch.inspect(q);

    await ch.declare(closed, undefined, { autoDelete: true, durable: false });
    await ch.consume(closed, "c");
    await ch.close();
    await ch.inspect(closed);
  },
};
