/** Clients that do not wait for one step's answer before they take the next. */
import { methodFrame } from "../wire";

const QUIET = { nowait: true };

export const pipelining = {
  async "a publish follows the declare and the binding before it"(_, { x, q }, { channel }) {
    const ch = channel({ confirms: false });
    await ch.write(
      "all in one write",
      methodFrame(ch.id, "ExchangeDeclare", { exchange: x, ...QUIET }),
      methodFrame(ch.id, "QueueDeclare", { queue: q, durable: true, ...QUIET }),
      ...ch.framesOf({ exchange: x }, "before the binding"),
      methodFrame(ch.id, "QueueBind", { queue: q, exchange: x, ...QUIET }),
      ...ch.framesOf({ exchange: x }, "after it"),
      methodFrame(ch.id, "ExchangeDelete", { exchange: x, ...QUIET }),
    );
    await ch.drain(q);
  },

  async "a purge and a delete cover the publishes before them"(_, { q }, { channel }) {
    const ch = channel({ confirms: false });
    const wire = await ch.open();
    await ch.declare(q);
    wire.write(...ch.framesOf({ routingKey: q }, "purged"));
    await ch.call("QueuePurge", { queue: q });
    wire.write(...ch.framesOf({ routingKey: q }, "deleted"));
    await ch.call("QueueDelete", { queue: q });
  },

  async "an ack just before a close counts"(ch, { q }, { channel }) {
    const hasty = channel();
    await ch.declare(q);
    await ch.put(q, "acked", "left");
    await hasty.consume(q, "c");
    await hasty.take(2);
    (await hasty.open()).send(hasty.id, "BasicAck", { deliveryTag: 1 });
    await hasty.connection.close();
    await ch.holds(q, 1);
    await ch.drain(q);
  },

  async "an old tag leaves a new queue of the same name alone"(ch, { q }) {
    await ch.declare(q);
    await ch.put(q, "old", "older");
    await ch.get(q);
    await ch.get(q);
    await ch.call("QueueDelete", { queue: q });
    await ch.declare(q);
    await ch.put(q, "new", "newer");
    await ch.ack(1);
    await ch.requeue(2);
    await ch.drain(q);
  },

  async "two connections declare one queue at once"(ch, { q, x }, { channel, note }) {
    const rivals = [channel(), channel(), channel()];
    const race = async (name, argsOf) => {
      const answers = await Promise.all(rivals.map((rival, index) => rival.ask(name, argsOf(index))));
      note(name, answers.map(({ name, args }) => args.replyCode ?? name).sort());
    };
    await race("QueueDeclare", () => ({ queue: q, durable: true }));
    await race("ExchangeDeclare", () => ({ exchange: x }));
    await race("QueueBind", () => ({ queue: q, exchange: x }));
    await race("BasicConsume", () => ({ queue: q, exclusive: true }));
    await ch.inspect(q);
    // Last, since the losers' channels close, and the consumer may be on one of them.
    await race("QueueDeclare", () => ({ queue: `${q}2`, exclusive: true }));
  },

  async "a routing key need not be text"(ch, { x, q }, { note }) {
    const keyed = (frame, byte) => frame.fill(byte, frame.indexOf("????"), frame.indexOf("????") + 4);
    await ch.exchange(x, "fanout");
    await ch.declare(q);
    await ch.bind(q, x, "");
    const [method, ...content] = ch.framesOf({ exchange: x, routingKey: "????" }, "odd key");
    note("published", await ch.publishFrames([keyed(method, 0xff), ...content]));
    await ch.drain(q);
  },
};
