import type { BrokerError } from "../../../../common/errors";
import type { PublishListener, QueueDefinition } from "../../../../queues/types";
import { AmqpError } from "../../wire/errors";
import { idOf } from "../../wire/methods";
import { toAmqpError } from "../closing";
import type { ChannelLink } from "../context";
import { Confirms, STORED } from "./confirms";
import { Envelope } from "./envelope";
import { Incoming } from "./incoming";
import { type Pack, Packer, queuesOf } from "./packer";
import { Return } from "./returns";
import { Written } from "./written";

/** A queue reads and frees a batch whole. */
const MAX_BATCH_BYTES = 128 * 1024;
/** What a transaction's objects for one step may take. */
const STEP_OVERHEAD_BYTES = 512;
const PUBLISH = idOf("basic.publish");

interface Flight {
  readonly pack: Pack;
  readonly batch: Buffer;
  /** How the publisher would hear of a failure. */
  readonly failsBy: "nack" | "commit" | "close";
}

/** One channel's way in. */
export class Publisher implements PublishListener {
  readonly mayRepeat = true;
  readonly incoming: Incoming;

  private readonly envelope: Envelope;
  private readonly packer: Packer;
  private confirms: Confirms | undefined;
  /** In a transaction: what its commit will do. */
  private steps: (() => void)[] | undefined;
  private written: Written | undefined;
  private stepBytes = 0;
  private commitFailed = false;
  private readonly inFlight = new Map<number, Flight>();
  private lastToken = 0;
  private readonly onSettled: (() => void)[] = [];
  private flushIsDue = false;
  private isClosed = false;

  constructor(
    private readonly channel: ChannelLink,
    replyAddress: () => string | undefined,
  ) {
    const { link } = channel;
    this.incoming = new Incoming(link.intake);
    this.envelope = new Envelope(link, replyAddress);
    this.packer = new Packer(link.node.broker.queues, MAX_BATCH_BYTES, (pack, batch) => {
      if (this.steps) this.defer(0, () => this.send({ pack, batch, failsBy: "commit" }));
      else this.send({ pack, batch, failsBy: this.confirms ? "nack" : "close" });
    });
  }

  /** A queue that it has published to is out of memory, and takes nothing until it is consumed. */
  get isHeldBack(): boolean {
    const { queues, topics } = this.channel.link.node.broker;
    for (const { pack } of this.inFlight.values()) {
      for (const queue of queuesOf(pack.destination)) {
        const topic = queues.topicOf(queue);
        if (topic && topics.isHeldBack(topic)) return true;
      }
    }
    return false;
  }

  /** Takes the payload of one of a publish's frames. */
  onFrame(type: number, bytes: Buffer, start: number, end: number): void {
    const { incoming, envelope } = this;
    if (!incoming.take(type, bytes, start, end)) return;
    envelope.update(incoming);
    const { destination } = envelope;
    if (typeof destination === "string" || destination.queues.length > 0) {
      const pack = this.packer.add(envelope, incoming);
      this.confirms?.add(pack);
      this.written?.add(envelope);
      if (this.steps) this.hold(envelope.headers.sizeBytes + incoming.bodyEnd - incoming.bodyStart);
    } else {
      if (envelope.isMandatory) this.giveBack(new Return(envelope, incoming));
      this.confirms?.add(STORED);
    }
    if (incoming.hasLargeProperties) envelope.headers.releaseProperties();
    incoming.release();
    if (this.flushIsDue) return;
    this.flushIsDue = true;
    this.channel.link.flushAfterRead(this);
  }

  flush(): void {
    this.flushIsDue = false;
    if (!this.steps) this.packer.flush();
    this.confirms?.flush();
  }

  /** Resolves when all that was published, outside an open transaction, has been stored or has failed. */
  async whenSettled(): Promise<void> {
    this.flush();
    if (this.inFlight.size > 0) await new Promise<void>((resolve) => this.onSettled.push(resolve));
  }

  selectConfirms(): void {
    if (this.steps) throw new AmqpError("PRECONDITION_FAILED", "cannot switch from tx to confirm mode");
    const { link, id } = this.channel;
    this.flush();
    this.confirms ??= new Confirms((last, isMultiple, isStored) =>
      link.sender.confirm(id, last, isMultiple, isStored),
    );
  }

  /** From here on a batch is as large as its topic allows, and so atomic. */
  selectTransactions(): void {
    if (this.confirms) throw new AmqpError("PRECONDITION_FAILED", "cannot switch from confirm to tx mode");
    this.flush();
    this.steps ??= [];
    this.written ??= new Written();
    this.packer.maxBatchBytes = Number.POSITIVE_INFINITY;
  }

  /** Resolves with whether every queue has stored its messages. */
  async commit(): Promise<boolean> {
    this.written?.requireAllowed(this.channel.link.host);
    this.packer.flush();
    this.commitFailed = false;
    for (const step of this.takeSteps()) step();
    await this.whenSettled();
    return !this.commitFailed;
  }

  rollBack(): void {
    this.packer.discard();
    this.takeSteps();
  }

  /** What has been published in full goes on its way. */
  close(): void {
    this.isClosed = true;
    this.incoming.release();
    if (this.steps) this.rollBack();
    this.flush();
  }

  onPublished(token: number): void {
    this.settle(token, "stored");
  }

  onPublishFailed(token: number, error: BrokerError, full: readonly QueueDefinition[]): void {
    const { link } = this.channel;
    const { batch, failsBy } = this.inFlight.get(token) as Flight;
    if (failsBy === "commit") this.commitFailed = true;
    // A queue that refuses when full was told to. No other loss may go unnoticed.
    if (error.code !== "QUEUE_FULL") {
      link.onWriteFailed(error);
      if (failsBy === "close") (this.isClosed ? link : this.channel).fail(toAmqpError(error), PUBLISH);
    }
    if (full.length === 0) this.settle(token, "failed");
    else void link.node.hosts.onRefused(batch, full).then(() => this.settle(token, "failed"));
  }

  private send(flight: Flight): void {
    const { intake, outlet, node, host } = this.channel.link;
    const { batch } = flight;
    const { destination } = flight.pack;
    const token = ++this.lastToken;
    this.inFlight.set(token, flight);
    intake.dispatch(batch.length, () => {
      if (typeof destination !== "string") outlet.publish(batch, destination, this, token);
      else void node.replies.send(host.vhost, destination, batch).then(() => this.onPublished(token));
    });
  }

  private settle(token: number, state: "stored" | "failed"): void {
    const { pack, batch } = this.inFlight.get(token) as Flight;
    this.inFlight.delete(token);
    pack.state = state;
    this.channel.link.intake.onSettled(batch.length);
    if (!this.flushIsDue) this.confirms?.flush();
    if (this.inFlight.size > 0 || this.onSettled.length === 0) return;
    for (const resolve of this.onSettled.splice(0)) resolve();
  }

  private giveBack(returned: Return): void {
    if (this.steps) this.defer(returned.sizeBytes, () => returned.send(this.channel));
    else returned.send(this.channel);
  }

  private defer(sizeBytes: number, step: () => void): void {
    this.steps?.push(step);
    this.hold(STEP_OVERHEAD_BYTES + sizeBytes);
  }

  private hold(sizeBytes: number): void {
    this.stepBytes += sizeBytes;
    this.channel.link.intake.addUnfinished(sizeBytes);
  }

  private takeSteps(): (() => void)[] {
    this.channel.link.intake.addUnfinished(-this.stepBytes);
    this.stepBytes = 0;
    this.written &&= new Written();
    return this.steps?.splice(0) ?? [];
  }
}
