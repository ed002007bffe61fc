/** Both brokers have imported `definitions.json`. */
const SHOP = { virtualHost: "shop" };

export const virtualHosts = {
  async "virtual hosts share nothing"(ch, { q, x }, { channel }) {
    const shop = channel(SHOP);
    await ch.declare(q);
    await ch.exchange(x, "fanout");
    await ch.bind(q, "amq.direct", q);
    await shop.inspect(q);
    await shop.inspectExchange(x);
    await shop.publish("", q, "unknown here", { mandatory: true });
    await shop.declare(q, { "x-max-length": 5 });
    await shop.publish("amq.direct", q, "unbound here", { mandatory: true });
    await shop.put(q, "of the shop");
    await ch.put(q, "of the default host");
    await ch.call("QueueDelete", { queue: q });
    await shop.drain(q);
  },

  async "imported definitions route, and match what an application declares"(_, __, { channel }) {
    const ch = channel(SHOP);
    await ch.declare("orders", { "x-max-length": 1, "x-dead-letter-exchange": "unrouted" });
    await ch.declare("eu", { "x-queue-type": "quorum" });
    await ch.declare("rest");
    await ch.exchange("events", "topic", { durable: true, arguments: { "alternate-exchange": "unrouted" } });
    await ch.publish("by-region", "", "internal");
    await ch.publish("events", "refund", "by the alternate");
    await ch.publish("events", "order.new", "pushed out", { headers: { region: "eu", tier: 1 } });
    await ch.publish("events", "order.new", "kept", { headers: { region: "us", tier: 1 } });
    await ch.holds("rest", 2);
    await ch.drain("orders", "eu", "rest");
  },
};
