import type { QueueDefinition, Queues } from "../../../../queues/types";
import { BatchBuilder } from "../../../../records/batch-builder";
import { WRITER } from "../../../../records/writer";
import { maxBatchBytesFor } from "../../queues/batch-limit";
import type { Fate } from "./confirms";
import type { Destination, Envelope } from "./envelope";
import type { Incoming } from "./incoming";

/** More than the varints around a record's fields can take. */
const RECORD_OVERHEAD_BYTES = 32;
const NO_QUEUES: readonly QueueDefinition[] = [];

/** Messages for one destination, which become one batch. */
export class Pack implements Fate {
  state: Fate["state"] = "pending";
  readonly builder = new BatchBuilder();
  readonly timestamp = Date.now();

  constructor(
    readonly destination: Destination,
    /** A message that would take the batch past this begins another. */
    readonly maxBytes: number,
  ) {}
}

export const queuesOf = (destination: Destination): readonly QueueDefinition[] =>
  typeof destination === "string" ? NO_QUEUES : destination.queues;

export function addRecord(
  builder: BatchBuilder,
  timestamp: number,
  envelope: Envelope,
  incoming: Incoming,
): void {
  builder.begin(timestamp, WRITER.amqp);
  builder.field(null);
  builder.field(incoming.body, incoming.bodyStart, incoming.bodyEnd);
  envelope.headers.appendTo(builder);
  builder.end();
}

/** Gathers a channel's messages by destination. No two open packs share a queue, so each keeps their order. */
export class Packer {
  private readonly open = new Map<Destination, Pack>();
  private readonly byQueue = new Map<QueueDefinition, Pack>();
  private last: Pack | undefined;

  constructor(
    private readonly queues: Queues,
    public maxBatchBytes: number,
    private readonly onPacked: (pack: Pack, batch: Buffer) => void,
  ) {}

  /** Returns the pack that took the message, which is still open. */
  add(envelope: Envelope, incoming: Incoming): Pack {
    const { destination, headers } = envelope;
    let pack = this.last?.destination === destination ? this.last : this.open.get(destination);
    const sizeBytes = RECORD_OVERHEAD_BYTES + headers.sizeBytes + incoming.bodyEnd - incoming.bodyStart;
    if (!pack || pack.builder.sizeBytes + sizeBytes > pack.maxBytes) pack = this.begin(destination);
    this.last = pack;
    addRecord(pack.builder, pack.timestamp, envelope, incoming);
    return pack;
  }

  flush(): void {
    for (const pack of this.open.values()) this.finish(pack);
  }

  discard(): void {
    for (const pack of this.open.values()) {
      this.forget(pack);
      pack.builder.clear();
    }
  }

  private begin(destination: Destination): Pack {
    this.finish(this.open.get(destination));
    for (const queue of queuesOf(destination)) this.finish(this.byQueue.get(queue));
    const pack = new Pack(
      destination,
      maxBatchBytesFor(this.queues, queuesOf(destination), this.maxBatchBytes),
    );
    this.open.set(destination, pack);
    for (const queue of queuesOf(destination)) this.byQueue.set(queue, pack);
    return pack;
  }

  private finish(pack: Pack | undefined): void {
    if (!pack) return;
    this.forget(pack);
    this.onPacked(pack, pack.builder.seal());
  }

  private forget(pack: Pack): void {
    this.last = undefined;
    this.open.delete(pack.destination);
    for (const queue of queuesOf(pack.destination)) this.byQueue.delete(queue);
  }
}
