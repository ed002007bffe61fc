import type { RecordCursor } from "../../../records/record-cursor";
import type { Connection } from "../../socket/connection";
import { copyBytes, putUint32, putUint64 } from "../wire/bytes";
import {
  BASIC_CLASS,
  CONTENT_HEAD_BYTES,
  FRAME,
  FRAME_END,
  FRAME_OVERHEAD_BYTES,
  putFrameHead,
} from "../wire/frames";
import { encodeMethod, type Fields, idOf, type MethodName } from "../wire/methods";
import { Waiters } from "./consuming/waiters";
import { DELIVERY_WINDOW_BYTES, MAX_FRAME_BYTES_BEFORE_TUNING } from "./limits";

const DELIVER = idOf("basic.deliver");
const ACK = idOf("basic.ack");
const NACK = idOf("basic.nack");
/** The method's id, a delivery tag and an octet of bits. */
const TAGGED_METHOD_BYTES = 13;
const MIN_SHARED_BODY_BYTES = 8192;

/** The first `length` of `bytes`. */
export interface Prefix {
  readonly bytes: Buffer;
  readonly length: number;
}

/** Writes a connection's frames. */
export class Sender {
  frameMaxBytes = MAX_FRAME_BYTES_BEFORE_TUNING;
  /** Consumers that wait for the client to read. */
  readonly waiters = new Waiters();
  /** False once the connection is closing. */
  delivers = true;
  /** After `connection.close`, channels may send nothing more. */
  isMuted = false;

  constructor(private readonly connection: Connection) {}

  get hasRoom(): boolean {
    return this.hasRoomWithin(DELIVERY_WINDOW_BYTES);
  }

  get maxPropertyBytes(): number {
    return this.frameMaxBytes - FRAME_OVERHEAD_BYTES - CONTENT_HEAD_BYTES;
  }

  hasRoomWithin(windowBytes: number): boolean {
    return this.delivers && this.connection.unsentBytes < windowBytes;
  }

  raw(frame: Buffer): void {
    this.connection.output.bytes(frame);
    this.connection.wake();
  }

  method<Name extends MethodName>(channel: number, name: Name, fields: Fields<Name>): void {
    if (channel === 0 || !this.isMuted) this.raw(encodeMethod(channel, name, fields));
  }

  /** Answers the publishes up to `last`. */
  confirm(channel: number, last: number, isMultiple: boolean, isStored: boolean): void {
    if (this.isMuted) return;
    const { output } = this.connection;
    const start = output.claim(FRAME_OVERHEAD_BYTES + TAGGED_METHOD_BYTES);
    const { buffer } = output;
    const at = putFrameHead(buffer, start, FRAME.method, channel, TAGGED_METHOD_BYTES);
    putUint32(buffer, at, isStored ? ACK : NACK);
    putUint64(buffer, at + 4, last);
    buffer[at + 12] = Number(isMultiple);
    buffer[at + 13] = FRAME_END;
    this.connection.wake();
  }

  /** `content` must follow. `route` is the exchange and the routing key, as short strings. */
  deliver(
    channel: number,
    consumerTag: Buffer,
    deliveryTag: number,
    redelivered: boolean,
    route: Prefix,
  ): void {
    if (this.isMuted) return;
    const { output } = this.connection;
    const size = TAGGED_METHOD_BYTES + 1 + consumerTag.length + route.length;
    const start = output.claim(FRAME_OVERHEAD_BYTES + size);
    const { buffer } = output;
    let at = putFrameHead(buffer, start, FRAME.method, channel, size);
    putUint32(buffer, at, DELIVER);
    buffer[at + 4] = consumerTag.length;
    buffer.set(consumerTag, at + 5);
    at += 5 + consumerTag.length;
    putUint64(buffer, at, deliveryTag);
    buffer[at + 8] = Number(redelivered);
    buffer[copyBytes(route.bytes, 0, route.length, buffer, at + 9)] = FRAME_END;
  }

  /** The record's value is the body. A large one is sent from where it lies, so its bytes must never change. */
  content(channel: number, properties: Prefix, record: RecordCursor): void {
    if (this.isMuted) return;
    const { bytes: body, valueStart: bodyStart } = record;
    const bodyEnd = bodyStart + Math.max(0, record.valueLength);
    const { output } = this.connection;
    const size = CONTENT_HEAD_BYTES + properties.length;
    const start = output.claim(FRAME_OVERHEAD_BYTES + size);
    const { buffer } = output;
    const at = putFrameHead(buffer, start, FRAME.header, channel, size);
    putUint32(buffer, at, BASIC_CLASS << 16);
    putUint64(buffer, at + 4, bodyEnd - bodyStart);
    buffer[copyBytes(properties.bytes, 0, properties.length, buffer, at + CONTENT_HEAD_BYTES)] = FRAME_END;

    const step = this.frameMaxBytes - FRAME_OVERHEAD_BYTES;
    for (let from = bodyStart; from < bodyEnd; from += step) {
      this.bodyFrame(channel, body, from, Math.min(bodyEnd, from + step));
    }
    this.connection.wake();
  }

  private bodyFrame(channel: number, body: Buffer, start: number, end: number): void {
    const { output } = this.connection;
    const isShared = end - start >= MIN_SHARED_BODY_BYTES;
    const headAt = output.claim(isShared ? FRAME_OVERHEAD_BYTES - 1 : FRAME_OVERHEAD_BYTES + end - start);
    const { buffer } = output;
    const at = putFrameHead(buffer, headAt, FRAME.body, channel, end - start);
    if (isShared) {
      output.sharedBytes(body.subarray(start, end));
      output.int8(FRAME_END);
    } else buffer[copyBytes(body, start, end, buffer, at)] = FRAME_END;
  }
}
