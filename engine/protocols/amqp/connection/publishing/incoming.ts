import { ByteWriter, malformed, uint16At, uint64At } from "../../wire/bytes";
import { AmqpError } from "../../wire/errors";
import { BASIC_CLASS, CONTENT_HEAD_BYTES, FRAME } from "../../wire/frames";
import type { Intake } from "../intake";
import { MAX_BODY_BYTES } from "../limits";
import { GatheredBody } from "./gathered-body";

const NO_BODY = Buffer.alloc(0);
/** With the longest exchange and routing key. */
const MAX_METHOD_BYTES = 519;
/** Larger ones are not kept for the next message, since a connection has many channels. */
const MAX_KEPT_PROPERTY_BYTES = 2048;

/** Puts a message together from its frames, and notices what it has in common with the one before. */
export class Incoming {
  /** The type of frame that must come next. */
  expects: number = FRAME.method;
  /** The payload of `basic.publish`. */
  readonly method = new ByteWriter();
  readonly properties = new ByteWriter();
  methodIsNew = true;
  propertiesAreNew = true;
  /** The body of a whole message. It may lie in the frame that ended it. */
  body: Buffer = NO_BODY;
  bodyStart = 0;
  bodyEnd = 0;

  private bodyBytes = 0;
  private gathered: GatheredBody | undefined;

  constructor(private readonly intake: Intake) {}

  get hasLargeProperties(): boolean {
    return this.properties.length > MAX_KEPT_PROPERTY_BYTES;
  }

  /** Takes the payload of the frame that it `expects`, and returns whether that completes a message. */
  take(type: number, bytes: Buffer, start: number, end: number): boolean {
    if (type === FRAME.body) return this.takeBody(bytes, start, end);
    if (type === FRAME.header) return this.takeHeader(bytes, start, end);
    this.methodIsNew = !this.method.holds(bytes, start, end);
    if (end - start > MAX_METHOD_BYTES) throw malformed("bytes follow the fields of 'basic.publish'");
    if (this.methodIsNew) this.method.replace(bytes, start, end);
    this.expects = FRAME.header;
    return false;
  }

  /** Lets go of the message, whole or not. */
  release(): void {
    this.body = NO_BODY;
    if (this.gathered) this.intake.addUnfinished(-this.gathered.heldBytes);
    this.gathered?.release();
    this.gathered = undefined;
    if (!this.hasLargeProperties) return;
    this.intake.addUnfinished(-this.properties.length);
    this.properties.release();
  }

  private takeHeader(bytes: Buffer, start: number, end: number): boolean {
    const propertiesStart = start + CONTENT_HEAD_BYTES;
    if (propertiesStart + 2 > end) throw malformed("a content header is too short");
    const classId = uint16At(bytes, start);
    if (classId !== BASIC_CLASS) {
      const text = `expected content header for class ${BASIC_CLASS}, got one for class ${classId} instead`;
      throw new AmqpError("UNEXPECTED_FRAME", text);
    }
    this.bodyBytes = uint64At(bytes, start + 4);
    if (this.bodyBytes > MAX_BODY_BYTES) {
      const text = `message size ${this.bodyBytes} is larger than configured max size ${MAX_BODY_BYTES}`;
      throw new AmqpError("PRECONDITION_FAILED", text);
    }
    this.propertiesAreNew = !this.properties.holds(bytes, propertiesStart, end);
    if (this.propertiesAreNew) this.properties.replace(bytes, propertiesStart, end);
    if (this.hasLargeProperties) this.intake.addUnfinished(this.properties.length);
    this.expects = FRAME.body;
    return this.bodyBytes === 0 && this.complete(NO_BODY, 0, 0);
  }

  private takeBody(bytes: Buffer, start: number, end: number): boolean {
    if (!this.gathered && end - start === this.bodyBytes) return this.complete(bytes, start, end);
    this.gathered ??= new GatheredBody();
    const { gathered } = this;
    if (gathered.length + end - start > this.bodyBytes) {
      throw malformed("content body frame exceeds remaining content size");
    }
    const { heldBytes } = gathered;
    gathered.add(bytes, start, end, this.bodyBytes);
    this.intake.addUnfinished(gathered.heldBytes - heldBytes);
    return gathered.length === this.bodyBytes && this.complete(gathered.bytes, 0, gathered.length);
  }

  private complete(body: Buffer, start: number, end: number): true {
    this.intake.charge(this.properties.length + end - start);
    this.body = body;
    this.bodyStart = start;
    this.bodyEnd = end;
    this.expects = FRAME.method;
    return true;
  }
}
