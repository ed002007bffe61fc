/** Consumes a delayed exchange's queue at its home, and routes what has become due. */
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../common/errors";
import type { Logger } from "../../../common/logger";
import { within } from "../../../common/patience";
import type { Consumer, Delivery, QueueDefinition, Queues, Receiver } from "../../../queues/types";
import { type RecordCursor, recordAt } from "../../../records/read-records";
import type { StoredRecord } from "../../../records/record";
import { NO_TARGETS } from "../routing/router";
import type { AmqpModel } from "../topology/model";
import { longField } from "../wire/field-table";
import { addressOf, amqpAttributes } from "./deaths";
import { DELAY_HEADER, delayMsIn } from "./delay-header";
import type { DelayData } from "./directory";
import { Rewriter } from "./rewriter";
import { Shipment } from "./shipment";

const MAX_DUE = 4_096;
const MAX_DUE_BYTES = 8 * 1024 * 1024;
/** Shipments that are being tried again. */
const MAX_UNSENT = 16;
const RETRY_PAUSE_MS = 1_000;

interface Due {
  readonly delivery: Delivery;
  readonly record: StoredRecord;
  readonly attributes: number;
}

export class DelayRelease implements Receiver {
  private consumer: Consumer | undefined;
  private due: Due[] = [];
  private dueBytes = 0;
  private readonly unsent = new Set<Promise<unknown>>();
  private isReleasing = false;
  private isStopped = false;

  constructor(
    private readonly queues: Queues,
    private readonly model: AmqpModel,
    private readonly logger: Logger,
    private readonly queue: QueueDefinition<DelayData>,
  ) {
    void this.persist(async () => {
      this.consumer = await queues.consume(queue, { label: "delayed exchange", prefetch: 0 }, this);
      if (this.isStopped) this.stop();
      else this.consumer.wake();
    });
  }

  get hasRoom(): boolean {
    return this.due.length < MAX_DUE && this.dueBytes < MAX_DUE_BYTES;
  }

  onMessage(delivery: Delivery, cursor: RecordCursor): void {
    this.dueBytes += cursor.recordEnd - cursor.recordStart;
    this.due.push({ delivery, attributes: cursor.attributes, record: recordAt(cursor) });
    if (!this.isReleasing) void this.release();
  }

  onReset(): void {
    this.takeDue();
  }

  onEnded(): void {
    this.stop();
  }

  stop(): void {
    this.isStopped = true;
    void this.consumer?.close();
  }

  private takeDue(): Due[] {
    this.dueBytes = 0;
    return this.due.splice(0);
  }

  private async release(): Promise<void> {
    this.isReleasing = true;
    await nextTurn();
    while (this.due.length > 0 && !this.isStopped) {
      const due = this.takeDue();
      this.consumer?.wake();
      let shipment: Shipment | undefined;
      const sending: Promise<unknown> = this.persist(async () => {
        await this.model.whenCurrent();
        shipment ??= this.pack(due);
        await shipment.send();
        for (const { delivery } of due) this.consumer?.ack(delivery);
      }).then(() => this.unsent.delete(sending));
      this.unsent.add(sending);
      // A target that keeps refusing one message must not hold up those for all others.
      await within(RETRY_PAUSE_MS, sending);
      if (this.unsent.size >= MAX_UNSENT) await Promise.race(this.unsent);
    }
    this.isReleasing = false;
  }

  private pack(due: readonly Due[]): Shipment {
    const { topology, router, deadLetters } = this.model;
    const exchange = topology.exchangeById(this.queue.name);
    const shipment = new Shipment(this.queues, deadLetters.ofRefused);
    const rewriter = new Rewriter({ queueName: "", readsHeaders: true, shipment }, (message, given) => {
      const attributes = amqpAttributes(given);
      // Consumers read a negative delay as one that has been served, and no exchange delays it again.
      message.headers?.set(
        DELAY_HEADER,
        longField(-Math.min(delayMsIn(message.headers), Number.MAX_SAFE_INTEGER)),
      );
      const targets = exchange ? router.route(exchange, addressOf(message, attributes)) : NO_TARGETS;
      return { attributes, targets };
    });
    for (const { record, attributes } of due) rewriter.add(record, attributes, undefined);
    return shipment;
  }

  private async persist(step: () => Promise<void>): Promise<void> {
    for (let attempt = 0; !this.isStopped; attempt++) {
      try {
        return await step();
      } catch (error) {
        const facts = { exchange: this.queue.data.exchange, error: messageOf(error) };
        if (attempt === 0 && !this.isStopped)
          this.logger.warn(facts, "Delayed messages that are due must wait");
        await sleep(RETRY_PAUSE_MS, undefined, { ref: false });
      }
    }
  }
}
