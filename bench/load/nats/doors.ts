import type { Scope } from "../../harness/scope";
import type { Flow, Receipt } from "../flow";
import type { Door, Publisher } from "../links";
import { uniqueName } from "../payload";
import type { Address } from "../stream-socket";
import { NatsClient, publishPacket } from "./client";
import { createConsumer, newInbox, parseAnswer } from "./stream";

/** An ack begins `{"stream"`, and a refusal `{"error"`. */
const ACK_LETTER = "s".charCodeAt(0);
/** One pull lasts for the whole load, and the consumer's limit of pending acks paces it. */
const ENDLESS_PULL = 2 ** 30;

export interface StreamUse {
  /** More than one make an atomic batch, which shares a sync and an ack. */
  readonly batch: number;
  readonly acksEach: boolean;
}

function encoderOf(subject: string, inbox: string, { batch }: StreamUse): Publisher["encode"] {
  if (batch === 1) return (value) => publishPacket(subject, inbox, value);
  const prefix = uniqueName();
  return (value, slot) => {
    const id = `${prefix}${Math.floor(slot / batch)}`;
    const sequence = 1 + (slot % batch);
    const isLast = sequence === batch;
    const headers = [`Nats-Batch-Id:${id}`, `Nats-Batch-Sequence:${sequence}`];
    if (isLast) headers.push("Nats-Batch-Commit:1");
    return publishPacket(subject, isLast ? inbox : "", value, headers);
  };
}

async function listen(
  client: NatsClient,
  subject: string,
  receipt: Receipt,
  acks?: "each" | "all",
): Promise<void> {
  await client.subscribe(subject, {
    onMessage(bytes, _, end) {
      receipt.add(bytes, end);
      if (acks === "each") client.acknowledge();
    },
    onReadDone() {
      if (acks === "all") client.acknowledge();
      receipt.flow.advance();
    },
  });
}

export const streamDoor = (scope: Scope, address: Address, stream: string, use: StreamUse): Door => ({
  async openPublisher() {
    const client = new NatsClient(scope, address);
    const inbox = newInbox();
    let flow: Flow | undefined;
    await client.subscribe(inbox, {
      onMessage(bytes, start, end) {
        const isPlainAck = use.batch === 1 && bytes[start + 2] === ACK_LETTER;
        (flow as Flow).confirmed += isPlainAck ? 1 : (parseAnswer(bytes, start, end).count ?? 0);
      },
      onReadDone: () => flow?.advance(),
    });
    return {
      encode: encoderOf(stream, inbox, use),
      start(started) {
        flow = started;
        flow.start(client.socket);
      },
    };
  },
  async receive(receipt) {
    const pull = await createConsumer(address, stream, {
      ack_policy: use.acksEach ? "explicit" : "all",
      max_ack_pending: receipt.flow.shape.inFlight,
    });
    const client = new NatsClient(scope, address);
    const inbox = newInbox();
    await listen(client, inbox, receipt, use.acksEach ? "each" : "all");
    client.socket.write(pull(inbox, ENDLESS_PULL));
  },
});

/** NATS without JetStream, which like MQTT at QoS 0 confirms nothing. */
export const coreDoor = (scope: Scope, address: Address, subject: string): Door => ({
  async openPublisher() {
    const client = new NatsClient(scope, address);
    await client.subscribe(newInbox(), { onMessage() {} });
    return {
      isUnconfirmed: true,
      encode: (value) => publishPacket(subject, "", value),
      start: (flow) => flow.start(client.socket),
    };
  },
  receive: (receipt) => listen(new NatsClient(scope, address), subject, receipt),
});
