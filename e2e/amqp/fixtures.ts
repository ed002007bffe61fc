import { connect } from "amqplib";
import { afterAll, onTestFinished } from "vitest";
import { type NodeOptions, startNode } from "../support/node";

export const PERSISTENT = { persistent: true };
export const range = (count) => [...Array(count).keys()];
export const urlOf = ({ amqpPort }) => `amqp://guest:guest@127.0.0.1:${amqpPort}`;

export async function nodeForFile(options?: NodeOptions) {
  const node = await startNode(options);
  afterAll(() => node.stop());
  return node;
}

/** A confirm channel on a connection of its own, which ends with the test. An error shows as a failed call. */
export async function channelTo(node) {
  const connection = (await connect(urlOf(node), { noDelay: true })).on("error", () => {});
  onTestFinished(() => connection.close().catch(() => {}));
  return (await connection.createConfirmChannel()).on("error", () => {});
}

export async function put(channel, queue, bodies, options = {}) {
  for (const body of bodies) {
    channel.sendToQueue(queue, Buffer.isBuffer(body) ? body : Buffer.from(`${body}`), {
      ...PERSISTENT,
      ...options,
    });
  }
  await channel.waitForConfirms();
}

/** Consumes until `count` messages have come, and leaves them unacknowledged. */
export async function take(channel, queue, count) {
  const messages = [];
  let consuming: Promise<{ consumerTag: string }>;
  await new Promise((resolve, reject) => {
    consuming = channel.consume(queue, (message) => messages.push(message) === count && resolve(messages));
    consuming.catch(reject);
  });
  await channel.cancel((await consuming).consumerTag);
  return messages;
}

export const bodiesOf = (messages) => messages.map(({ content }) => `${content}`);
export const readyIn = async (channel, queue) => (await channel.checkQueue(queue)).messageCount;
export const deadLettersTo = (queue) => ({ deadLetterExchange: "", deadLetterRoutingKey: queue });
