/** Messages that the broker passes on by itself, packed into as few batches as their order allows. */
import type { Outlet, PublishListener, QueueDefinition, Queues, Targets } from "../../../queues/types";
import { BatchBuilder, type EncodedHeaders } from "../../../records/batch-builder";
import type { NewRecord } from "../../../records/record";
import { NO_TARGETS } from "../routing/router";
import { maxBatchBytesFor } from "./batch-limit";

const MAX_BATCH_BYTES = 256 * 1024;
/** More than the varints around a record's fields, and around a header's, can take. */
const RECORD_OVERHEAD_BYTES = 32;
const HEADER_OVERHEAD_BYTES = 10;

interface Parcel {
  readonly batch: Buffer;
  readonly targets: Targets;
}

/** Deals with a batch that these queues refused for being full. */
export type OnFull = (batch: Buffer, full: readonly QueueDefinition[]) => Promise<void>;

function sizeOf({ key, value, headers }: NewRecord, more: EncodedHeaders | undefined): number {
  let sizeBytes =
    RECORD_OVERHEAD_BYTES + (key?.length ?? 0) + (value?.length ?? 0) + (more?.bytes.length ?? 0);
  for (const header of headers)
    sizeBytes += HEADER_OVERHEAD_BYTES + Buffer.byteLength(header.key) + (header.value?.length ?? 0);
  return sizeBytes;
}

export class Shipment {
  private readonly outlet: Outlet;
  private parcels: Parcel[] = [];
  private readonly builder = new BatchBuilder();
  private targets = NO_TARGETS;
  private maxBatchBytes = 0;

  /** Without `onFull`, a full queue is a failure like any other. */
  constructor(
    private readonly queues: Queues,
    private readonly onFull?: OnFull,
  ) {
    this.outlet = queues.outlet("amqp");
  }

  add(record: NewRecord, attributes: number, targets: Targets, more?: EncodedHeaders): void {
    if (targets.queues.length === 0) return;
    if (targets !== this.targets || this.builder.sizeBytes + sizeOf(record, more) > this.maxBatchBytes) {
      this.seal();
      this.targets = targets;
      this.maxBatchBytes = maxBatchBytesFor(this.queues, targets.queues, MAX_BATCH_BYTES);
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

  private sendParcel({ batch, targets }: Parcel): Promise<{ error: unknown; owed: Parcel } | undefined> {
    return new Promise((resolve) => {
      const onPublishFailed: PublishListener["onPublishFailed"] = (_token, error, full, failed) => {
        const isFull = error.code === "QUEUE_FULL";
        const owed = { batch, targets: failed };
        const fail = (error: unknown): void => resolve({ error, owed });
        if (isFull && this.onFull) this.onFull(batch, full).then(() => resolve(undefined), fail);
        else fail(error);
      };
      const listener = { mayRepeat: true, onPublished: () => resolve(undefined), onPublishFailed };
      this.outlet.publish(batch, targets, listener, 0);
    });
  }
}
