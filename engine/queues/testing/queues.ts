import { vi } from "vitest";
import type { BrokerError } from "../../common/errors";
import { buildBatch } from "../../records/build-batch";
import type { RecordCursor } from "../../records/record-cursor";
import type { Broker } from "../../types";
import type { Consumer, ConsumerOptions, Delivery, QueueDefinition, QueueKind, QueueRequest } from "../types";

export const WAIT = { timeout: 30_000, interval: 10 };

export interface TestMessage {
  readonly text: string;
  readonly priority?: number;
  readonly ttlMs?: number;
  readonly delayMs?: number;
}

function header(record: RecordCursor, name: string): number | undefined {
  while (record.nextHeader()) if (record.headerKey() === name) return Number(record.headerValue());
  return undefined;
}

/** Registers the kinds `test` and `delayed`, and returns the dead letters that they will be given. */
export function registerKinds(broker: Broker, overrides: Partial<QueueKind> = {}): string[] {
  const dead: string[] = [];
  const common = { protocol: "amqp", labelOf: ({ name }: QueueDefinition) => `queue ${name}` } as const;
  broker.queues.register("test", {
    ...common,
    priorityOf: (record) => header(record, "priority") ?? 0,
    ttlMsOf: (record) => header(record, "ttlMs") ?? Number.POSITIVE_INFINITY,
    async deadLetter(_queue, letters) {
      dead.push(...letters.map(({ record, reason }) => `${record.value}:${reason}`));
    },
    ...overrides,
  });
  broker.queues.register("delayed", { ...common, delayMsOf: (record) => header(record, "delayMs") ?? 0 });
  broker.queues.register("plain", common);
  return dead;
}

export function declare(broker: Broker, request: Partial<QueueRequest> = {}): Promise<QueueDefinition> {
  const defaults = { kind: "test", namespace: "default", name: "jobs", data: null } as const;
  return broker.queues.declare({ ...defaults, creates: { durable: true }, ...request });
}

export function batchOf(messages: readonly (string | TestMessage)[]): Buffer {
  return buildBatch(
    messages.map((each) => {
      const { text, ...traits } = typeof each === "string" ? { text: each } : each;
      const headers = Object.entries(traits).map(([key, value]) => ({ key, value: Buffer.from(`${value}`) }));
      return { key: null, value: Buffer.from(text), headers, timestamp: Date.now() };
    }),
  );
}

export function publish(
  broker: Broker,
  queues: QueueDefinition | QueueDefinition[],
  messages: readonly (string | TestMessage)[],
  outlet = broker.queues.outlet("amqp"),
): Promise<void> {
  return new Promise((resolve, reject) => {
    const listener = {
      mayRepeat: true,
      onPublished: () => resolve(),
      onPublishFailed: (_token: number, error: Error) => reject(error),
    };
    outlet.publish(batchOf(messages), { partitions: [], queues: [queues].flat() }, listener, 0);
  });
}

export const numbered = (count: number, from = 0): string[] =>
  Array.from({ length: count }, (_, at) => `${from + at}`);

export interface Received {
  readonly text: string;
  readonly delivery: Delivery;
  readonly redelivered: boolean;
  readonly returns: number;
}

export class TestReceiver {
  hasRoom = true;
  acksAtOnce = false;
  resets = 0;
  ended: BrokerError | undefined;
  consumer!: Consumer;
  readonly received: Received[] = [];

  get texts(): string[] {
    return this.received.map(({ text }) => text);
  }

  onMessage(delivery: Delivery, record: RecordCursor): void {
    const { redelivered, returns } = delivery;
    this.received.push({ text: String(record.value()), delivery, redelivered, returns });
    if (this.acksAtOnce) this.consumer.ack(delivery);
  }

  onReset(): void {
    this.resets++;
  }

  onEnded(error: BrokerError): void {
    this.ended = error;
  }

  /** The latest delivery of each text. */
  settle(outcome: "ack" | "requeue" | "reject", ...texts: string[]): void {
    for (const text of texts) {
      this.consumer[outcome]((this.received.findLast((each) => each.text === text) as Received).delivery);
    }
  }

  async whenReceived(count: number): Promise<string[]> {
    await vi.waitFor(() => {
      if (this.received.length < count) throw new Error(`Only ${this.received.length} of ${count} have come`);
    }, WAIT);
    return this.texts;
  }
}

export async function consume(
  broker: Broker,
  queue: QueueDefinition,
  { acksAtOnce = false, ...options }: Partial<ConsumerOptions> & { acksAtOnce?: boolean } = {},
): Promise<TestReceiver> {
  const receiver = new TestReceiver();
  receiver.acksAtOnce = acksAtOnce;
  receiver.consumer = await broker.queues.consume(
    queue,
    { label: "test", prefetch: 0, ...options },
    receiver,
  );
  receiver.consumer.wake();
  return receiver;
}

/** The same queue on another node, or after a restart. */
export const on = (broker: Broker, { id }: QueueDefinition): QueueDefinition =>
  broker.queues.findById(id) as QueueDefinition;
