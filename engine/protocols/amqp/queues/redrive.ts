/**
 * Moves dead letters back to the queues that they died in, and to no others that their exchange feeds. Each
 * leaves its queue only once the other has committed it, so a crash may repeat a few and loses none.
 */
import type { Identity } from "../../../access/types";
import { BrokerError } from "../../../common/errors";
import { Pacer } from "../../../common/pacer";
import type { Consumer, Delivery, Queues, Receiver, Targets } from "../../../queues/types";
import { type RecordCursor, recordAt } from "../../../records/read-records";
import type { StoredRecord } from "../../../records/record";
import { WRITER } from "../../../records/writer";
import { type Message, messageOf, recordOf, withoutUnvouched } from "../records/message";
import type { HostEntry } from "../topology/entries";
import type { AmqpQueue } from "../topology/types";
import { revive } from "./deaths";
import type { QueueDirectory } from "./directory";
import { Shipment } from "./shipment";

const CHUNK_MESSAGES = 1_000;
const CHUNK_BYTES = 4 * 1024 * 1024;
/** Those that stay are held until the end, so that it can get past them. */
const MAX_SKIPPED = 100_000;

export interface RedriveOrder {
  readonly host: HostEntry;
  readonly source: AmqpQueue;
  readonly to: AmqpQueue | undefined;
  /** Who ordered it. It ends at the first message that they may not move. */
  readonly identity?: Identity | undefined;
}

/** The message as it would be sent, and where; nowhere if it is no dead letter or its queue is gone. */
export function redriven(
  directory: QueueDirectory,
  { host, source, to }: RedriveOrder,
  record: StoredRecord,
): { message: Message; target: AmqpQueue | undefined } {
  const message = messageOf(record, source.data.name);
  const origin = revive(message);
  const target = to ?? (origin === undefined ? undefined : directory.find(host, origin));
  return { message, target: target === source || target?.deleted ? undefined : target };
}

export class Redrive implements Receiver {
  readonly hasRoom = true;
  moved = 0;
  skipped = 0;
  private taken: { delivery: Delivery; record: StoredRecord } | undefined;
  private interruption: BrokerError | undefined;
  private readonly shipment: Shipment;
  private readonly targetsByQueue = new Map<AmqpQueue, Targets>();
  private readonly packed: Delivery[] = [];
  private packedBytes = 0;
  /** Taken, and not moved so far. */
  private readonly held = new Set<Delivery>();

  constructor(
    private readonly queues: Queues,
    private readonly directory: QueueDirectory,
    private readonly order: RedriveOrder,
  ) {
    this.shipment = new Shipment(queues);
  }

  onMessage(delivery: Delivery, cursor: RecordCursor): void {
    this.held.add(delivery);
    this.taken = { delivery, record: withoutUnvouched(recordAt(cursor), cursor.attributes) };
  }

  onReset(): void {
    this.interruption = new BrokerError("NOT_LEADER", "The queue has moved to another node");
  }

  onEnded(error: BrokerError): void {
    this.interruption = error;
  }

  /** Looks at `count` messages at most, so it ends even if they die again as fast as they return. */
  async run(count: number): Promise<void> {
    // One that polls is no consumer, so it neither waits behind an active one nor sets off an auto-delete.
    const options = { label: "redrive", prefetch: 0, polls: true };
    const consumer = await this.queues.consume(this.order.source, options, this);
    try {
      const pacer = new Pacer();
      for (let seen = 0; seen < count && !this.interruption; seen++) {
        if (pacer.due) await pacer.rest();
        if ((await consumer.poll()) === undefined || !this.taken) break;
        await this.move(consumer, this.taken);
      }
      await this.flush(consumer);
      if (this.interruption) throw this.interruption;
    } finally {
      // Closing would count a return for each, and the queue's delivery limit would drop them in the end.
      for (const delivery of this.held) consumer.putBack(delivery);
      await consumer.close();
    }
  }

  private async move(consumer: Consumer, { delivery, record }: NonNullable<Redrive["taken"]>): Promise<void> {
    const { message, target } = redriven(this.directory, this.order, record);
    if (!target) {
      if (++this.skipped >= MAX_SKIPPED)
        this.interruption = new BrokerError(
          "OPERATION_REFUSED",
          "Too many messages have no queue to return to",
        );
      return;
    }
    if (!this.mayMoveTo(target)) return;
    // It goes alone where it may be refused, so that it is clear which messages have moved.
    const goesAlone = target.rules.refusesWhenFull;
    if (goesAlone) await this.flush(consumer);
    const targets = this.targetsByQueue.get(target) ?? { partitions: [], queues: [target] };
    this.targetsByQueue.set(target, targets);
    this.shipment.add(recordOf(message, Date.now()), WRITER.amqp, targets);
    this.packed.push(delivery);
    this.packedBytes += message.body.length;
    if (goesAlone || this.packed.length >= CHUNK_MESSAGES || this.packedBytes >= CHUNK_BYTES)
      await this.flush(consumer);
  }

  private mayMoveTo(target: AmqpQueue): boolean {
    const { identity, source, host } = this.order;
    try {
      identity?.requireCapability("operate");
      identity?.require("read", "topic", source.data.name, host.name);
      identity?.require("write", "topic", target.data.name, host.name);
    } catch (error) {
      this.interruption = error as BrokerError;
    }
    return !this.interruption;
  }

  private async flush(consumer: Consumer): Promise<void> {
    await this.shipment.send();
    // A publish to a queue that has been deleted is no failure, and would lose the messages.
    const gone = [...this.targetsByQueue.keys()].find(({ deleted }) => deleted);
    if (gone)
      throw new BrokerError("QUEUE_NOT_FOUND", `The queue ${JSON.stringify(gone.data.name)} was deleted`);
    this.targetsByQueue.clear();
    this.moved += this.packed.length;
    this.packedBytes = 0;
    for (const delivery of this.packed.splice(0)) {
      this.held.delete(delivery);
      consumer.ack(delivery);
    }
  }
}
