/** What one connection gets at QoS 1 and 2: its session's queue, in order, as fast as the client takes it. */
import type { BrokerError } from "../../../common/errors";
import type { Consumer, Delivery, QueueDefinition, Receiver } from "../../../queues/types";
import { RecordCursor } from "../../../records/record-cursor";
import { mqttQosOf } from "../../../records/writer";
import type { Connection } from "../../socket/connection";
import type { Permit } from "../access/permit";
import type { DropReason } from "../publishing/types";
import { StoredMessage } from "../records/stored-message";
import { isReference, referenceAt } from "../relay/reference";
import type { Reference } from "../relay/types";
import type { Source } from "../subscriptions/types";
import { PACKET, PUBLISH_FLAG, REASON } from "../wire/constants";
import { MqttError } from "../wire/errors";
import { NO_IDENTIFIERS, type PublishWriter } from "../wire/publish-writer";
import { TopicName } from "../wire/topic-name";
import { Flights } from "./flights";
import type { Grants } from "./grants";
import { FAIR_UNSENT_BYTES } from "./live-sender";
import type { Overtakers } from "./overtakers";
import type { Receipts } from "./receipts";
import type { RetainedSender } from "./retained-sender";
import type { Line, MqttNode } from "./types";
import { packetIdOf } from "./unacked";

/** Telegraf acknowledges only when it has written out up to 1,000 messages, so this must be well above that. */
export const MAX_IN_FLIGHT = 4096;

const message = new StoredMessage();
const heldRecord = RecordCursor.loose();

export interface QueueSenderParts {
  readonly node: MqttNode;
  readonly socket: Connection;
  readonly line: Line;
  readonly writer: PublishWriter;
  readonly grants: Grants;
  readonly receipts: Receipts;
  /** Absent for a client with no user. */
  readonly permit: Permit | undefined;
  readonly receiveMaximum: number;
  readonly client: { readonly overtakers: Overtakers | undefined; retainedSender(): RetainedSender };
}

export class QueueSender implements Receiver {
  /** Present once the queue is consumed. */
  flights: Flights | undefined;
  private consumer: Consumer | undefined;
  private readonly opened: Promise<void>;
  private readonly window: number;
  private topic = TopicName.of("");
  /** All up to here were sent or dropped on this connection. */
  private doneOffset = -1;
  /** Waits for its packet id to be free, for the record that it refers to, or for `recheck`. */
  private held: { readonly delivery: Delivery; readonly bytes: Buffer; readonly at: number } | undefined;
  /** Of the last retained message that the store was asked about. */
  private recheck: { readonly offset: number; isReplaced?: boolean } | undefined;
  private owesWake = false;

  constructor(
    queue: QueueDefinition,
    private readonly parts: QueueSenderParts,
  ) {
    this.window = Math.min(parts.receiveMaximum, MAX_IN_FLIGHT);
    this.opened = this.open(queue).catch((error) => parts.line.fail(error));
  }

  get hasRoom(): boolean {
    const { socket } = this.parts;
    const hasRoom =
      !this.held &&
      (this.flights as Flights).count < this.window &&
      socket.unsentBytes < FAIR_UNSENT_BYTES &&
      !socket.isEnding;
    this.owesWake ||= !hasRoom;
    return hasRoom;
  }

  onMessage(delivery: Delivery, record: RecordCursor): void {
    const flights = this.flights as Flights;
    if (delivery.offset <= this.doneOffset) flights.adopt(delivery);
    else this.offer(delivery, record);
    flights.onDelivered(delivery.offset);
  }

  onReset(): void {
    this.held = undefined;
    this.flights?.onReset();
    this.onRoom();
  }

  onEnded({ code, message }: BrokerError): void {
    this.parts.line.fail(
      new MqttError(code === "QUEUE_IN_USE" ? REASON.sessionTakenOver : REASON.unspecifiedError, message),
    );
  }

  /** Whatever held messages back may have passed. */
  readonly onRoom = (): void => {
    const { held } = this;
    if (held && !this.parts.socket.isEnding) {
      const { delivery, bytes, at } = held;
      this.held = undefined;
      this.offer(delivery, heldRecord.standOn(bytes, at, delivery.offset, delivery.timestamp));
    }
    if (!this.owesWake || this.held) return;
    this.owesWake = false;
    this.consumer?.wake();
  };

  async close(): Promise<void> {
    await this.opened;
    await this.consumer?.close();
  }

  private async open(queue: QueueDefinition): Promise<void> {
    const { node, socket, receipts, line } = this.parts;
    const options = { label: socket.client.id, prefetch: this.window, takesOver: true };
    this.consumer = await node.broker.queues.consume(queue, options, this);
    this.flights = new Flights(this.consumer, receipts, line, this.onRoom);
    this.consumer.wake();
  }

  private offer(delivery: Delivery, record: RecordCursor): void {
    if (this.trySend(delivery, record)) this.doneOffset = delivery.offset;
    else this.held = { delivery, bytes: record.bytes, at: record.recordStart };
  }

  private trySend(delivery: Delivery, record: RecordCursor): boolean {
    const flights = this.flights as Flights;
    const { receipts, node } = this.parts;
    if (flights.blocks(delivery.offset)) return false;
    const reference = isReference(record) ? referenceAt(record) : undefined;
    const qos = reference ? reference.qos : mqttQosOf(record.attributes);
    if (qos === 2 && receipts.wasReceived(delivery.offset)) {
      this.release(delivery, reference);
    } else if (!reference) {
      const { bytes, keyStart, keyLength } = record;
      if (!this.topic.isAt(bytes, keyStart, keyStart + keyLength))
        this.topic = TopicName.at(bytes, keyStart, keyStart + keyLength);
      return this.send(delivery, record, qos, undefined, undefined);
    } else if (qos === 2 && receipts.isRepeat(reference)) {
      this.consumer?.ack(delivery);
    } else {
      const resolved = node.relay.references.resolve(reference, this.onRoom);
      if (!resolved) return false;
      if (resolved === "gone") {
        this.parts.line.countDrops("gone", 1);
        this.giveUp(delivery, qos, reference);
      } else {
        if (this.topic.text !== resolved.mqttTopic) this.topic = TopicName.of(resolved.mqttTopic);
        this.send(delivery, resolved.record, qos, reference, resolved.source);
      }
    }
    return true;
  }

  private send(
    delivery: Delivery,
    record: RecordCursor,
    qos: number,
    reference: Reference | undefined,
    source: Source | undefined,
  ): boolean {
    const { writer, grants, socket, permit } = this.parts;
    const { redelivered } = delivery;
    if (permit && !permit.covers(this.topic)) {
      // It was queued under other rules.
      this.giveUp(delivery, qos, reference);
      return true;
    }
    message.read(record);
    // The client may hold the id of a message that it was sent at QoS 2, and then waits for the rest.
    if (
      Number.isFinite(message.expiresAt) &&
      message.expiresAt <= Date.now() &&
      !(qos === 2 && redelivered)
    ) {
      this.drop(delivery, "expired");
      return true;
    }
    // Only this node's own records may say why they are in the queue.
    const retainedFor = reference ? undefined : message.retainedFor;
    const isOutdated = retainedFor !== undefined && this.isOutdated(record, retainedFor);
    if (isOutdated === undefined) return false;
    if (isOutdated) {
      this.giveUp(delivery, qos, reference);
      return true;
    }
    const filter = reference ? reference.share || undefined : (retainedFor ?? message.share);
    const grant = grants.of(this.topic, filter, source, message.publisher);
    const retain = retainedFor !== undefined || (message.retain && grant?.retainAsPublished);
    const flags = (qos << 1) | (redelivered ? PUBLISH_FLAG.dup : 0) | (retain ? PUBLISH_FLAG.retain : 0);
    const packetId = packetIdOf(delivery.offset);
    if (!writer.write(this.topic, message, flags, packetId, grant?.identifiers ?? NO_IDENTIFIERS)) {
      this.drop(delivery, "tooLarge");
      return true;
    }
    if (message.retain) this.parts.client.overtakers?.note(this.topic.text, record.timestamp, message);
    if (qos === 2) this.flights?.addExchange(packetId, delivery, reference, "sent");
    else this.flights?.add(delivery);
    socket.wake();
    return true;
  }

  /** For a retained message. Undefined while the store is being asked. */
  private isOutdated({ offset, timestamp }: RecordCursor, filter: string): boolean | undefined {
    if (this.recheck?.offset === offset) return this.recheck.isReplaced;
    const { client, line } = this.parts;
    const wasOvertaken = client.overtakers?.wasOvertaken(this.topic.text, timestamp, message);
    if (wasOvertaken !== undefined) return wasOvertaken;
    this.recheck = { offset };
    client
      .retainedSender()
      .isReplaced(this.topic.text, timestamp, message.payload, filter)
      .then((isReplaced) => {
        this.recheck = { offset, isReplaced };
        this.onRoom();
      })
      .catch((error) => line.fail(error));
    return undefined;
  }

  /** If it was sent before, the client may hold its id, and would take that id's next message for a repeat. */
  private giveUp(delivery: Delivery, qos: number, reference: Reference | undefined): void {
    if (qos === 2 && delivery.redelivered) this.release(delivery, reference);
    else this.consumer?.ack(delivery);
  }

  private release(delivery: Delivery, reference: Reference | undefined): void {
    const { line } = this.parts;
    const packetId = packetIdOf(delivery.offset);
    this.flights?.addExchange(packetId, delivery, reference, "released");
    line.replies.ack(PACKET.pubrel, packetId);
    line.wake();
  }

  private drop(delivery: Delivery, reason: DropReason): void {
    this.parts.line.countDrops(reason, 1);
    this.consumer?.ack(delivery);
  }
}
