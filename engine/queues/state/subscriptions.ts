import TinyQueue from "tinyqueue";
import { BrokerError } from "../../common/errors";
import type { Definition } from "../definitions";
import type { ConsumerOptions } from "../types";
import type { Subscription } from "./subscription";

/** For a consumer with no prefetch, when judging whether a new message would ever be ready. */
const UNLIMITED_ROOM = 1_000;

const byTurn = (a: Subscription, b: Subscription): number =>
  a.priority === b.priority ? a.turn - b.turn : b.priority - a.priority;

/** Who gets a queue's next message: of those with room, the highest priority, and among equals each in turn. */
export class Subscriptions {
  /** Those that poll or are cancelled too. */
  readonly all = new Set<Subscription>();
  /** Those that messages are pushed to, oldest first. */
  readonly consumers = new Set<Subscription>();
  private readonly mayHaveRoom = new TinyQueue<Subscription>([], byTurn);
  private turns = 0;

  constructor(private readonly queue: Definition) {}

  /** How many more messages the consumers would take at once. */
  get room(): number {
    let room = 0;
    for (const each of this.consumers) {
      const { prefetch } = each.options;
      if (this.isActive(each) && each.hasRoom)
        room += prefetch > 0 ? prefetch - each.unacked : UNLIMITED_ROOM;
    }
    return room;
  }

  isActive(subscription: Subscription): boolean {
    if (!this.queue.rules.singleActiveConsumer || subscription.options.polls) return true;
    return this.oldest === subscription;
  }

  checkAdmits({ exclusive, polls }: ConsumerOptions): void {
    const { oldest } = this;
    if (!oldest || polls || !(exclusive || oldest.options.exclusive)) return;
    throw new BrokerError("QUEUE_IN_USE", `The queue ${JSON.stringify(this.queue.name)} is in exclusive use`);
  }

  add(subscription: Subscription): void {
    this.all.add(subscription);
    if (!subscription.options.polls) this.consumers.add(subscription);
  }

  cancel(subscription: Subscription): void {
    this.consumers.delete(subscription);
    const { oldest } = this;
    if (oldest) this.offer(oldest);
  }

  offer(subscription: Subscription): void {
    if (subscription.turn >= 0) return;
    subscription.turn = this.turns++;
    this.mayHaveRoom.push(subscription);
  }

  next(): Subscription | undefined {
    for (let first = this.mayHaveRoom.peek(); first; first = this.mayHaveRoom.peek()) {
      if (first.hasRoom && this.isActive(first)) return first;
      this.mayHaveRoom.pop();
      first.turn = -1;
    }
    return undefined;
  }

  /** The one that `next` gave is served. */
  passTurn(): void {
    if (this.mayHaveRoom.length === 1) return;
    const served = this.mayHaveRoom.pop() as Subscription;
    served.turn = -1;
    this.offer(served);
  }

  private get oldest(): Subscription | undefined {
    return this.consumers.values().next().value;
  }
}
