/** The messages that one connection has been sent at QoS 1 and 2, until the client is done with them. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Consumer, Delivery } from "../../../queues/types";
import type { Reference } from "../relay/types";
import { PACKET, REASON } from "../wire/constants";
import { violation } from "../wire/errors";
import type { Receipts } from "./receipts";
import type { Line } from "./types";
import { packetIdOf, Unacked } from "./unacked";

const RETRY_MS = 100;

/** `received` waits for its receipt to be stored, and `completed` for its acknowledgement. */
type Stage = "sent" | "received" | "released" | "completed";

interface Exchange {
  delivery: Delivery;
  readonly reference: Reference | undefined;
  stage: Stage;
}

export class Flights {
  /** Those that count against the client's Receive Maximum. */
  count = 0;
  private readonly atLeastOnce = new Unacked();
  private readonly exactlyOnce = new Map<number, Exchange>();
  /** Their ids stay taken: after a crash, a PUBREL sent again would release another message of the same id. */
  private completed: Exchange[] = [];
  private isStoring = false;
  /** The last offset that the queue's present home has delivered. It has heard of no acknowledgement above it. */
  private deliveredOffset = -1;

  constructor(
    private readonly consumer: Consumer,
    readonly receipts: Receipts,
    private readonly line: Line,
    private readonly onRoom: () => void,
  ) {}

  /** Whether the packet id of the message at `offset` is in use. */
  blocks(offset: number): boolean {
    return (
      this.atLeastOnce.blocks(offset) ||
      (this.exactlyOnce.size > 0 && this.exactlyOnce.has(packetIdOf(offset)))
    );
  }

  add(delivery: Delivery): void {
    this.atLeastOnce.add(delivery);
    this.count++;
  }

  addExchange(packetId: number, delivery: Delivery, reference: Reference | undefined, stage: Stage): void {
    this.exactlyOnce.set(packetId, { delivery, reference, stage });
    this.receipts.onSent(delivery.offset, reference);
    if (stage === "released") this.receipts.advance(reference);
    this.count++;
  }

  onDelivered(offset: number): void {
    this.deliveredOffset = offset;
    if (this.completed.length > 0) this.storeSoon();
  }

  onReset(): void {
    this.deliveredOffset = -1;
  }

  /** The queue's new home delivers what this connection has dealt with. The client hears nothing of it. */
  adopt(delivery: Delivery): void {
    if (this.atLeastOnce.replace(delivery)) return;
    const exchange = this.exactlyOnce.get(packetIdOf(delivery.offset));
    if (exchange?.delivery.offset === delivery.offset && exchange.stage !== "completed")
      exchange.delivery = delivery;
    else this.consumer.ack(delivery);
  }

  /** One for an id that is not in flight is late, or early after a reconnect, and is passed over. */
  onAck(type: number, packetId: number, reason: number): void {
    const delivery = this.atLeastOnce.take(packetId);
    if (delivery) {
      if (type !== PACKET.puback) throw violation("A message at QoS 1 is answered with PUBACK");
      this.settle(delivery);
      return;
    }
    const exchange = this.exactlyOnce.get(packetId);
    if (!exchange || exchange.stage === "completed") return;
    if (type === PACKET.pubrec) this.onReceived(packetId, exchange, reason);
    else if (type === PACKET.puback || exchange.stage === "sent")
      throw violation("A message at QoS 2 is answered with PUBREC");
    else if (exchange.stage === "released") this.complete(exchange);
  }

  private onReceived(packetId: number, exchange: Exchange, reason: number): void {
    if (exchange.stage === "released") this.release(packetId, exchange);
    if (exchange.stage !== "sent") return;
    if (reason >= REASON.unspecifiedError) {
      this.receipts.advance(exchange.reference);
      this.complete(exchange);
      return;
    }
    exchange.stage = "received";
    this.receipts.receive(exchange.delivery.offset, exchange.reference).then(
      () => this.release(packetId, exchange),
      (error) => this.line.fail(error),
    );
  }

  private release(packetId: number, exchange: Exchange): void {
    exchange.stage = "released";
    if (this.line.isEnding) return;
    this.line.replies.ack(PACKET.pubrel, packetId);
    this.line.wake();
  }

  private settle(delivery: Delivery): void {
    this.consumer.ack(delivery);
    this.count--;
    this.onRoom();
  }

  private complete(exchange: Exchange): void {
    exchange.stage = "completed";
    this.completed.push(exchange);
    this.settle(exchange.delivery);
    this.storeSoon();
  }

  private storeSoon(): void {
    if (this.isStoring) return;
    this.isStoring = true;
    queueMicrotask(() => void this.store());
  }

  private async store(): Promise<void> {
    const isKnown = ({ delivery }: Exchange): boolean => delivery.offset <= this.deliveredOffset;
    while (this.completed.some(isKnown)) {
      const known = this.completed.filter(isKnown);
      this.completed = this.completed.filter((exchange) => !isKnown(exchange));
      try {
        await this.consumer.whenStored();
      } catch {
        // The home has changed, and these are known again once its successor has delivered that far.
        this.completed = known.concat(this.completed);
        await sleep(RETRY_MS, undefined, { ref: false });
        if (this.line.isEnding) break;
        continue;
      }
      for (const { delivery } of known) {
        this.exactlyOnce.delete(packetIdOf(delivery.offset));
        this.receipts.forget(delivery.offset);
      }
      this.onRoom();
    }
    this.isStoring = false;
  }
}
