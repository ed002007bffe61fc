import { ByteWriter, putUint32, putUint64 } from "./bytes";
import { beginFrame, endFrame, FRAME, writeContentHeader } from "./frames";
import { idOf } from "./methods";

const DELIVER = idOf("basic.deliver");

/** What a delivery says of its message. */
export interface Content {
  /** Two short strings: the exchange and the routing key. */
  readonly route: ByteWriter;
  /** With their flags. */
  readonly properties: ByteWriter;
  /** Changes whenever either does. */
  readonly serial: number;
}

/** The frames before a delivery's body. In a run of like messages to one consumer, only three numbers change. */
export class DeliveryHead extends ByteWriter {
  private channel = 0;
  private consumerTag: Buffer | undefined;
  private contentSerial = 0;
  private deliveryTagAt = 0;
  private bodySizeAt = 0;

  /** Call it with one `Content` only. */
  prepare(channel: number, consumerTag: Buffer, content: Content): void {
    if (consumerTag === this.consumerTag && content.serial === this.contentSerial && channel === this.channel)
      return;
    this.channel = channel;
    this.consumerTag = consumerTag;
    this.contentSerial = content.serial;
    this.length = 0;
    const sizeAt = beginFrame(this, FRAME.method, channel);
    this.uint32(DELIVER);
    this.uint8(consumerTag.length);
    this.copy(consumerTag);
    this.deliveryTagAt = this.claim(9);
    this.append(content.route);
    endFrame(this, sizeAt);
    this.bodySizeAt = writeContentHeader(this, channel, content.properties, 0);
  }

  /** Completes a copy of it that starts at `at`. */
  fillIn(bytes: Buffer, at: number, deliveryTag: number, redelivered: boolean, bodySize: number): void {
    putUint64(bytes, at + this.deliveryTagAt, deliveryTag);
    bytes[at + this.deliveryTagAt + 8] = redelivered ? 1 : 0;
    putUint32(bytes, at + this.bodySizeAt + 4, bodySize);
  }
}
