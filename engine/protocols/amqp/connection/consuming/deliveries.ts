import type { Delivery } from "../../../../queues/types";
import type { RecordCursor } from "../../../../records/record-cursor";
import { RecordContent } from "../../records/record-content";
import { ByteReader } from "../../wire/bytes";
import { DeliveryHead } from "../../wire/delivery-head";
import type { Sender } from "../sender";
import { type Take, Unacked } from "./unacked";
import { type Waiter, Waiters } from "./waiters";

export type Outcome = "ack" | "requeue" | "reject";

/** Where a delivery came from. */
export interface Source {
  readonly queueName: string;
  /** Its deliveries count against the channel's prefetch. */
  readonly isLimited: boolean;
  settle(delivery: Delivery, tag: number, outcome: Outcome): void;
  whenStored(): Promise<void>;
}

/** A delivery that a transaction has answered. */
export interface Answer {
  readonly tag: number;
  readonly owner: Source;
  readonly item: Delivery;
  readonly outcome: Outcome;
}

const content = new RecordContent();
const head = new DeliveryHead();

/** One channel's way out: its delivery tags, what is unacknowledged, and the prefetch that its consumers share. */
export class Deliveries {
  readonly unacked = new Unacked<Source, Delivery>();

  sharedPrefetch = 0;
  private limitedCount = 0;
  private readonly waiters = new Waiters();
  private isShareDue = false;
  private outcome: Outcome = "ack";
  private readonly settleOne: Take<Source, Delivery> = (source, delivery, tag) => {
    if (source.isLimited) this.limitedCount--;
    source.settle(delivery, tag, this.outcome);
  };

  constructor(
    private readonly channelId: number,
    private readonly sender: Sender,
  ) {}

  private get isAtSharedLimit(): boolean {
    return this.sharedPrefetch > 0 && this.limitedCount >= this.sharedPrefetch;
  }

  /** If there is none, `consumer` is woken when there may be. */
  hasRoomFor(consumer: Waiter & Source): boolean {
    if (consumer.isLimited && (this.isShareDue || this.isAtSharedLimit)) {
      this.waiters.add(consumer);
      return false;
    }
    if (this.sender.hasRoom) return true;
    this.sender.waiters.add(consumer);
    return false;
  }

  /** 0 is no limit. */
  setSharedPrefetch(count: number): void {
    this.sharedPrefetch = count;
    this.onRoom();
  }

  /** Returns the delivery's tag. */
  track(source: Source, delivery: Delivery): number {
    if (source.isLimited) this.limitedCount++;
    return this.unacked.add(source, delivery);
  }

  settle(tag: number, isMultiple: boolean, outcome: Outcome): void {
    this.outcome = outcome;
    this.unacked.take(tag, isMultiple, this.settleOne);
    this.onRoom();
  }

  settleAnswers(answers: readonly Answer[]): void {
    for (const { owner, item, tag, outcome } of answers) {
      this.outcome = outcome;
      this.settleOne(owner, item, tag);
    }
    this.onRoom();
  }

  deliver(
    consumerTag: Buffer,
    tag: number,
    redelivered: boolean,
    record: RecordCursor,
    queueName: string,
    returns: number,
  ): void {
    content.read(record, queueName, returns, this.sender.maxPropertyBytes);
    head.prepare(this.channelId, consumerTag, content);
    this.sender.deliver(head, this.channelId, tag, redelivered, record);
  }

  answerGet(
    fields: { deliveryTag: number; redelivered: boolean; messageCount: number },
    record: RecordCursor,
    queueName: string,
    returns: number,
  ): void {
    content.read(record, queueName, returns, this.sender.maxPropertyBytes);
    const route = new ByteReader(content.route.bytes);
    const exchange = route.shortString();
    this.sender.method(this.channelId, "basic.get-ok", {
      ...fields,
      exchange,
      routingKey: route.shortString(),
    });
    this.sender.content(this.channelId, content.properties, record);
  }

  /** The queue that got the ack would ask first, and take the room every time. So for a turn nobody gets any. */
  private onRoom(): void {
    if (this.waiters.size < 2) this.waiters.wakeAll();
    else if (!this.isShareDue) {
      this.isShareDue = true;
      setImmediate(() => {
        this.isShareDue = false;
        this.waiters.wakeAll();
      });
    }
  }
}
