import { AmqpError } from "../wire/errors";
import type { Fields, MethodName } from "../wire/methods";
import { Consumers } from "./consuming/consumers";
import type { Answer, Outcome } from "./consuming/deliveries";
import type { ChannelLink, Link } from "./context";
import { Publisher } from "./publishing/publisher";

/** All that a channel holds between its open and its close. */
export class ChannelState {
  readonly link: Link;
  readonly consumers: Consumers;
  readonly publisher: Publisher;
  /** An empty queue name means this one. */
  lastQueue = "";

  /** The acks and rejects of the open transaction, on a transactional channel. */
  private answers: Answer[] | undefined;
  private closing: Promise<void> | undefined;

  constructor(private readonly channel: ChannelLink) {
    this.link = channel.link;
    this.consumers = new Consumers(channel);
    this.publisher = new Publisher(channel, () => this.consumers.reply?.address);
  }

  /** Whether an ack takes effect at once. */
  get settlesAtOnce(): boolean {
    return !this.answers && !this.closing;
  }

  /** Sends nothing where `request` asked for no answer. */
  reply<Name extends MethodName>(
    name: Name,
    fields: Fields<Name>,
    request?: { readonly noWait?: boolean },
  ): void {
    if (!request?.noWait) this.link.sender.method(this.channel.id, name, fields);
  }

  queueNamed(name: string): string {
    if (name === "" && this.lastQueue === "")
      throw new AmqpError("NOT_FOUND", "no previously declared queue");
    return name || this.lastQueue;
  }

  settle(tag: number, isMultiple: boolean, outcome: Outcome): void {
    const { deliveries } = this.consumers;
    if (this.answers) this.putInTransaction(tag, isMultiple, outcome);
    else deliveries.settle(tag, isMultiple, outcome);
  }

  selectTransactions(): void {
    this.publisher.selectTransactions();
    this.answers ??= [];
  }

  /** The acks wait for the publishes, so a crash in between repeats work and loses none. */
  async commit(): Promise<void> {
    const answers = this.takeAnswers();
    const partial = (): AmqpError => new AmqpError("PRECONDITION_FAILED", "partial tx completion");
    if (!(await this.publisher.commit()) || (this.closing && answers.length > 0)) throw partial();
    this.consumers.deliveries.settleAnswers(answers);
    const sources = new Set(answers.map(({ owner }) => owner));
    await Promise.all([...sources].map((source) => source.whenStored())).catch(() => {
      throw partial();
    });
  }

  /** What the transaction answered is unacknowledged again, and stays with the client. */
  rollBack(): void {
    this.consumers.deliveries.unacked.restore(this.takeAnswers());
    this.publisher.rollBack();
  }

  /** Ends its consumers. Publishes may still be on their way afterwards. Never rejects. */
  close(): Promise<void> {
    if (!this.closing) {
      this.closing = this.consumers.close();
      this.publisher.close();
    }
    return this.closing;
  }

  private putInTransaction(last: number, isMultiple: boolean, outcome: Outcome): void {
    this.consumers.deliveries.unacked.take(last, isMultiple, (owner, item, tag) =>
      this.answers?.push({ tag, owner, item, outcome }),
    );
  }

  private takeAnswers(): Answer[] {
    if (!this.answers) throw new AmqpError("PRECONDITION_FAILED", "channel is not transactional");
    return this.answers.splice(0);
  }
}
