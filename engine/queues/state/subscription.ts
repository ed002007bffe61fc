import type { BrokerError } from "../../common/errors";
import { type Link, type LinkEnd, Outcome } from "../consumers/link";
import type { ConsumerOptions, Delivery } from "../types";
import type { Message } from "./message";
import type { Queue } from "./queue";

/** A consumer as its queue's home knows it. */
export class Subscription implements Link {
  unacked = 0;
  acked = 0;
  /** Its place among those that may have room, while it is one of them. */
  turn = -1;
  isCancelled = false;
  isGone = false;
  /** Answers the poll that is waiting. */
  answerPoll: ((left: number | undefined) => void) | undefined;
  private isAwake = false;

  constructor(
    private readonly queue: Queue,
    public options: ConsumerOptions,
    readonly nodeId: number,
    readonly end: LinkEnd,
  ) {}

  get priority(): number {
    return this.options.polls ? Number.POSITIVE_INFINITY : (this.options.priority ?? 0);
  }

  get hasRoom(): boolean {
    const { polls, prefetch } = this.options;
    if (polls) return this.answerPoll !== undefined;
    if (!this.isAwake || this.isCancelled) return false;
    // The receiver is asked first, since being asked is what earns it a turn at room that it shares.
    return this.end.receiver.hasRoom && (prefetch === 0 || this.unacked < prefetch);
  }

  wake(): void {
    this.isAwake = true;
    this.queue.onRoom(this);
  }

  setPrefetch(prefetch: number): void {
    this.options = { ...this.options, prefetch };
    this.queue.onRoom(this);
  }

  settle(delivery: Delivery, outcome: Outcome): void {
    const message = delivery as Message;
    if (message.holder !== this || this.isGone) return;
    this.unacked--;
    if (outcome === Outcome.ack) this.acked++;
    this.queue.settle(message, outcome);
    if (this.turn < 0) this.queue.onRoom(this);
  }

  async poll(): Promise<number | undefined> {
    await this.queue.backlog.catchUp();
    if (this.isCancelled) return undefined;
    return new Promise((resolve) => {
      this.answerPoll?.(undefined);
      this.answerPoll = resolve;
      this.queue.onPoll(this);
    });
  }

  endPoll(left: number | undefined): void {
    this.answerPoll?.(left);
    this.answerPoll = undefined;
  }

  whenStored(): Promise<void> {
    return this.queue.whenStored();
  }

  async cancel({ mayReturn = false } = {}): Promise<void> {
    if (this.isCancelled) return;
    this.isCancelled = true;
    this.endPoll(undefined);
    await this.queue.onCancelled(this, mayReturn);
  }

  async close(how?: { readonly mayReturn: boolean }): Promise<void> {
    if (this.isGone) return;
    const cancelled = this.cancel(how);
    if (this.unacked > 0) {
      for (const message of this.queue.backlog.unsettled()) this.settle(message, Outcome.abandon);
    }
    this.isGone = true;
    this.queue.onClosed(this);
    await Promise.allSettled([cancelled, this.queue.whenStored()]);
  }

  /** Without an error, the queue goes on at another home. */
  lose(error: BrokerError | undefined): void {
    this.isCancelled = this.isGone = true;
    this.endPoll(undefined);
    this.end.onLost(error);
  }
}
