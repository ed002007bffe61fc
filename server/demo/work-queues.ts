/**
 * The shop's AMQP side: orders go through a topic exchange to a queue of emails and one of invoices. Some emails
 * are rejected or keep failing, and become dead letters. The invoicer stalls now and then, so its queue fills.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { AmqpClient } from "./amqp-client";
import { callApi, type Endpoints } from "./topic-driver";

const TICK_MS = 250;
const RECONNECT_TICKS = 20;
const CYCLE_TICKS = 360;
const STALLED_TICKS = 120;
const PREFETCH = 10;
const EVENTS = "shop.events";
const DEAD = "shop.dead-letters";
/** So that none grows without end if a user stops its worker. */
const BOUNDED = { "x-max-length": 10_000 };

const bound = (source: string, destination: string, routingKey: string): object => ({
  source,
  destination,
  destination_type: "queue",
  routing_key: routingKey,
});

const DEFINITIONS = {
  exchanges: [
    { name: EVENTS, type: "topic" },
    { name: DEAD, type: "fanout" },
  ],
  queues: [
    {
      name: "emails",
      arguments: {
        "x-queue-type": "quorum",
        "x-delivery-limit": 2,
        "x-dead-letter-exchange": DEAD,
        ...BOUNDED,
      },
    },
    { name: "invoices", arguments: { "x-dead-letter-exchange": DEAD, ...BOUNDED } },
    { name: "dead-letters", arguments: BOUNDED },
  ],
  bindings: [
    bound(EVENTS, "emails", "order.*"),
    bound(EVENTS, "invoices", "order.paid"),
    bound(DEAD, "dead-letters", ""),
  ],
};

interface Actor {
  readonly name: string;
  readonly queue?: string;
  act(client: AmqpClient, tick: number): void;
}

const shop: Actor = {
  name: "shop",
  act(client, tick) {
    ["placed", "paid", "shipped"].forEach((event, at) => {
      const order = 70_000 + tick - 2 * at;
      const domain =
        (order % 61 === 36 && "invalid") || (order % 97 === 9 && "down.example") || "example.com";
      client.publish(EVENTS, `order.${event}`, { order, event, email: `customer-${order % 500}@${domain}` });
    });
  },
};

const mailer = (number: number): Actor => ({
  name: `mailer-${number}`,
  queue: "emails",
  act(client) {
    for (const job of client.inbox.splice(0))
      client.settle(
        job,
        job.body.includes("@invalid") ? "reject" : job.body.includes("@down") ? "requeue" : "ack",
      );
  },
});

const invoicer: Actor = {
  name: "invoicer",
  queue: "invoices",
  act(client, tick) {
    if (tick % CYCLE_TICKS >= STALLED_TICKS)
      for (const job of client.inbox.splice(0, 3)) client.settle(job, "ack");
  },
};

async function run({ name, queue, act }: Actor, endpoints: Endpoints, stopped: AbortSignal): Promise<void> {
  let client: AmqpClient | undefined;
  for (let tick = 0; !stopped.aborted; tick++) {
    if (client?.isOpen) act(client, tick);
    // Users may disconnect it.
    else if (tick % RECONNECT_TICKS === 0) {
      client = new AmqpClient(endpoints.amqp, name);
      if (queue) client.consume(queue, name, PREFETCH);
    }
    await sleep(TICK_MS);
  }
  client?.hangUp();
}

export const createWorkQueues = (endpoints: Endpoints): Promise<unknown> =>
  callApi(endpoints, "POST", "/definitions", DEFINITIONS);

export async function runWorkers(endpoints: Endpoints, stopped: AbortSignal): Promise<void> {
  await Promise.all([shop, mailer(1), mailer(2), invoicer].map((actor) => run(actor, endpoints, stopped)));
}
