/** An AMQP listener in this process, and amqplib on it. */
import { once } from "node:events";
import amqp from "amqplib";
import { expect, onTestFinished } from "vitest";
import { silentLogger } from "../../../common/logger";
import { openTestBroker, type TestBrokerOptions } from "../../../testing/broker";
import type { Broker } from "../../../types";
import { type AmqpListenerOptions, startAmqpListener } from "../listener";

/** Closed when the test ends, before its broker. */
export async function listenOn(broker: Broker, overrides: Partial<AmqpListenerOptions> = {}) {
  const listener = await startAmqpListener({
    broker,
    host: "127.0.0.1",
    port: 0,
    logger: silentLogger,
    version: "0.0.0",
    takesAnyLogin: false,
    ...overrides,
  });
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= listener.close());
  onTestFinished(close);

  async function connect(options: amqp.Options.Connect = {}) {
    const address = { hostname: "127.0.0.1", port: listener.port, ...options };
    const connection = await amqp.connect(address, { noDelay: true });
    connection.on("error", () => {});
    return connection;
  }

  /** A confirm channel, on a connection of its own unless one is given. */
  async function channel(connection?: amqp.ChannelModel) {
    const opened = await (connection ?? (await connect())).createConfirmChannel();
    opened.on("error", () => {});
    return opened;
  }

  return { broker, port: listener.port, model: listener.model, listener, close, connect, channel };
}

export async function startNode(
  options: TestBrokerOptions = {},
  overrides: Partial<AmqpListenerOptions> = {},
) {
  const broker = await openTestBroker(options);
  return {
    ...(await listenOn(broker, { ...(options.logger && { logger: options.logger }), ...overrides })),
    broker,
  };
}

/** Publishes each text, and waits for the confirms. */
export async function fill(channel: amqp.ConfirmChannel, queue: string, ...bodies: string[]) {
  for (const body of bodies) channel.sendToQueue(queue, Buffer.from(body));
  await channel.waitForConfirms();
}

export async function subscribe(channel: amqp.Channel, queue: string, options: amqp.Options.Consume = {}) {
  const messages: amqp.ConsumeMessage[] = [];
  const inbox = {
    messages,
    wasCancelled: false,
    consumerTag: "",
    bodies: () => messages.map(({ content }) => content.toString()),
    async until(count: number) {
      await expect.poll(() => messages.length, { interval: 5 }).toBeGreaterThanOrEqual(count);
      return messages;
    },
  };
  const onMessage = (message: amqp.ConsumeMessage | null) => {
    if (message) messages.push(message);
    else inbox.wasCancelled = true;
  };
  inbox.consumerTag = (await channel.consume(queue, onMessage, options)).consumerTag;
  return inbox;
}

/** Takes every ready message. */
export async function drain(channel: amqp.Channel, queue: string) {
  const bodies: string[] = [];
  for (;;) {
    const message = await channel.get(queue, { noAck: true });
    if (!message) return bodies;
    bodies.push(message.content.toString());
  }
}

export const readyIn = async (channel: amqp.Channel, queue: string) =>
  (await channel.checkQueue(queue)).messageCount;

/** Call it before what fails. */
export const errorOf = async (emitter: amqp.Channel | amqp.ChannelModel) => (await once(emitter, "error"))[0];
