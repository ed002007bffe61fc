/**
 * Numbered messages go to three queues: one that consumers work on, one where they expire, and one that nobody reads
 * until the end. Every confirmed message must come out of each, or out of its dead letters.
 */
import { expect } from "vitest";
import { channelTo, deadLettersTo, PERSISTENT, readyIn } from "./fixtures";

const IN_FLIGHT = 50;
const PAUSE_MS = 5;
const PREFETCH = 200;
const ACK_ROUND_MS = 20;
const REJECTED_ONE_IN = 5;

export class Ledger {
  confirmed = new Set();
  /** What a consumer has acknowledged. To have been given a message is not enough. */
  worked = new Set();
  cancellations = 0;
  #sent = 0;
  #unconfirmed = 0;
  #isPublishing = true;

  constructor(private readonly name) {}

  get jobs() {
    return `${this.name}.jobs`;
  }

  get backlog() {
    return `${this.name}.backlog`;
  }

  async declare(node, args = {}) {
    const { name } = this;
    const channel = await channelTo(node);
    await channel.assertExchange(name, "fanout");
    await channel.assertQueue(`${name}.rejected`, { arguments: args });
    await channel.assertQueue(`${name}.expired`, { arguments: args });
    const queues = {
      jobs: deadLettersTo(`${name}.rejected`),
      expiring: { messageTtl: 20, ...deadLettersTo(`${name}.expired`) },
      backlog: {},
    };
    for (const [queue, options] of Object.entries(queues)) {
      await channel.assertQueue(`${name}.${queue}`, { ...options, arguments: args });
      await channel.bindQueue(`${name}.${queue}`, name, "");
    }
  }

  /** Until `verify`, or the end of its connection. Returns what shows how it fares. */
  async publishThrough(node) {
    const channel = await channelTo(node);
    const publisher = { confirmed: 0, isOpen: true };
    channel.on("close", () => Object.assign(publisher, { isOpen: false }));
    const send = () => {
      if (!this.#isPublishing || !publisher.isOpen) return;
      const id = this.#sent++;
      this.#unconfirmed++;
      channel.publish(this.name, "", Buffer.from(`${id}`), PERSISTENT, (error) => {
        this.#unconfirmed--;
        setTimeout(send, PAUSE_MS);
        if (error) return;
        this.confirmed.add(id);
        publisher.confirmed++;
      });
    };
    for (let lane = 0; lane < IN_FLIGHT; lane++) send();
    return publisher;
  }

  /** It settles in rounds, newest first, so a crash finds holes among the acks. */
  async consumeThrough(node) {
    const channel = await channelTo(node);
    const consumer = { settled: 0, isOpen: true };
    const held = [];
    const timer = setInterval(() => {
      for (const message of held.splice(held.length >> 2).reverse()) {
        const id = Number(message.content);
        if (id % REJECTED_ONE_IN === 0) channel.reject(message, false);
        else channel.ack(message);
        this.worked.add(id);
        consumer.settled++;
      }
    }, ACK_ROUND_MS);
    channel.on("close", () => {
      consumer.isOpen = false;
      clearInterval(timer);
    });
    await channel.prefetch(PREFETCH);
    await channel.consume(this.jobs, (message) => (message ? held.push(message) : this.cancellations++));
    return consumer;
  }

  /** A consumer must be running. Only a publish that was in flight when a queue's node went may be stored twice. */
  async verify(node, { interruptedPublishers = 0 } = {}) {
    this.#isPublishing = false;
    await expect.poll(() => this.#unconfirmed).toBe(0);
    const channel = await channelTo(node);
    // Deliveries would not tell: an election during this check brings some again.
    const storedCount = await readyIn(channel, this.backlog);
    const found = { rejected: [], expired: [], backlog: [] };
    let firstDeliveries = 0;
    for (const [queue, ids] of Object.entries(found)) {
      const onMessage = ({ content, fields }) => {
        ids.push(Number(content));
        if (queue === "backlog" && !fields.redelivered) firstDeliveries++;
      };
      await channel.consume(`${this.name}.${queue}`, onMessage, { noAck: true });
    }
    const confirmed = [...this.confirmed];
    const lackedBy = (ids, owed = confirmed) => {
      const present = new Set(ids);
      return owed.filter((id) => !present.has(id)).slice(0, 10);
    };
    const lost = () => ({
      jobs: lackedBy(this.worked),
      rejected: lackedBy(
        found.rejected,
        confirmed.filter((id) => id % REJECTED_ONE_IN === 0),
      ),
      expired: lackedBy(found.expired),
      backlog: lackedBy(found.backlog),
    });
    await expect.poll(lost).toEqual({ jobs: [], rejected: [], expired: [], backlog: [] });
    expect(found.rejected.filter((id) => id % REJECTED_ONE_IN !== 0)).toEqual([]);
    await expect
      .poll(() => storedCount - new Set(found.backlog).size)
      .toBeLessThanOrEqual(interruptedPublishers * IN_FLIGHT);
    expect(firstDeliveries).toBeLessThanOrEqual(storedCount);
    expect(this.cancellations).toBe(0);
  }
}

/** Waits until each publisher and consumer has got further. */
export async function untilProgress(publishers, consumers) {
  const counts = () => [
    ...publishers.map(({ confirmed }) => confirmed),
    ...consumers.map(({ settled }) => settled),
  ];
  const goals = counts().map((count) => count + 300);
  await expect
    .poll(() => counts().map((count, index) => Math.min(count, goals[index])), { timeout: 60_000 })
    .toEqual(goals);
}
