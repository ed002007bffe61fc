export const exchanges = {
  async "declaring an exchange"(ch, { x, odd, missing, other }) {
    await ch.exchange(x, "direct", { durable: true });
    await ch.exchange(x, "direct", { durable: true });
    await ch.exchange(x, "fanout", { durable: true });
    await ch.exchange(x, "direct");
    await ch.exchange(x, "direct", { durable: true, autoDelete: true });
    await ch.exchange(x, "direct", { durable: true, internal: true });
    await ch.exchange(x, "direct", { durable: true, arguments: { "alternate-exchange": other } });
    await ch.exchange(x, "direct", { durable: true, arguments: { comment: "ignored" } });
    await ch.exchange(x, "topic", { passive: true });
    await ch.inspectExchange(missing);
    await ch.exchange(odd, "nonsense");
    await ch.exchange(odd, "direct", { arguments: { "alternate-exchange": 5 } });
    await ch.cast("ExchangeDeclare", { exchange: other, nowait: true });
    await ch.cast("ExchangeDeclare", { exchange: other, type: "topic", nowait: true });
  },

  async "the built-in exchanges"(ch, { q, x }) {
    const types = {
      direct: "direct",
      fanout: "fanout",
      topic: "topic",
      headers: "headers",
      match: "headers",
    };
    for (const [name, type] of Object.entries(types))
      await ch.exchange(`amq.${name}`, type, { durable: true });
    await ch.exchange("amq.direct", "direct");
    await ch.exchange("amq.mine", "direct");
    await ch.call("ExchangeDelete", { exchange: "amq.direct" });
    await ch.call("ExchangeDelete", { exchange: "amq.mine" });
    await ch.declare(q);
    await ch.bind(q, "amq.direct", q);
    await ch.publish("amq.direct", q, "built in");
    await ch.drain(q);

    await ch.exchange(x, "fanout");
    await ch.exchange("", "direct", { durable: true });
    await ch.inspectExchange("");
    await ch.call("ExchangeDelete", { exchange: "" });
    await ch.bind(q, "", "key");
    await ch.call("QueueUnbind", { queue: q, exchange: "", routingKey: q });
    await ch.call("ExchangeBind", { source: "", destination: x });
    await ch.call("ExchangeBind", { source: x, destination: "" });
  },

  async "deleting an exchange takes its bindings"(ch, { x, q, missing }) {
    await ch.call("ExchangeDelete", { exchange: missing });
    await ch.exchange(x, "fanout");
    await ch.declare(q);
    await ch.bind(q, x, "");
    await ch.call("ExchangeDelete", { exchange: x, ifUnused: true });
    await ch.call("ExchangeDelete", { exchange: x });
    await ch.publish(x, "", "to nowhere");
    await ch.exchange(x, "fanout");
    await ch.publish(x, "", "unbound", { mandatory: true });
    await ch.call("ExchangeDelete", { exchange: x, ifUnused: true });
  },

  async "binding and unbinding"(ch, { x, q, missing }) {
    await ch.exchange(x, "direct");
    await ch.declare(q);
    await ch.bind(missing, x, "k");
    await ch.bind(q, missing, "k");
    await ch.call("ExchangeBind", { source: x, destination: missing });
    await ch.call("ExchangeBind", { source: missing, destination: x });
    await ch.cast("QueueBind", { queue: q, exchange: missing, nowait: true });
    for (const [queue, exchange] of [
      [q, x],
      [missing, x],
      [q, missing],
    ]) {
      await ch.call("QueueUnbind", { queue, exchange, routingKey: "k" });
    }
    await ch.call("ExchangeUnbind", { source: x, destination: missing });

    await ch.bind(q, x, "k");
    await ch.bind(q, x, "k");
    await ch.bind(q, x, "k", { a: 1, b: 2 });
    await ch.publish(x, "k", "once");
    await ch.call("QueueUnbind", { queue: q, exchange: x, routingKey: "k" });
    await ch.publish(x, "k", "by the binding with arguments", { mandatory: true });
    await ch.call("QueueUnbind", { queue: q, exchange: x, routingKey: "k", arguments: { b: 2, a: 1 } });
    await ch.publish(x, "k", "unbound", { mandatory: true });
    await ch.drain(q);
  },

  async "a queue that is declared again has none of its old bindings or messages"(ch, { x, q }) {
    await ch.exchange(x, "fanout");
    await ch.declare(q);
    await ch.bind(q, x, "");
    await ch.publish(x, "", "old");
    await ch.call("QueueDelete", { queue: q });
    await ch.declare(q);
    await ch.publish(x, "", "unbound", { mandatory: true });
    await ch.put(q, "new");
    await ch.drain(q);
  },

  async "auto-delete exchanges"(ch, { x, upstream, q, other }) {
    await ch.declare(q);
    await ch.declare(other);
    await ch.exchange(x, "direct", { autoDelete: true });
    await ch.exchange(upstream, "direct", { autoDelete: true });
    await ch.call("QueueUnbind", { queue: q, exchange: x, routingKey: "never bound" });
    await ch.call("ExchangeBind", { source: upstream, destination: x });
    await ch.bind(q, x, "a");
    await ch.bind(other, x, "b");
    await ch.call("QueueUnbind", { queue: q, exchange: x, routingKey: "a" });
    await ch.inspectExchange(x);
    await ch.call("QueueDelete", { queue: other });
    await ch.inspectExchange(x);
    await ch.inspectExchange(upstream);
  },

  async "internal exchanges"(ch, { front, inner, q }) {
    await ch.exchange(front, "fanout");
    await ch.exchange(inner, "fanout", { internal: true });
    await ch.declare(q);
    await ch.call("ExchangeBind", { source: front, destination: inner });
    await ch.bind(q, inner, "");
    await ch.publish(inner, "k", "refused");
    await ch.publish(front, "k", "passed on");
    await ch.drain(q);
  },
};
