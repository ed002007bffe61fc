import { setTimeout as sleep } from "node:timers/promises";
import { BrokerError, hasCode } from "../../common/errors";
import type { Consumer, ConsumerOptions, Delivery, Receiver } from "../types";
import { type Link, type LinkEnd, Outcome } from "./link";

const RETRY_MS = 200;

export type Attach = (options: ConsumerOptions, end: LinkEnd) => Promise<Link>;

const homeChanged = (): BrokerError => new BrokerError("NOT_LEADER", "The queue has changed its home");

/** What a protocol holds: one consumer over as many links as its queue has homes. */
export class ConsumerHandle implements Consumer {
  private link: Link | undefined;
  private following: Promise<void> | undefined;
  private isAwake = false;
  private isCancelled = false;
  private isClosed = false;

  constructor(
    private readonly attach: Attach,
    private options: ConsumerOptions,
    private readonly receiver: Receiver,
  ) {}

  async open(): Promise<this> {
    await this.connect(this.options);
    return this;
  }

  wake(): void {
    this.isAwake = true;
    this.link?.wake();
  }

  setPrefetch(prefetch: number): void {
    if (prefetch === this.options.prefetch) return;
    this.options = { ...this.options, prefetch };
    this.link?.setPrefetch(prefetch);
  }

  ack(delivery: Delivery): void {
    this.link?.settle(delivery, Outcome.ack);
  }

  requeue(delivery: Delivery): void {
    this.link?.settle(delivery, Outcome.requeue);
  }

  putBack(delivery: Delivery): void {
    this.link?.settle(delivery, Outcome.unseen);
  }

  reject(delivery: Delivery): void {
    this.link?.settle(delivery, Outcome.reject);
  }

  async poll(): Promise<number | undefined> {
    for (;;) {
      await this.following;
      const { link } = this;
      const left = await link?.poll();
      if (left !== undefined || !this.following) return left;
    }
  }

  whenStored(): Promise<void> {
    return this.link?.whenStored() ?? Promise.reject(homeChanged());
  }

  async cancel(): Promise<void> {
    this.isCancelled = true;
    await this.link?.cancel();
  }

  async close(): Promise<void> {
    const { link } = this;
    this.isCancelled = this.isClosed = true;
    this.link = undefined;
    await link?.close();
  }

  private async connect(options: ConsumerOptions): Promise<void> {
    const end: LinkEnd = { receiver: this.receiver, onLost: (error) => this.onLost(error) };
    let link = await this.attach(options, end);
    // The news of a loss in the last moment came too early for `onLost`.
    while (link.isGone) link = await this.attach(options, end);
    if (this.isCancelled) return link.close();
    this.link = link;
    if (options.prefetch !== this.options.prefetch) link.setPrefetch(this.options.prefetch);
    if (this.isAwake) link.wake();
  }

  private onLost(error: BrokerError | undefined): void {
    if (!this.link) return;
    this.link = undefined;
    if (error) {
      this.receiver.onEnded(error);
      return;
    }
    if (!this.isCancelled) this.following ??= this.follow();
    this.receiver.onReset();
  }

  private async follow(): Promise<void> {
    // Only a newcomer takes a queue over. One that comes back may itself have been replaced meanwhile.
    const { takesOver = false, exclusive = takesOver } = this.options;
    const options = { ...this.options, takesOver: false, exclusive };
    await undefined;
    while (!this.isCancelled && !this.link) {
      try {
        await this.connect(options);
      } catch (error) {
        const isFinal = ["QUEUE_NOT_FOUND", "QUEUE_IN_USE", "SHUTTING_DOWN"].some((code) =>
          hasCode(error, code),
        );
        if (isFinal && !this.isClosed) this.receiver.onEnded(error as BrokerError);
        if (isFinal) break;
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
    this.following = undefined;
  }
}
