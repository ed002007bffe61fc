/** Messages that the broker passes on by itself, packed into as few batches as their order allows. */
import type { BrokerError } from "../../../common/errors";
import type { Outlet, QueueDefinition, Targets } from "../../../queues/types";
import { BatchBuilder, type EncodedHeaders } from "../../../records/batch-builder";
import type { NewRecord } from "../../../records/record";
import { NO_TARGETS } from "../routing/router";

const MAX_BATCH_BYTES = 256 * 1024;

interface Parcel {
  readonly batch: Buffer;
  readonly targets: Targets;
}

/** Deals with a batch that these queues refused for being full. */
export type OnFull = (batch: Buffer, full: readonly QueueDefinition[]) => Promise<void>;

export class Shipment {
  private parcels: Parcel[] = [];
  private readonly builder = new BatchBuilder();
  private targets = NO_TARGETS;
  private maxBatchBytes = 0;

  /** Without `onFull`, a full queue is a failure like any other. */
  constructor(
    private readonly outlet: Outlet,
    private readonly onFull?: OnFull,
  ) {}

  add(record: NewRecord, attributes: number, targets: Targets, more?: EncodedHeaders): void {
    if (targets.queues.length === 0) return;
    const sizeBytes = this.builder.sizeBytes + (record.value?.length ?? 0);
    if (targets !== this.targets || sizeBytes > this.maxBatchBytes) {
      this.seal();
      this.targets = targets;
      // Such a queue takes or refuses a batch whole.
      this.maxBatchBytes = targets.queues.some(({ rules }) => rules.refusesWhenFull) ? 0 : MAX_BATCH_BYTES;
    }
    this.builder.add(record, attributes, more);
  }

  /** Resolves when all is committed. After a rejection, the next call sends only what is still owed. */
  async send(): Promise<void> {
    this.seal();
    const outcomes = await Promise.all(this.parcels.map((parcel) => this.sendParcel(parcel)));
    const failures = outcomes.filter((failure) => failure !== undefined);
    this.parcels = failures.map(({ owed }) => owed);
    if (failures[0]) throw failures[0].error;
  }

  private seal(): void {
    if (this.builder.count > 0) this.parcels.push({ batch: this.builder.seal(), targets: this.targets });
  }

  private sendParcel(parcel: Parcel): Promise<{ error: unknown; owed: Parcel } | undefined> {
    const { batch, targets } = parcel;
    return new Promise((resolve) => {
      const onPublishFailed = (_: number, error: BrokerError, full: readonly QueueDefinition[]): void => {
        const isFull = error.code === "QUEUE_FULL";
        const owed = isFull ? { batch, targets: { ...targets, queues: full } } : parcel;
        const fail = (error: unknown): void => resolve({ error, owed });
        if (isFull && this.onFull) this.onFull(batch, full).then(() => resolve(undefined), fail);
        else fail(error);
      };
      const listener = { mayRepeat: true, onPublished: () => resolve(undefined), onPublishFailed };
      this.outlet.publish(batch, targets, listener, 0);
    });
  }
}
