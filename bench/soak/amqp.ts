/**
 * A publisher with confirms feeds two queues. One has a single active consumer, so its order shows.
 * On the other, consumers compete and reject some messages, which must come out of its dead letters.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { type ChannelModel, type ConfirmChannel, connect } from "amqplib";
import type { ClusterNode } from "../../e2e/support/cluster";
import { messageOf } from "../../engine/common/errors";
import type { Stream } from "./ledger";
import { paced, payloadOf, type Run } from "./run";

const ROUND_MS = 500;
const PER_SECOND = 40;
const PREFETCH = 100;
const REJECTED_ONE_IN = 5;
const QUEUE_CHURN_MS = 3_000;

/** The connection lasts as long as `use`, and the channel's end is the connection's. */
async function withChannel<Value>(
  run: Run,
  { amqpPort }: ClusterNode,
  use: (channel: ConfirmChannel) => Promise<Value>,
): Promise<Value> {
  const note = (error: unknown): void => run.log(`AMQP: ${messageOf(error)}`);
  const connection: ChannelModel = await connect(`amqp://127.0.0.1:${amqpPort}`, { noDelay: true });
  connection.on("error", note);
  try {
    return await use((await connection.createConfirmChannel()).on("error", note));
  } finally {
    connection.close().catch(() => {});
  }
}

/** Resolves with the number of the message, once that is confirmed. */
function publish(channel: ConfirmChannel, exchange: string, key: string, stream: Stream): Promise<number> {
  const number = stream.send();
  return new Promise<void>((resolve, reject) => {
    const body = Buffer.from(payloadOf(stream, number));
    channel.publish(exchange, key, body, { persistent: true }, (error) =>
      error ? reject(error) : resolve(),
    );
  }).then(
    () => {
      stream.answer(number, "acked");
      return number;
    },
    (error) => {
      stream.answer(number, "unknown");
      throw error;
    },
  );
}

/** For good, through one node after another. */
async function consume(run: Run, queue: string, reader: string): Promise<never> {
  let deliveries = 0;
  for (;;) {
    await run.patiently(`AMQP consumer of ${queue}`, (node) =>
      withChannel(run, node, async (channel) => {
        const closed = new Promise((resolve) => channel.once("close", resolve));
        await channel.prefetch(PREFETCH);
        await channel.consume(queue, (message) => {
          if (!message) return run.ledger.fail(`AMQP: the consumer of ${queue} was cancelled`);
          if (queue === "jobs" && ++deliveries % REJECTED_ONE_IN === 0) return channel.reject(message, false);
          run.ledger.read(reader, message.content.toString("latin1", 0, 80));
          channel.ack(message);
        });
        await closed;
      }),
    );
  }
}

/** Declares a queue, passes a message through it, and deletes it, each through another node. */
async function churnQueue(run: Run, queue: string, stream: Stream): Promise<void> {
  const step = <Value>(use: (channel: ConfirmChannel) => Promise<Value>): Promise<Value> =>
    run.patiently(`queue ${queue}`, (node) => withChannel(run, node, use));
  const number = await step(async (channel) => {
    await channel.assertQueue(queue);
    return publish(channel, "", queue, stream);
  });
  await step(async (channel) => {
    // Left unacknowledged, so that a step that is cut short finds them again.
    for (let message = await channel.get(queue); message; message = await channel.get(queue)) {
      run.ledger.read("getter", message.content.toString("latin1", 0, 80));
      if (`${message.content}` === payloadOf(stream, number)) return;
    }
    throw new Error("The confirmed message is not there");
  });
  await step((channel) => channel.deleteQueue(queue));
  run.count("queues churned");
}

export async function startAmqp(run: Run): Promise<void> {
  await run.patiently("AMQP declarations", (node) =>
    withChannel(run, node, async (channel) => {
      await channel.assertExchange("soak", "fanout");
      await channel.assertQueue("rejected");
      await channel.assertQueue("jobs", { deadLetterExchange: "", deadLetterRoutingKey: "rejected" });
      await channel.assertQueue("in-order", { arguments: { "x-single-active-consumer": true } });
      for (const queue of ["jobs", "in-order"]) await channel.bindQueue(queue, "soak", "");
    }),
  );
  const stream = run.ledger.stream("amqp/fanout", { single: "ordered", workers: "unordered" });
  const consumers = [
    ["in-order", "single"],
    ["jobs", "workers"],
    ["jobs", "workers"],
    ["rejected", "workers"],
  ] as const;
  for (const [queue, reader] of consumers) run.background(`AMQP ${queue}`, consume(run, queue, reader));

  const due = paced(PER_SECOND);
  // A step is one connection's life.
  run.repeat("AMQP publisher", ROUND_MS, () =>
    run.patiently("AMQP publisher", (node) =>
      withChannel(run, node, async (channel) => {
        while (run.isWriting) {
          const round = Array.from(due(), () => publish(channel, "soak", "", stream));
          const results = await Promise.allSettled([...round, sleep(ROUND_MS)]);
          const failure = results.find((result) => result.status === "rejected");
          if (failure) return run.log(`AMQP publisher on node ${node.id}: ${messageOf(failure.reason)}`);
        }
      }),
    ),
  );

  const passing = run.ledger.stream("churn/queues", { getter: "unordered" });
  let queues = 0;
  run.repeat("queue churn", QUEUE_CHURN_MS, () => churnQueue(run, `passing-queue-${queues++}`, passing));
}
