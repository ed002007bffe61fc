/**
 * A relay's consumer, at its home. It acks a record once its references are committed. A round begins only when
 * the one before is in every session's queue, so a session sees each partition with repeats but with no gap.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../common/errors";
import type { Consumer, Delivery, QueueDefinition, Receiver } from "../../../queues/types";
import type { RecordCursor } from "../../../records/record-cursor";
import type { Partition, Topic } from "../../../topics/types";
import { publishTo } from "../publishing/parcel";
import type { Audiences, Recipients } from "./audience";
import type { Backlogs } from "./backlogs";
import type { RelayContext } from "./context";
import type { LiveDelivery } from "./live";
import { capturedKeyOf, isMqttTopic, isRelayed, qosOf, sourceOf } from "./origin";
import type { ReferenceCache } from "./reference-cache";
import { Round } from "./round";

const RETRY_MS = 250;
const OPTIONS = { label: "MQTT subscribers", prefetch: 0, takesOver: true } as const;

export interface PumpContext extends RelayContext {
  readonly audiences: Audiences;
  readonly backlogs: Backlogs;
  readonly live: LiveDelivery;
  readonly references: ReferenceCache;
}

export class Pump implements Receiver {
  /** Resolves once it consumes, or has been stopped. */
  readonly started: Promise<void>;
  /** Its owner clears this, to tell whether it is idle. */
  wasUsed = true;
  /** By its owner, or by a consumer that took the queue over, such as a late one of its last home. */
  isStopped = false;
  private formerFilters: readonly string[] = [];
  private consumer: Consumer | undefined;
  private next: Round | undefined;
  private sent: Round | undefined;
  /** By partition, the last offset that it was given. */
  private readonly seen: number[] = [];
  private readonly partitionIds: number[] = [];
  private readonly hasMqttName: boolean;
  private shipping: Promise<void> | undefined;
  private awaitsTables = false;

  constructor(
    private readonly context: PumpContext,
    private readonly queue: QueueDefinition,
    private readonly topic: Topic,
    /** Those of the topic when it last looked. */
    public filters: readonly string[],
  ) {
    this.hasMqttName = isMqttTopic(topic.name);
    this.started = this.persist(async () => {
      this.consumer = await context.queues.consume(queue, OPTIONS, this);
      this.consumer.wake();
    });
  }

  get hasRoom(): boolean {
    const { subscriptions, queues } = this.context;
    if (subscriptions.isCurrent && queues.isCurrent) return !this.next?.isFull && !this.isStopped;
    if (!this.awaitsTables) void this.wakeWhenCurrent();
    return false;
  }

  onMessage(delivery: Delivery, record: RecordCursor): void {
    this.wasUsed = true;
    this.seen[delivery.partition] = delivery.offset;
    if (isRelayed(record) && this.pass(delivery, record)) {
      this.next?.deliveries.push(delivery);
      this.shipping ??= this.ship();
    } else {
      this.consumer?.ack(delivery);
    }
  }

  /** Whether every subscriber has, or has in its queue, all of a partition below `endOffset`. */
  hasPassed(index: number, endOffset: number): boolean {
    const isOwed = ({ partition, offset }: Delivery): boolean => partition === index && offset < endOffset;
    if ((this.seen[index] ?? -1) < endOffset - 1) return false;
    return !this.sent?.deliveries.some(isOwed) && !this.next?.deliveries.some(isOwed);
  }

  /** What was not shipped comes again. */
  onReset(): void {
    this.next = undefined;
    this.consumer?.wake();
  }

  onEnded(): void {
    this.isStopped = true;
  }

  /** Resolves when no reference of its is on the way any more. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.started;
    await this.shipping;
    await this.consumer?.close();
  }

  /** Returns whether some session is to get a reference. */
  private pass(delivery: Delivery, record: RecordCursor): boolean {
    const { partition, offset } = delivery;
    const { topics, audiences, backlogs, references } = this.context;
    const { topic } = this;
    backlogs.note(this.queue);
    if (this.filters !== topic.settings.mqttFilters)
      [this.formerFilters, this.filters] = [this.filters, topic.settings.mqttFilters];
    const key = capturedKeyOf(topics, topic, this.formerFilters, record);
    const isKeyed = key !== undefined;
    const mqttTopic = key ?? topic.name;
    if (!isKeyed && !this.hasMqttName) return false;

    this.partitionIds[partition] ??= (topics.partition(topic, partition) as Partition).id;
    const partitionId = this.partitionIds[partition];
    const audience = audiences.of(mqttTopic, qosOf(record), sourceOf(record, isKeyed), {
      partitionId,
      offset,
    });
    let isQueued = this.serve(audience, delivery, record, key);
    for (const share of audience.shares) {
      const member = share.pick(offset);
      if (member && this.serve(member, delivery, record, key)) isQueued = true;
    }
    if (isQueued) references.keep(topic.id, partition, record);
    return isQueued;
  }

  /** Returns whether any of them is to get a reference. `key` is the record's MQTT topic, if it is keyed. */
  private serve(
    { live, queued }: Recipients,
    { partition, offset, redelivered }: Delivery,
    record: RecordCursor,
    key: string | undefined,
  ): boolean {
    const { topic } = this;
    // QoS 0 is at most once.
    if (live.length > 0 && !redelivered) this.context.live.send(key ?? topic.name, record, live);
    for (const targets of queued) {
      this.next ??= new Round();
      const { qos, share } = targets;
      this.next.add(targets, {
        topicId: topic.id,
        partition,
        offset,
        isKeyed: key !== undefined,
        qos,
        share,
      });
    }
    return queued.length > 0;
  }

  private async ship(): Promise<void> {
    const outlet = this.context.queues.outlet("mqtt");
    // The rest of this turn's records join the first round.
    await undefined;
    for (let round = this.next; round && !this.isStopped; round = this.next) {
      this.next = undefined;
      this.sent = round;
      if (round.isFull) this.consumer?.wake();
      await Promise.all(
        round
          .seal()
          .map(({ batch, queues }) =>
            this.persist(() => publishTo(outlet, batch, { partitions: [], queues })),
          ),
      );
      if (!this.isStopped) for (const delivery of round.deliveries) this.consumer?.ack(delivery);
    }
    this.shipping = this.sent = undefined;
  }

  private async wakeWhenCurrent(): Promise<void> {
    const { subscriptions, queues } = this.context;
    this.awaitsTables = true;
    await this.persist(() => Promise.all([subscriptions.whenCurrent(), queues.whenCurrent()]));
    // One table may have lapsed while the other came back, so this must not be a loop with no turn in it.
    await sleep(1);
    this.awaitsTables = false;
    this.consumer?.wake();
  }

  /** Tries until it works, or the pump is stopped. */
  private async persist(attempt: () => Promise<unknown>): Promise<void> {
    for (let failures = 0; !this.isStopped && !this.queue.deleted; failures++) {
      try {
        return void (await attempt());
      } catch (error) {
        const fields = { topic: this.topic.name, reason: messageOf(error) };
        if (failures === 0 && !this.isStopped) this.context.logger.warn(fields, "MQTT subscribers must wait");
      }
      await sleep(RETRY_MS);
    }
  }
}
