/** Publishes in rounds. A round has one batch for each partition, and the next fills while it is under way. */
import type { NewMessage } from "../../engine/admin/messages/types";
import { forEachConcurrently } from "../../engine/common/serial";
import type { Client, Outputs } from "../client";
import { patiently } from "./run";

const CONCURRENCY = 8;
/** With `OVERHEAD_BYTES`, this keeps a request within the API's limits of size and of values. */
const MAX_ROUND_BYTES = 1024 * 1024;
/** More than a record, or one of its headers, adds to its contents. */
const OVERHEAD_BYTES = 48;

type Batches = Map<number | undefined, NewMessage[]>;

export class Sender {
  /** Messages that the node has acknowledged. */
  readonly totals = { count: 0, duplicates: 0 };
  /** Of each partition, the offsets from the first message stored to the last. */
  readonly ranges = new Map<number, { partition: number; baseOffset: number; endOffset: number }>();
  /** Rejects with the first failure. It tells a caller that is waiting for input. */
  readonly failure: Promise<never>;
  private fail: (error: unknown) => void = () => {};
  private filling: Batches = new Map();
  private fillingBytes = 0;
  private sending: Promise<void> | undefined;
  private readonly maxBytes: number;

  constructor(
    private readonly client: Client,
    private readonly topic: Pick<Outputs["topics"]["get"], "name" | "maxMessageBytes">,
  ) {
    this.maxBytes = Math.min(MAX_ROUND_BYTES, topic.maxMessageBytes - 2 * OVERHEAD_BYTES);
    this.failure = new Promise((_resolve, reject) => {
      this.fail = reject;
    });
  }

  /** False if the round is full: `await makeRoom()`, and add it again. With no partition, the node picks one. */
  add(partition: number | undefined, message: NewMessage, sizeBytes: number): boolean {
    const costBytes = sizeBytes + OVERHEAD_BYTES * (1 + (message.headers?.length ?? 0));
    if (this.filling.size > 0 && this.fillingBytes + costBytes > this.maxBytes) return false;
    this.fillingBytes += costBytes;
    const batch = this.filling.get(partition);
    if (batch) batch.push(message);
    else this.filling.set(partition, [message]);
    return true;
  }

  /** Sends what has been added, now or after the round that is under way. */
  kick(): void {
    if (this.sending || this.filling.size === 0) return;
    const batches = this.filling;
    this.filling = new Map();
    this.fillingBytes = 0;
    // A round that failed stays in `sending`, so nothing is sent after it.
    this.sending = forEachConcurrently(batches, CONCURRENCY, (batch) => this.send(...batch)).then(() => {
      this.sending = undefined;
      this.kick();
    });
    this.sending.catch(this.fail);
  }

  async makeRoom(): Promise<void> {
    if (this.sending) await this.sending;
    else this.kick();
  }

  async finish(): Promise<void> {
    for (this.kick(); this.sending; ) await this.sending;
  }

  private async send(place: number | undefined, messages: NewMessage[]): Promise<void> {
    const request = { name: this.topic.name, partition: place, messages };
    const { partition, baseOffset, count, duplicates } = await patiently(() =>
      this.client.messages.publish.mutate(request),
    );
    this.totals.count += count;
    this.totals.duplicates += duplicates;
    const first = this.ranges.get(partition)?.baseOffset ?? baseOffset;
    if (count > 0)
      this.ranges.set(partition, { partition, baseOffset: first, endOffset: baseOffset + count });
  }
}
