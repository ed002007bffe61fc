import { randomBytes } from "node:crypto";
import { hasCode } from "../../../../common/errors";
import { RecordCursor } from "../../../../records/record-cursor";
import type { AmqpQueue } from "../../topology/types";
import { AmqpError } from "../../wire/errors";
import { type Fields, NO_METHOD } from "../../wire/methods";
import type { ChannelLink } from "../context";
import { REPLY_QUEUE } from "../direct-replies";
import { MAX_CONSUMERS_PER_CHANNEL, REPLY_WINDOW_BYTES } from "../limits";
import { describeQueue, readConsumeArguments } from "./consume-arguments";
import { Deliveries } from "./deliveries";
import {
  consumerTagBytes,
  PullSubscription,
  PushSubscription,
  type Subscription,
  type SubscriptionOwner,
} from "./subscription";

/** One channel's consumers, and its gets. */
export class Consumers implements SubscriptionOwner {
  readonly deliveries: Deliveries;
  /** For consumers that are yet to come. */
  prefetch = 0;
  /** The consumer of `amq.rabbitmq.reply-to`, and the name by which replies reach it. */
  reply: { readonly tag: string; readonly address: string } | undefined;

  private readonly byTag = new Map<string, PushSubscription>();
  private readonly byQueue = new Map<AmqpQueue, PullSubscription>();
  /** Cancelled ones too. */
  private readonly all = new Set<Subscription>();
  private readonly timed = new Set<Subscription>();
  private isClosed = false;

  constructor(private readonly channel: ChannelLink) {
    this.deliveries = new Deliveries(channel.id, channel.link.sender);
  }

  /** Calls `onAccepted` before the first delivery. */
  async consume(request: Fields<"basic.consume">, onAccepted: (tag: string) => void): Promise<void> {
    const { link, id } = this.channel;
    const { noAck, exclusive } = request;
    const tag = this.newTag(request.consumerTag);
    if (request.queue === REPLY_QUEUE) {
      this.consumeReplies(tag, noAck);
      return onAccepted(tag);
    }
    const queue = link.host.queue(request.queue);
    if (exclusive && queue.rules.singleActiveConsumer) throw inExclusiveUse(queue);
    const { priority, timeoutMs } = readConsumeArguments(queue, request.arguments);
    const subscription = this.add(new PushSubscription(this, queue, timeoutMs, tag, noAck, this.prefetch));
    const options = { label: `${tag} on channel ${id} of ${link.label}`, exclusive, priority };
    await subscription
      .open(link.node.broker.queues, { ...options, prefetch: subscription.prefetch })
      .catch((error: unknown) => {
        throw refusalOf(error, queue);
      });
    if (this.isClosed) return;
    onAccepted(tag);
    this.byTag.set(tag, subscription);
    if (queue.deleted) this.onEnded(subscription);
    this.endIfForbidden(subscription);
    subscription.wake();
  }

  setSharedPrefetch(count: number): void {
    this.deliveries.setSharedPrefetch(count);
    for (const subscription of this.byTag.values()) subscription.onSharedPrefetchChanged();
  }

  /** An unknown tag is no error. */
  async cancel(tag: string): Promise<void> {
    if (tag === this.reply?.tag) this.stopReplies();
    const subscription = this.byTag.get(tag);
    this.byTag.delete(tag);
    await subscription?.cancel();
  }

  /** Resolves with whether it sent a message. */
  async get(queueName: string, noAck: boolean): Promise<boolean> {
    const { link } = this.channel;
    const queue = link.host.queue(queueName);
    if (this.isClosed) return false;
    try {
      let subscription = this.byQueue.get(queue);
      if (!subscription) {
        subscription = this.add(new PullSubscription(this, queue, queue.data.consumerTimeoutMs));
        this.byQueue.set(queue, subscription);
        await subscription.open(link.node.broker.queues, { label: link.label, prefetch: 0, polls: true });
      }
      return await subscription.get(noAck);
    } catch (error) {
      throw refusalOf(error, queue);
    }
  }

  onEnded(subscription: Subscription): void {
    if (!(subscription instanceof PushSubscription)) this.byQueue.delete(subscription.queue);
    else if (this.byTag.get(subscription.tag) === subscription) {
      const { link, id } = this.channel;
      this.byTag.delete(subscription.tag);
      if (link.login.capabilities.has("consumer_cancel_notify")) {
        link.sender.method(id, "basic.cancel", { consumerTag: subscription.tag, noWait: true });
      }
    }
  }

  onClosed(subscription: Subscription): void {
    this.all.delete(subscription);
    this.timed.delete(subscription);
  }

  endForbidden(): void {
    for (const subscription of this.byTag.values()) this.endIfForbidden(subscription);
  }

  checkTimeouts(): void {
    for (const { isOverdue, timeoutMs } of this.timed) {
      if (!isOverdue) continue;
      const text = `delivery acknowledgement on channel ${this.channel.id} timed out. Timeout value used: ${timeoutMs} ms`;
      this.channel.fail(new AmqpError("PRECONDITION_FAILED", text), NO_METHOD);
    }
  }

  /** Requeues what is unacknowledged. Never rejects. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.byTag.clear();
    this.stopReplies();
    await Promise.all([...this.all].map((subscription) => subscription.close()));
  }

  /** What it has not acknowledged goes back to the queue. `basic.cancel` has no room for a reason. */
  private endIfForbidden(subscription: PushSubscription): void {
    const { link } = this.channel;
    const reason = link.host.whyNotReadable(subscription.queue);
    if (reason === undefined) return;
    link.node.logger.warn({ client: link.label, reason }, "An AMQP consumer was cancelled");
    subscription.onEnded();
    if (!link.login.capabilities.has("consumer_cancel_notify"))
      this.channel.fail(new AmqpError("ACCESS_REFUSED", reason), NO_METHOD);
  }

  private add<Kind extends Subscription>(subscription: Kind): Kind {
    this.all.add(subscription);
    if (subscription.timeoutMs !== undefined) this.timed.add(subscription);
    return subscription;
  }

  private newTag(wanted: string): string {
    if (this.byTag.has(wanted) || wanted === this.reply?.tag) {
      throw new AmqpError("NOT_ALLOWED", `attempt to reuse consumer tag '${wanted}'`);
    }
    if (this.byTag.size >= MAX_CONSUMERS_PER_CHANNEL) {
      throw new AmqpError(
        "NOT_ALLOWED",
        `reached maximum (${MAX_CONSUMERS_PER_CHANNEL}) of consumers per channel`,
      );
    }
    return wanted || `amq.ctag-${randomBytes(16).toString("base64url")}`;
  }

  private consumeReplies(tag: string, noAck: boolean): void {
    if (!noAck) throw new AmqpError("PRECONDITION_FAILED", "reply consumer cannot acknowledge");
    if (this.reply) throw new AmqpError("PRECONDITION_FAILED", "reply consumer already set");
    const { node, host, sender } = this.channel.link;
    const { deliveries } = this;
    const tagBytes = consumerTagBytes(tag);
    const address = node.replies.open(host.vhost, (batch) => {
      for (
        const record = new RecordCursor(batch);
        sender.hasRoomWithin(REPLY_WINDOW_BYTES) && record.next();
      ) {
        deliveries.deliver(tagBytes, deliveries.unacked.skipTag(), false, record, REPLY_QUEUE, 0);
      }
    });
    this.reply = { tag, address };
  }

  private stopReplies(): void {
    if (this.reply) this.channel.link.node.replies.close(this.reply.address);
    this.reply = undefined;
  }
}

const inExclusiveUse = (queue: AmqpQueue): AmqpError =>
  new AmqpError("ACCESS_REFUSED", `${describeQueue(queue)} in exclusive use`);

function refusalOf(error: unknown, queue: AmqpQueue): unknown {
  if (hasCode(error, "QUEUE_IN_USE")) return inExclusiveUse(queue);
  return hasCode(error, "QUEUE_NOT_FOUND") ? new AmqpError("NOT_FOUND", `no ${describeQueue(queue)}`) : error;
}
