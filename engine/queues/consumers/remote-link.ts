import type { PeerCalls } from "../../cluster/peers";
import { BrokerError } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import { RecordCursor } from "../../records/record-cursor";
import type { Delivery } from "../types";
import {
  creditFor,
  FIELDS_PER_MESSAGE,
  type LinkRequest,
  type Parcel,
  type PollAnswer,
  type ToConsumer,
  type ToHome,
  WINDOW_BYTES,
} from "./letters";
import { type Link, type LinkEnd, Outcome } from "./link";
import type { Mail, Sender } from "./mail";

const cursor = RecordCursor.loose();

interface RemoteDelivery extends Delivery {
  readonly link: RemoteLink;
  readonly tag: number;
}

interface Arrival {
  readonly delivery: RemoteDelivery;
  readonly records: Buffer;
  readonly start: number;
  readonly size: number;
}

/** A consumer's link to a home on another node. Any doubt about a call ends it, and a new one takes its place. */
export class RemoteLink implements Link, Sender<ToHome> {
  /** Both are set once the home has answered. */
  nodeId = -1;
  term = "";
  isGone = false;
  private readonly arrived = new Fifo<Arrival>();
  private lastTag = 0;
  private settled: number[] = [];
  private creditBytes = WINDOW_BYTES;
  private newPrefetch: number | undefined;
  private isCancelled = false;
  private isScheduled = false;

  constructor(
    readonly id: string,
    private readonly end: LinkEnd,
    private readonly peers: PeerCalls,
    private readonly mail: Mail<ToHome>,
    private readonly onGone: () => void,
  ) {}

  wake(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    queueMicrotask(() => {
      this.isScheduled = false;
      this.passOn();
    });
  }

  setPrefetch(prefetch: number): void {
    this.newPrefetch = prefetch;
    this.mail.post(this.nodeId, this);
  }

  settle(delivery: Delivery, outcome: Outcome): void {
    const { link, tag } = delivery as RemoteDelivery;
    if (link === this && this.settled.push(tag, outcome) === 2) this.mail.post(this.nodeId, this);
  }

  async poll(): Promise<number | undefined> {
    const answer = await this.request("poll").catch(() => undefined);
    if (!answer || this.isGone) return undefined;
    this.unpack(answer);
    if (this.isCancelled) this.passOn();
    else this.pass(this.arrived.shift() as Arrival);
    return this.isCancelled ? undefined : answer.left;
  }

  async whenStored(): Promise<void> {
    await this.request("whenStored");
  }

  async cancel(): Promise<void> {
    this.isCancelled = true;
    this.passOn();
    await this.request("cancel").catch(() => {});
  }

  async close(): Promise<void> {
    this.isCancelled = true;
    this.passOn();
    const closed = this.request("close");
    this.isGone = true;
    await closed.catch(() => {});
    this.onGone();
  }

  onLetter({ lost, fields, records }: ToConsumer): void {
    if (lost) this.lose(lost.error && new BrokerError(lost.error.code, lost.error.message));
    else if (fields && records) this.unpack({ fields, records });
    this.passOn();
  }

  takeLetter(): { letter: ToHome; sizeBytes: number } {
    const letter = {
      link: this.id,
      settled: this.settled,
      creditBytes: this.isCancelled ? 0 : this.creditBytes,
      prefetch: this.newPrefetch,
    };
    this.newPrefetch = undefined;
    this.settled = [];
    this.creditBytes = 0;
    return { letter, sizeBytes: 0 };
  }

  onUndelivered(): void {
    this.lose(undefined);
  }

  lose(error: BrokerError | undefined): void {
    if (this.isGone) return;
    this.isGone = true;
    this.onGone();
    this.end.onLost(error);
  }

  private async request(action: LinkRequest["action"]): Promise<PollAnswer> {
    if (this.isGone) throw new BrokerError("NOT_LEADER", "The queue has changed its home");
    this.mail.flush(this.nodeId);
    try {
      return await this.peers.call<PollAnswer>(this.nodeId, "queue.link", {
        link: this.id,
        action,
        lastTag: this.lastTag,
      });
    } catch (error) {
      this.lose(undefined);
      throw error;
    }
  }

  private unpack({ fields, records }: Parcel): void {
    for (let at = 0, start = 0; at < fields.length; at += FIELDS_PER_MESSAGE) {
      const field = (index: number): number => fields[at + index] as number;
      const delivery = {
        link: this,
        tag: field(0),
        partition: field(1),
        offset: field(2),
        timestamp: field(3),
        returns: field(4),
        redelivered: field(5) === 1,
      };
      this.lastTag = delivery.tag;
      this.arrived.push({ delivery, records, start, size: field(6) });
      start += field(6);
    }
  }

  private passOn(): void {
    while (!this.isGone && this.arrived.length > 0 && (this.isCancelled || this.end.receiver.hasRoom)) {
      const arrival = this.arrived.shift() as Arrival;
      if (this.isCancelled) this.settle(arrival.delivery, Outcome.unseen);
      else this.pass(arrival);
    }
    if (this.creditBytes >= WINDOW_BYTES / 4 && !this.isGone) this.mail.post(this.nodeId, this);
  }

  private pass({ delivery, records, start, size }: Arrival): void {
    this.creditBytes += creditFor(size);
    this.end.receiver.onMessage(
      delivery,
      cursor.standOn(records, start, delivery.offset, delivery.timestamp),
    );
  }
}
