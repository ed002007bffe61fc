/** Just enough of an AMQP client for the demo: one channel, small messages, and no waiting for answers. */
import type { Socket } from "node:net";
import { ByteWriter, uint32At } from "../../engine/protocols/amqp/wire/bytes";
import { textField } from "../../engine/protocols/amqp/wire/field-table";
import {
  BASIC_CLASS,
  FRAME,
  FRAME_END,
  FRAME_HEAD_BYTES,
  FRAME_OVERHEAD_BYTES,
  PROTOCOL_HEADER,
} from "../../engine/protocols/amqp/wire/frames";
import { decodeMethod, encodeMethod } from "../../engine/protocols/amqp/wire/methods";
import { flagOf, PROPERTY } from "../../engine/protocols/amqp/wire/properties";
import { connectToOwn, type OwnAddress } from "../own-clients";

const CHANNEL = 1;
const FRAME_SIZE_AT = 3;
const PERSISTENT = 2;

export interface Received {
  readonly deliveryTag: number;
  body: string;
}

function frame(type: number, fill: (writer: ByteWriter) => void): Buffer {
  const writer = new ByteWriter();
  writer.uint8(type);
  writer.uint16(CHANNEL);
  const sizeAt = writer.beginSection();
  fill(writer);
  writer.endSection(sizeAt);
  writer.uint8(FRAME_END);
  return writer.toBuffer();
}

export class AmqpClient {
  /** Delivered, and not yet settled. */
  readonly inbox: Received[] = [];
  private readonly socket: Socket;
  private unread = Buffer.alloc(0);
  private deliveryTag = 0;

  constructor(address: OwnAddress, name: string) {
    this.socket = connectToOwn(address).on("error", () => {});
    this.socket.on("data", (chunk: Buffer) => this.read(chunk));
    const clientProperties = new Map([
      ["product", textField("BraidMQ demo")],
      ["connection_name", textField(name)],
    ]);
    const login = { mechanism: "PLAIN", response: Buffer.from("\0guest\0guest"), locale: "en_US" };
    this.send(
      PROTOCOL_HEADER,
      encodeMethod(0, "connection.start-ok", { clientProperties, ...login }),
      encodeMethod(0, "connection.tune-ok", { channelMax: CHANNEL, frameMax: 131_072, heartbeat: 0 }),
      encodeMethod(0, "connection.open", { virtualHost: "/", capabilities: "", insist: false }),
      encodeMethod(CHANNEL, "channel.open", { outOfBand: "" }),
    );
  }

  get isOpen(): boolean {
    return !this.socket.destroyed;
  }

  publish(exchange: string, routingKey: string, json: object): void {
    const body = Buffer.from(JSON.stringify(json));
    this.send(
      encodeMethod(CHANNEL, "basic.publish", {
        ticket: 0,
        exchange,
        routingKey,
        mandatory: false,
        immediate: false,
      }),
      frame(FRAME.header, (writer) => {
        writer.uint16(BASIC_CLASS);
        writer.uint16(0);
        writer.uint64(body.length);
        writer.uint16(flagOf(PROPERTY["content-type"]) | flagOf(PROPERTY["delivery-mode"]));
        writer.shortString("application/json");
        writer.uint8(PERSISTENT);
      }),
      frame(FRAME.body, (writer) => writer.copy(body)),
    );
  }

  consume(queue: string, consumerTag: string, prefetchCount: number): void {
    const flags = { noLocal: false, noAck: false, exclusive: false, noWait: false };
    this.send(
      encodeMethod(CHANNEL, "basic.qos", { prefetchSize: 0, prefetchCount, global: false }),
      encodeMethod(CHANNEL, "basic.consume", {
        ticket: 0,
        queue,
        consumerTag,
        ...flags,
        arguments: new Map(),
      }),
    );
  }

  settle({ deliveryTag }: Received, outcome: "ack" | "requeue" | "reject"): void {
    this.send(
      outcome === "ack"
        ? encodeMethod(CHANNEL, "basic.ack", { deliveryTag, multiple: false })
        : encodeMethod(CHANNEL, "basic.reject", { deliveryTag, requeue: outcome === "requeue" }),
    );
  }

  hangUp(): void {
    this.socket.destroy();
  }

  private send(...frames: Buffer[]): void {
    this.socket.write(Buffer.concat(frames));
  }

  private read(chunk: Buffer): void {
    let bytes = Buffer.concat([this.unread, chunk]);
    while (bytes.length >= FRAME_OVERHEAD_BYTES) {
      const end = FRAME_HEAD_BYTES + uint32At(bytes, FRAME_SIZE_AT);
      if (end >= bytes.length) break;
      this.onFrame(bytes[0], bytes.subarray(FRAME_HEAD_BYTES, end));
      bytes = bytes.subarray(end + 1);
    }
    this.unread = bytes;
  }

  /** A message counts from its header on, since one with an empty body has no more frames. */
  private onFrame(type: number | undefined, payload: Buffer): void {
    if (type === FRAME.header) this.inbox.push({ deliveryTag: this.deliveryTag, body: "" });
    const latest = this.inbox.at(-1);
    if (type === FRAME.body && latest) latest.body += payload;
    if (type !== FRAME.method) return;
    const method = decodeMethod(payload, 0, payload.length);
    if (method.name === "basic.deliver") this.deliveryTag = method.deliveryTag;
    if (method.name === "channel.close" || method.name === "connection.close") this.hangUp();
  }
}
