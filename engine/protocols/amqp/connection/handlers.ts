/** What each method does on an open channel. The channel's next method waits for one that returns a promise. */
import type { BindingRequest, DeclaredQueue } from "../topology/types";
import { AmqpError } from "../wire/errors";
import type { Fields, Method, MethodName } from "../wire/methods";
import type { ChannelState } from "./channel-state";
import { isReplyAddress, REPLY_QUEUE } from "./direct-replies";

type Handler<Name extends MethodName> = (channel: ChannelState, method: Fields<Name>) => Promise<void> | void;

const notImplemented = (text: string): AmqpError => new AmqpError("NOT_IMPLEMENTED", text);

function queueBinding(channel: ChannelState, method: Fields<"queue.unbind">): BindingRequest {
  const destination = channel.queueNamed(method.queue);
  const routingKey = method.queue === "" && method.routingKey === "" ? destination : method.routingKey;
  return {
    source: method.exchange,
    destinationType: "queue",
    destination,
    routingKey,
    arguments: method.arguments,
  };
}

function exchangeBinding(method: Fields<"exchange.bind">): BindingRequest {
  const { source, destination, routingKey } = method;
  return { source, destinationType: "exchange", destination, routingKey, arguments: method.arguments };
}

async function declareQueue(
  { link, publisher }: ChannelState,
  method: Fields<"queue.declare">,
): Promise<DeclaredQueue> {
  const { host, node } = link;
  const { queue: name, passive, durable, exclusive, autoDelete } = method;
  if (name === REPLY_QUEUE || isReplyAddress(name)) {
    const exists = name === REPLY_QUEUE || (await node.replies.send(host.vhost, name));
    if (!exists) throw new AmqpError("NOT_FOUND", `no queue '${name}' in vhost '${host.vhost}'`);
    return { name, messageCount: 0, consumerCount: 1 };
  }
  await publisher.whenSettled();
  if (passive) return host.checkQueue(name);
  return host.declareQueue({ name, durable, exclusive, autoDelete, arguments: method.arguments });
}

function recover(channel: ChannelState, { requeue }: Fields<"basic.recover">): void {
  if (!requeue) throw notImplemented("requeue=false");
  channel.consumers.deliveries.settle(0, true, "requeue");
}

const HANDLERS: { readonly [Name in MethodName]?: Handler<Name> } = {
  "access.request": (channel) => channel.reply("access.request-ok", { ticket: 1 }),
  "channel.flow"(channel, { active }) {
    if (!active) throw notImplemented("active=false");
    channel.reply("channel.flow-ok", { active });
  },

  async "exchange.declare"(channel, method) {
    const { host } = channel.link;
    const { exchange: name, type, durable, autoDelete, internal } = method;
    if (method.passive) await host.checkExchange(name);
    else
      await host.declareExchange({ name, type, durable, autoDelete, internal, arguments: method.arguments });
    channel.reply("exchange.declare-ok", {}, method);
  },
  async "exchange.delete"(channel, method) {
    await channel.link.host.deleteExchange(method.exchange, { ifUnused: method.ifUnused });
    channel.reply("exchange.delete-ok", {}, method);
  },
  async "exchange.bind"(channel, method) {
    await channel.link.host.bind(exchangeBinding(method));
    channel.reply("exchange.bind-ok", {}, method);
  },
  async "exchange.unbind"(channel, method) {
    await channel.link.host.unbind(exchangeBinding(method));
    channel.reply("exchange.unbind-ok", {}, method);
  },

  async "queue.declare"(channel, method) {
    const { name, messageCount, consumerCount } = await declareQueue(channel, method);
    channel.lastQueue = name;
    channel.reply("queue.declare-ok", { queue: name, messageCount, consumerCount }, method);
  },
  async "queue.bind"(channel, method) {
    await channel.link.host.bind(queueBinding(channel, method));
    channel.reply("queue.bind-ok", {}, method);
  },
  async "queue.unbind"(channel, method) {
    await channel.link.host.unbind(queueBinding(channel, method));
    channel.reply("queue.unbind-ok", {});
  },
  async "queue.purge"(channel, method) {
    await channel.publisher.whenSettled();
    const messageCount = await channel.link.host.purgeQueue(channel.queueNamed(method.queue));
    channel.reply("queue.purge-ok", { messageCount }, method);
  },
  async "queue.delete"(channel, method) {
    const { ifUnused, ifEmpty } = method;
    await channel.publisher.whenSettled();
    const messageCount = await channel.link.host.deleteQueue(channel.queueNamed(method.queue), {
      ifUnused,
      ifEmpty,
    });
    channel.reply("queue.delete-ok", { messageCount }, method);
  },

  "basic.qos"(channel, { prefetchSize, prefetchCount, global }) {
    if (prefetchSize !== 0) throw notImplemented(`prefetch_size!=0 (${prefetchSize})`);
    if (!global) channel.consumers.prefetch = prefetchCount;
    // As in RabbitMQ, a limit for each consumer lifts the channel's.
    channel.consumers.setSharedPrefetch(global ? prefetchCount : 0);
    channel.reply("basic.qos-ok", {});
  },
  "basic.consume": (channel, method) =>
    channel.consumers.consume({ ...method, queue: channel.queueNamed(method.queue) }, (consumerTag) =>
      channel.reply("basic.consume-ok", { consumerTag }, method),
    ),
  async "basic.cancel"(channel, method) {
    await channel.consumers.cancel(method.consumerTag);
    channel.reply("basic.cancel-ok", { consumerTag: method.consumerTag }, method);
  },
  /** Some clients answer a cancel that the broker sent. */
  "basic.cancel-ok": (channel, { consumerTag }) => channel.consumers.cancel(consumerTag),
  async "basic.get"(channel, { queue, noAck }) {
    await channel.publisher.whenSettled();
    const hasSent = await channel.consumers.get(channel.queueNamed(queue), noAck);
    if (!hasSent) channel.reply("basic.get-empty", { clusterId: "" });
  },
  "basic.ack": (channel, { deliveryTag, multiple }) => channel.settle(deliveryTag, multiple, "ack"),
  "basic.nack": (channel, { deliveryTag, multiple, requeue }) =>
    channel.settle(deliveryTag, multiple, requeue ? "requeue" : "reject"),
  "basic.reject": (channel, { deliveryTag, requeue }) =>
    channel.settle(deliveryTag, false, requeue ? "requeue" : "reject"),
  "basic.recover-async": recover,
  "basic.recover"(channel, method) {
    recover(channel, method);
    channel.reply("basic.recover-ok", {});
  },

  "confirm.select"(channel, method) {
    channel.publisher.selectConfirms();
    channel.reply("confirm.select-ok", {}, method);
  },
  "tx.select"(channel) {
    channel.selectTransactions();
    channel.reply("tx.select-ok", {});
  },
  async "tx.commit"(channel) {
    await channel.commit();
    channel.reply("tx.commit-ok", {});
  },
  "tx.rollback"(channel) {
    channel.rollBack();
    channel.reply("tx.rollback-ok", {});
  },
};

export function handle(channel: ChannelState, method: Method): Promise<void> | void {
  const handler = HANDLERS[method.name] as Handler<MethodName> | undefined;
  if (!handler) throw new AmqpError("COMMAND_INVALID", "unimplemented method");
  return handler(channel, method as never);
}
