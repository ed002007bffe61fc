/** Moves messages from the head of a queue: to a consumer, into a delay, or out. */
import TinyQueue from "tinyqueue";
import { Outcome } from "../consumers/link";
import type { Definition } from "../definitions";
import type { DeadLetter, DropReason, QueueKind, QueueTotals } from "../types";
import { exceeds } from "./admissions";
import type { Backlog } from "./backlog";
import { type DeadLetterOwner, DeadLetters } from "./dead-letters";
import { type Message, MessageState } from "./message";
import type { Subscription } from "./subscription";
import type { Subscriptions } from "./subscriptions";

/** Each costs about 170 bytes of memory. */
export const MAX_UNSETTLED = 1_000_000;
/** An unacknowledged message keeps its bytes only within these, and only where returns or rejections happen. */
const MAX_KEEPING_MESSAGES = 2_048;
const MAX_KEPT_BYTES = 16 * 1024;

type Totals = { -readonly [Key in keyof QueueTotals]: QueueTotals[Key] } & {
  dropped: Record<DropReason, number>;
};

export interface FlowOwner {
  readonly isClosed: boolean;
  wake(): void;
  onChanged(): void;
}

export class Flow implements DeadLetterOwner {
  readonly totals: Totals;
  /** Since its owner last reset it. */
  deliveredBytes = 0;
  isAtCapacity = false;
  readonly deadLetters: DeadLetters | undefined;
  private readonly delayed: TinyQueue<Message> | undefined;
  /** Whether the head matters even when nobody can take it. */
  readonly watchesHead: boolean;
  private readonly dropsAtLimit: boolean;
  private keepsBytes: boolean;

  constructor(
    private readonly queue: Definition,
    private readonly kind: QueueKind,
    private readonly backlog: Backlog,
    private readonly subscriptions: Subscriptions,
    private readonly owner: FlowOwner,
    totals: QueueTotals,
  ) {
    const { messageTtlMs, maxLength, maxBytes, refusesWhenFull, deadLetters = false } = queue.rules;
    this.totals = { ...totals, dropped: { ...totals.dropped } };
    this.deadLetters = deadLetters ? new DeadLetters(this) : undefined;
    this.delayed = kind.delayMsOf && new TinyQueue<Message>([], (a, b) => a.deadline - b.deadline);
    this.dropsAtLimit = !refusesWhenFull && (maxLength !== undefined || maxBytes !== undefined);
    this.watchesHead = this.dropsAtLimit || (messageTtlMs ?? kind.ttlMsOf ?? kind.delayMsOf) !== undefined;
    this.keepsBytes = deadLetters;
  }

  get isClosed(): boolean {
    return this.owner.isClosed;
  }

  get delayedCount(): number {
    return this.delayed?.length ?? 0;
  }

  /** Does all that it can, and returns the time at which there is more. */
  run(): number {
    const now = Date.now();
    const { backlog, delayed } = this;
    while (delayed?.length && (delayed.peek() as Message).deadline <= now) {
      const due = delayed.pop() as Message;
      due.deadline = 0;
      backlog.putBack(due);
    }
    const headDeadline = this.moveHead(now) || Number.POSITIVE_INFINITY;
    this.deadLetters?.run();
    return Math.min(headDeadline, delayed?.peek()?.deadline ?? headDeadline);
  }

  settle(message: Message, outcome: Outcome): void {
    if (outcome === Outcome.ack) {
      this.totals.acked++;
      message.lane.settle(message);
    } else if (outcome === Outcome.reject) {
      this.drop(message, "rejected");
    } else if (outcome === Outcome.unseen) {
      this.totals.delivered--;
      this.backlog.putBack(message);
    } else {
      this.keepsBytes ||= outcome === Outcome.requeue;
      message.redelivered = true;
      const { deliveryLimit = Number.POSITIVE_INFINITY } = this.queue.rules;
      if (++message.returns > deliveryLimit) this.drop(message, "delivery_limit");
      else this.backlog.putBack(message);
    }
    if (outcome !== Outcome.ack || this.isAtCapacity) this.owner.wake();
    this.owner.onChanged();
  }

  passOn(letters: readonly DeadLetter[]): Promise<void> {
    return this.kind.deadLetter?.(this.queue, letters) ?? Promise.resolve();
  }

  onDropped(message: Message, reason: DropReason): void {
    this.totals.dropped[reason]++;
    this.kind.onDropped?.(reason);
    message.lane.settle(message);
    this.owner.onChanged();
  }

  wake(): void {
    this.owner.wake();
  }

  /** Returns the deadline of the message that stays at the head, or 0. */
  private moveHead(now: number): number {
    const { backlog, subscriptions, delayed } = this;
    let room = MAX_UNSETTLED - backlog.takenCount;
    this.isAtCapacity = false;
    while (!this.owner.isClosed) {
      const taker = subscriptions.next();
      if (!taker && !this.watchesHead) break;
      const message = backlog.peek(taker !== undefined || delayed !== undefined);
      if (!message) break;
      const { lane, deadline } = message;
      const fits = !lane.isNew(message) || room > 0;
      this.isAtCapacity = !fits;
      // One that finds a consumer waiting as it arrives has spent no time in the queue.
      const hasExpired = deadline !== 0 && deadline <= now && !(taker && this.isFresh(message));
      if (!hasExpired && fits && (this.delay(message, now) || (taker && this.deliver(message, taker)))) {
        room--;
        continue;
      }
      if (this.deadLetters?.isFull) {
        // Or a full disk would keep from consumers the very messages whose acks could free it.
        if (!(this.deadLetters.problem && taker && fits)) break;
        room--;
      }
      if (!hasExpired && !this.isOverLimit) return deadline;
      lane.take(message, MessageState.dying);
      this.drop(message, hasExpired ? "expired" : "maxlen");
    }
    return 0;
  }

  private get isOverLimit(): boolean {
    return this.dropsAtLimit && exceeds(this.queue.rules, this.backlog.countedReady, this.backlog.readyBytes);
  }

  private isFresh(message: Message): boolean {
    return message.offset >= message.lane.freshFrom && message.lane.isNew(message);
  }

  private delay(message: Message, now: number): boolean {
    if (!this.delayed) return false;
    const dueAt = message.timestamp + (this.kind.delayMsOf?.(message.record) ?? 0);
    if (dueAt <= now) return false;
    message.lane.take(message, MessageState.delayed);
    message.deadline = dueAt;
    message.bytes = undefined;
    this.delayed.push(message);
    return true;
  }

  private deliver(message: Message, taker: Subscription): true {
    const { record, lane, sizeBytes } = message;
    lane.take(message, MessageState.delivered);
    message.holder = taker;
    taker.unacked++;
    this.totals.delivered++;
    if (message.redelivered) this.totals.redelivered++;
    this.deliveredBytes += sizeBytes;
    if (!this.keepsBytes || sizeBytes > MAX_KEPT_BYTES || lane.takenCount > MAX_KEEPING_MESSAGES)
      message.bytes = undefined;
    this.subscriptions.passTurn();
    if (taker.answerPoll) taker.endPoll(this.backlog.readyCount);
    taker.end.receiver.onMessage(message, record);
    return true;
  }

  private drop(message: Message, reason: DropReason): void {
    if (this.deadLetters) this.deadLetters.add(message, reason);
    else this.onDropped(message, reason);
  }
}
