import type { Consumer, ConsumerOptions, Delivery, Queues, Receiver } from "../../../../queues/types";
import { RecordCursor } from "../../../../records/record-cursor";
import type { AmqpQueue } from "../../topology/types";
import { MAX_SHORT_STRING_BYTES } from "../../wire/bytes";
import type { Deliveries, Outcome, Source } from "./deliveries";
import type { Waiter } from "./waiters";

export interface SubscriptionOwner {
  readonly deliveries: Deliveries;
  /** The queue is gone. */
  onEnded(subscription: Subscription): void;
  /** It has been closed, and holds nothing any more. */
  onClosed(subscription: Subscription): void;
}

let servedCount = 0;

/** A channel's hold on one queue. It outlives a cancel until all that it delivered has been answered. */
export abstract class Subscription implements Receiver, Source {
  abstract readonly hasRoom: boolean;
  abstract readonly isLimited: boolean;
  readonly queueName: string;

  /** Undefined only while `open` runs, when nothing is delivered. */
  protected consumer: Consumer | undefined;
  private unackedCount = 0;
  private isCancelled = false;
  private closing: Promise<void> | undefined;
  /** By tag, for a consumer with a timeout. */
  private readonly sentAt: Map<number, number> | undefined;

  constructor(
    protected readonly owner: SubscriptionOwner,
    readonly queue: AmqpQueue,
    readonly timeoutMs: number | undefined,
  ) {
    this.queueName = queue.data.name;
    this.sentAt = timeoutMs === undefined ? undefined : new Map();
  }

  abstract onMessage(delivery: Delivery, record: RecordCursor): void;

  get isOverdue(): boolean {
    const oldest = this.sentAt?.values().next().value;
    return oldest !== undefined && performance.now() - oldest > (this.timeoutMs as number);
  }

  async open(queues: Queues, options: ConsumerOptions): Promise<void> {
    try {
      this.consumer = await queues.consume(this.queue, options, this);
    } catch (error) {
      await this.close();
      throw error;
    }
    if (this.closing) await this.consumer.close();
  }

  /** The client may still answer the old tags, which then settle nothing. */
  onReset(): void {}

  onEnded(): void {
    this.owner.onEnded(this);
    void this.close();
  }

  settle(delivery: Delivery, tag: number, outcome: Outcome): void {
    const consumer = this.consumer as Consumer;
    this.sentAt?.delete(tag);
    if (this.closing) return;
    if (outcome === "ack") consumer.ack(delivery);
    else if (outcome === "requeue") consumer.requeue(delivery);
    else consumer.reject(delivery);
    if (--this.unackedCount === 0 && this.isCancelled) void this.close();
  }

  async whenStored(): Promise<void> {
    await (this.closing ?? this.consumer?.whenStored());
  }

  async cancel(): Promise<void> {
    this.isCancelled = true;
    await this.consumer?.cancel();
    if (this.unackedCount === 0) void this.close();
  }

  /** Never rejects. */
  close(): Promise<void> {
    this.sentAt?.clear();
    this.closing ??= Promise.resolve(this.consumer?.close()).then(() => this.owner.onClosed(this));
    return this.closing;
  }

  protected get isClosed(): boolean {
    return this.closing !== undefined;
  }

  /** Returns the delivery's tag. */
  protected track(delivery: Delivery, noAck: boolean): number {
    const { deliveries } = this.owner;
    if (noAck) {
      (this.consumer as Consumer).ack(delivery);
      return deliveries.unacked.skipTag();
    }
    const tag = deliveries.track(this, delivery);
    this.unackedCount++;
    this.sentAt?.set(tag, performance.now());
    return tag;
  }

  /** For `x-delivery-count`. */
  protected returnsOf(delivery: Delivery): number {
    return delivery.returns > 0 && this.queue.data.type === "quorum" ? delivery.returns : 0;
  }
}

/** From `basic.consume`. */
export class PushSubscription extends Subscription implements Waiter {
  readonly isLimited: boolean;
  servedAt = 0;

  private readonly tagBytes: Buffer;

  constructor(
    owner: SubscriptionOwner,
    queue: AmqpQueue,
    timeoutMs: number | undefined,
    readonly tag: string,
    private readonly noAck: boolean,
    private readonly ownPrefetch: number,
  ) {
    super(owner, queue, timeoutMs);
    this.isLimited = !noAck;
    this.tagBytes = consumerTagBytes(tag);
  }

  get hasRoom(): boolean {
    return this.owner.deliveries.hasRoomFor(this);
  }

  /** With the channel's limit in it, or a home on another node would send ahead what other consumers could have. */
  get prefetch(): number {
    if (this.noAck) return 0;
    const shared = this.owner.deliveries.sharedPrefetch;
    return Math.min(this.ownPrefetch || shared, shared || this.ownPrefetch);
  }

  onSharedPrefetchChanged(): void {
    this.consumer?.setPrefetch(this.prefetch);
  }

  wake(): void {
    if (!this.isClosed) this.consumer?.wake();
  }

  onMessage(delivery: Delivery, record: RecordCursor): void {
    const { redelivered } = delivery;
    const returns = this.returnsOf(delivery);
    const tag = this.track(delivery, this.noAck);
    this.servedAt = ++servedCount;
    this.owner.deliveries.deliver(this.tagBytes, tag, redelivered, record, this.queueName, returns);
  }
}

/** Serves a channel's `basic.get` on one queue. */
export class PullSubscription extends Subscription {
  readonly hasRoom = false;
  readonly isLimited = false;

  private readonly polled: { delivery: Delivery; record: RecordCursor }[] = [];

  /** The answer needs the count of what is left, which comes after the message. */
  onMessage(delivery: Delivery, { bytes, recordStart, offset, timestamp }: RecordCursor): void {
    this.polled.push({
      delivery,
      record: RecordCursor.loose().standOn(bytes, recordStart, offset, timestamp),
    });
  }

  /** Resolves with whether it sent a message. */
  async get(noAck: boolean): Promise<boolean> {
    if (this.isClosed) return false;
    const messageCount = await (this.consumer as Consumer).poll();
    const polled = this.polled.splice(0).at(-1);
    if (messageCount === undefined || !polled || this.isClosed) return false;
    const { delivery, record } = polled;
    const { redelivered } = delivery;
    const returns = this.returnsOf(delivery);
    const deliveryTag = this.track(delivery, noAck);
    this.owner.deliveries.answerGet(
      { deliveryTag, redelivered, messageCount },
      record,
      this.queueName,
      returns,
    );
    return true;
  }
}

/** A tag that was not UTF-8 has grown in decoding. */
export const consumerTagBytes = (tag: string): Buffer => Buffer.from(tag).subarray(0, MAX_SHORT_STRING_BYTES);
