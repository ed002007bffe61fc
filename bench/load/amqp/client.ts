/** One AMQP connection with one channel, which publishes a flow with confirms, or consumes one with acks. */
import type { Socket } from "node:net";
import type { Scope } from "../../harness/scope";
import type { Flow, Receipt } from "../flow";
import { loginByPort } from "../logins";
import { type Address, connectStream, Replies } from "../stream-socket";
import {
  ACK_TAG_AT,
  ackFrame,
  BASIC_ACK,
  BASIC_DELIVER,
  BODY_FRAME,
  CHANNEL_CLOSE,
  CONFIRM_SELECT,
  CONNECTION_CLOSE,
  consume,
  FRAME_HEADER_BYTES,
  handshake,
  METHOD_FRAME,
  qos,
  type Request,
} from "./frames";

const ACK_ONE = ackFrame(false);
const ACK_ALL = ackFrame(true);
/** A power of two, above the most that any load has in flight. */
const CONFIRM_SLOTS = 1 << 15;

export interface ConsumerShape {
  readonly prefetch: number;
  /** Otherwise one ack covers all the messages of a read. */
  readonly acksEach?: boolean;
}

export class AmqpClient {
  readonly #socket: Socket;
  readonly #replies = new Replies();
  /** Marks the confirms that came ahead of their turn. */
  readonly #early = new Uint8Array(CONFIRM_SLOTS);
  #flow: Flow | undefined;
  #receipt: Receipt | undefined;
  #acksEach = false;
  /** Delivery tags count from 1, so this is the last tag. */
  #bodies = 0;
  #bodyBytesLeft = 0;
  #awaited: { readonly answer: number; resolve(): void } | undefined;

  private constructor(
    private readonly scope: Scope,
    address: Address,
  ) {
    this.#socket = connectStream(scope, address, (bytes, filled) => this.#consume(bytes, filled));
  }

  static async connect(scope: Scope, address: Address): Promise<AmqpClient> {
    const client = new AmqpClient(scope, address);
    for (const request of handshake(loginByPort.get(address.port))) await client.#ask(request);
    return client;
  }

  async consume(
    queue: string,
    { prefetch, acksEach = false }: ConsumerShape,
    receipt: Receipt,
  ): Promise<void> {
    this.#receipt = receipt;
    this.#flow = receipt.flow;
    this.#acksEach = acksEach;
    this.#bodyBytesLeft = receipt.flow.shape.valueBytes;
    await this.#ask(qos(prefetch));
    await this.#ask(consume(queue));
  }

  async publish(flow: Flow): Promise<void> {
    await this.#ask(CONFIRM_SELECT);
    this.#flow = flow;
    flow.start(this.#socket);
  }

  #ask({ bytes, answer }: Request): Promise<void> {
    this.#socket.write(bytes);
    return this.scope.race(
      new Promise((resolve) => {
        this.#awaited = { answer, resolve };
      }),
    );
  }

  #consume(bytes: Buffer, filled: number): number {
    const bodiesBefore = this.#bodies;
    let at = 0;
    while (at + FRAME_HEADER_BYTES <= filled) {
      const payload = at + FRAME_HEADER_BYTES;
      const end = payload + bytes.readInt32BE(at + 3);
      if (end >= filled) break;
      const type = bytes[at];
      if (type === BODY_FRAME) {
        this.#bodyBytesLeft -= end - payload;
        if (this.#bodyBytesLeft === 0) this.#onMessage(bytes, end);
      } else if (type === METHOD_FRAME) {
        const id = bytes.readInt32BE(payload);
        if (id === BASIC_ACK) this.#onConfirm(bytes.readUInt32BE(at + ACK_TAG_AT), bytes[end - 1] === 1);
        else if (id !== BASIC_DELIVER) this.#onAnswer(id, bytes.subarray(payload + 4, end));
      }
      at = end + 1;
    }
    if (!this.#acksEach && this.#bodies > bodiesBefore) this.#acknowledge(ACK_ALL);
    this.#replies.writeTo(this.#socket);
    this.#flow?.advance();
    return at;
  }

  #onMessage(bytes: Buffer, end: number): void {
    const receipt = this.#receipt as Receipt;
    receipt.add(bytes, end);
    this.#bodies++;
    this.#bodyBytesLeft = receipt.flow.shape.valueBytes;
    if (this.#acksEach) this.#acknowledge(ACK_ONE);
  }

  #acknowledge(frame: Buffer): void {
    const at = this.#replies.reserve(frame.length);
    this.#replies.bytes.set(frame, at);
    this.#replies.bytes.writeInt32BE(this.#bodies, at + ACK_TAG_AT);
  }

  #onConfirm(tag: number, multiple: boolean): void {
    const flow = this.#flow as Flow;
    const early = this.#early;
    const upTo = multiple ? tag : 0;
    if (!multiple) early[tag % CONFIRM_SLOTS] = 1;
    while (flow.confirmed < upTo || early[(flow.confirmed + 1) % CONFIRM_SLOTS] === 1) {
      early[++flow.confirmed % CONFIRM_SLOTS] = 0;
    }
  }

  #onAnswer(id: number, args: Buffer): void {
    if (id === CHANNEL_CLOSE || id === CONNECTION_CLOSE) {
      throw new Error(`The broker closed with ${args.toString("utf8", 3, 3 + args.readUInt8(2))}`);
    }
    if (id !== this.#awaited?.answer) throw new Error(`The broker sent method ${id >> 16}.${id & 0xffff}`);
    this.#awaited.resolve();
    this.#awaited = undefined;
  }
}
