import { BrokerError } from "../../common/errors";
import type { RecordCursor } from "../../records/record-cursor";
import type { Delivery, Process } from "../types";
import {
  creditFor,
  type LinkRequest,
  type Parcel,
  type PollAnswer,
  type ToConsumer,
  type ToHome,
} from "./letters";
import { type Link, type LinkEnd, Outcome } from "./link";
import type { Mail, Sender } from "./mail";

/** Stands at a queue's home for a consumer on another node. */
export class ConsumerProxy implements LinkEnd, Sender<ToConsumer> {
  readonly receiver = this;
  link: Link | undefined;
  private readonly unsettled = new Map<number, Delivery>();
  private lastTag = 0;
  private creditBytes = 0;
  private fields: number[] = [];
  /** Records that lie back to back are one stretch. */
  private stretches: { readonly bytes: Buffer; readonly start: number; end: number }[] = [];
  private lost: ToConsumer["lost"];

  constructor(
    readonly id: string,
    readonly process: Process,
    private readonly polls: boolean,
    private readonly mail: Mail<ToConsumer>,
    private readonly onGone: () => void,
  ) {}

  get hasRoom(): boolean {
    return this.creditBytes > 0;
  }

  onMessage(delivery: Delivery, { bytes, recordStart, recordEnd }: RecordCursor): void {
    const { partition, offset, timestamp, returns, redelivered } = delivery;
    const size = recordEnd - recordStart;
    this.unsettled.set(++this.lastTag, delivery);
    this.creditBytes -= creditFor(size);
    this.fields.push(this.lastTag, partition, offset, timestamp, returns, Number(redelivered), size);
    const last = this.stretches.at(-1);
    if (last?.bytes === bytes && last.end === recordStart) last.end = recordEnd;
    else if (this.stretches.push({ bytes, start: recordStart, end: recordEnd }) === 1 && !this.polls)
      this.mail.post(this.process.nodeId, this);
  }

  onLost(error: BrokerError | undefined): void {
    this.lost = { error: error && { code: error.code, message: error.message } };
    this.mail.post(this.process.nodeId, this);
    this.onGone();
  }

  onLetter({ settled, creditBytes, prefetch }: ToHome): void {
    if (prefetch !== undefined) this.link?.setPrefetch(prefetch);
    for (let at = 0; at < settled.length; at += 2) {
      const tag = settled[at] as number;
      const delivery = this.unsettled.get(tag);
      this.unsettled.delete(tag);
      if (delivery) this.link?.settle(delivery, settled[at + 1] as Outcome);
    }
    this.creditBytes += creditBytes;
    if (creditBytes > 0) this.link?.wake();
  }

  async perform({ action, lastTag }: LinkRequest): Promise<PollAnswer> {
    const { link } = this;
    if (!link) throw new BrokerError("NOT_LEADER", "The consumer is not attached");
    if (action === "close") {
      this.onGone();
      for (const [tag, delivery] of this.unsettled) if (tag > lastTag) link.settle(delivery, Outcome.unseen);
    }
    const left = await link[action]();
    return typeof left === "number" ? { ...this.takeParcel(), left } : undefined;
  }

  takeLetter(): { letter: ToConsumer; sizeBytes: number } {
    if (this.lost) return { letter: { link: this.id, lost: this.lost }, sizeBytes: 0 };
    const parcel = this.takeParcel();
    return { letter: { link: this.id, ...parcel }, sizeBytes: parcel.records.length };
  }

  onUndelivered(): void {
    this.drop();
  }

  /** Its consumer may well come back, so an auto-delete queue waits for that. */
  drop(): void {
    this.onGone();
    void this.link?.close({ mayReturn: true });
  }

  private takeParcel(): Parcel {
    const parts = this.stretches.map(({ bytes, start, end }) => bytes.subarray(start, end));
    const records = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
    // A typed array crosses as its bytes, and any other a number at a time.
    const parcel = { fields: new Float64Array(this.fields), records };
    this.fields = [];
    this.stretches = [];
    return parcel;
  }
}
