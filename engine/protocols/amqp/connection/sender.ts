import { copyBytes } from "../../../common/copy-bytes";
import type { RecordCursor } from "../../../records/record-cursor";
import type { Connection } from "../../socket/connection";
import { MIN_ATTACHED_BYTES } from "../../socket/output";
import { ByteWriter, putUint32, putUint64 } from "../wire/bytes";
import type { DeliveryHead } from "../wire/delivery-head";
import {
  CONTENT_HEAD_BYTES,
  FRAME,
  FRAME_END,
  FRAME_HEAD_BYTES,
  FRAME_OVERHEAD_BYTES,
  putFrameHead,
  writeContentHeader,
} from "../wire/frames";
import { encodeMethod, type Fields, idOf, type MethodName } from "../wire/methods";
import { Waiters } from "./consuming/waiters";
import { DELIVERY_WINDOW_BYTES, MAX_FRAME_BYTES_BEFORE_TUNING } from "./limits";

const ACK = idOf("basic.ack");
const NACK = idOf("basic.nack");
/** The method's id, a delivery tag and an octet of bits. */
const TAGGED_METHOD_BYTES = 13;

const header = new ByteWriter();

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

  /** The record's value is the body. A large one is sent from where it lies, so its bytes must never change. */
  deliver(
    head: DeliveryHead,
    channel: number,
    deliveryTag: number,
    redelivered: boolean,
    record: RecordCursor,
  ): void {
    if (this.isMuted) return;
    const { output } = this.connection;
    const at = output.claim(head.length);
    copyBytes(head.bytes, 0, head.length, output.buffer, at);
    head.fillIn(output.buffer, at, deliveryTag, redelivered, Math.max(0, record.valueLength));
    this.body(channel, record);
  }

  /** Follows a method other than `basic.deliver`. */
  content(channel: number, properties: ByteWriter, record: RecordCursor): void {
    if (this.isMuted) return;
    header.length = 0;
    writeContentHeader(header, channel, properties, Math.max(0, record.valueLength));
    this.raw(header.toBuffer());
    this.body(channel, record);
  }

  private body(channel: number, { bytes, valueStart, valueLength }: RecordCursor): void {
    const { output } = this.connection;
    const step = this.frameMaxBytes - FRAME_OVERHEAD_BYTES;
    for (let start = valueStart; start < valueStart + valueLength; start += step) {
      const size = Math.min(step, valueStart + valueLength - start);
      const isShared = size >= MIN_ATTACHED_BYTES;
      const headAt = output.claim(isShared ? FRAME_HEAD_BYTES : FRAME_OVERHEAD_BYTES + size);
      const { buffer } = output;
      const at = putFrameHead(buffer, headAt, FRAME.body, channel, size);
      if (isShared) {
        output.sharedBytes(bytes.subarray(start, start + size));
        output.int8(FRAME_END);
      } else {
        copyBytes(bytes, start, start + size, buffer, at);
        buffer[at + size] = FRAME_END;
      }
    }
    this.connection.wake();
  }
}
