import { hasCode } from "../../../common/errors";
import { Fifo } from "../../../common/fifo";
import { uint64At } from "../wire/bytes";
import { AmqpError } from "../wire/errors";
import { FRAME } from "../wire/frames";
import { decodeMethod, idOf, type Method, methodIdAt, NO_METHOD } from "../wire/methods";
import { ChannelState } from "./channel-state";
import { closeFields, toAmqpError } from "./closing";
import type { ChannelLink, Link } from "./context";
import { handle } from "./handlers";

const PUBLISH = idOf("basic.publish");
const ACK = idOf("basic.ack");
const ANSWERS: ReadonlySet<number> = new Set([ACK, idOf("basic.nack"), idOf("basic.reject")]);
const CLOSES: ReadonlySet<number> = new Set([idOf("channel.close"), idOf("channel.close-ok")]);
const ACK_BYTES = 13;
/** What a parked frame costs besides its bytes. */
const PARKED_OVERHEAD_BYTES = 160;

const EXPECTATIONS: Readonly<Record<number, string>> = {
  [FRAME.method]: "expected method frame, got non method frame instead",
  [FRAME.header]: "expected content header for class 60, got non content header frame instead",
  [FRAME.body]: "expected content body, got non content body frame instead",
};

interface Parked {
  readonly type: number;
  readonly id: number;
  readonly payload: Buffer;
}

/** One channel number of a connection. It runs its frames in order, and parks those that come while it works. */
export class Channel implements ChannelLink {
  private state: ChannelState | undefined;
  /** After an error, all is discarded up to the client's `channel.close-ok`. */
  private hasFailed = false;
  private isAbandoned = false;
  private work: Promise<void> | undefined;
  private readonly parked = new Fifo<Parked>();
  /** Of the parked frames, those that are no part of a publish. */
  private parkedMethods = 0;

  /** `onIdle` is called when the channel has caught up with its frames. */
  constructor(
    readonly link: Link,
    readonly id: number,
    private readonly onIdle: (channel: Channel) => void,
  ) {}

  get isIdle(): boolean {
    return !this.work && this.parked.length === 0;
  }

  get isClosed(): boolean {
    return !this.state && this.isIdle;
  }

  get isHeldBack(): boolean {
    return this.state?.publisher.isHeldBack ?? false;
  }

  /** Takes a frame's payload, or returns false if the socket must pause. */
  onFrame(type: number, bytes: Buffer, start: number, end: number): boolean {
    const { intake } = this.link;
    const id = type === FRAME.method ? methodIdAt(bytes, start, end) : PUBLISH;
    if (this.hasFailed && this.parkedMethods === 0 && !CLOSES.has(id)) return true;
    if (this.isIdle) {
      if (id !== PUBLISH || intake.admits()) this.run(type, id, bytes, start, end);
      else return this.park(type, id, bytes, start, end);
    } else if (ANSWERS.has(id) && this.answersMayPass()) this.runAhead(id, bytes, start, end);
    else return this.park(type, id, bytes, start, end);
    return true;
  }

  /** Runs the parked frames that can run now. */
  resume(): void {
    const { parked } = this;
    for (let next = parked.at(0); next && !this.work; next = parked.at(0)) {
      if (next.id === PUBLISH && !this.hasFailed && !this.link.intake.admits()) return;
      this.unpark();
      this.run(next.type, next.id, next.payload, 0, next.payload.length);
    }
    if (this.isIdle) this.onIdle(this);
  }

  tick(): void {
    this.state?.consumers.checkTimeouts();
  }

  onAccessChanged(): void {
    this.state?.consumers.endForbidden();
  }

  fail(cause: unknown, methodId: number): void {
    const { link, state } = this;
    const error = hasCode(cause, "FORBIDDEN") || hasCode(cause, "LIMIT_REACHED") ? toAmqpError(cause) : cause;
    if (!(error instanceof AmqpError) || error.closesConnection || !state) {
      link.fail(error, methodId);
      return;
    }
    if (this.hasFailed || this.isAbandoned) return;
    this.hasFailed = true;
    link.node.logger.info(
      { client: link.label, channel: this.id, reason: error.message },
      "Closing an AMQP channel",
    );
    const closed = Promise.all([this.work, state.close(), state.publisher.whenSettled()]);
    this.waitFor(
      methodId,
      closed.then(() => link.sender.method(this.id, "channel.close", closeFields(error, methodId))),
    );
  }

  /** The connection is closing: drops what is parked, and ends the consumers. Never rejects. */
  async abandon(): Promise<void> {
    this.isAbandoned = true;
    while (this.parked.length > 0) this.unpark();
    await this.state?.close();
  }

  async whenPublished(): Promise<void> {
    await this.state?.publisher.whenSettled();
  }

  /** A method that is under way never depends on a later ack, and a blocked publish may well wait for one. */
  private answersMayPass(): boolean {
    if (!this.state?.settlesAtOnce || this.parkedMethods > 0) return false;
    return this.parked.length === 0 || this.link.intake.blockedBy !== undefined;
  }

  private runAhead(id: number, bytes: Buffer, start: number, end: number): void {
    try {
      void handle(this.state as ChannelState, decodeMethod(bytes, start, end));
    } catch (error) {
      this.fail(error, id);
    }
  }

  private run(type: number, id: number, bytes: Buffer, start: number, end: number): void {
    const { state } = this;
    const expected = state?.publisher.incoming.expects ?? FRAME.method;
    try {
      if (this.hasFailed) {
        if (CLOSES.has(id)) this.finishFailure(decodeMethod(bytes, start, end));
      } else if (type !== expected) this.refuseFrame(expected);
      else if (!state) this.open(decodeMethod(bytes, start, end));
      else if (id === PUBLISH) state.publisher.onFrame(type, bytes, start, end);
      else if (id === ACK && end - start === ACK_BYTES) {
        state.settle(uint64At(bytes, start + 4), ((bytes[end - 1] as number) & 1) === 1, "ack");
      } else this.dispatch(state, id, decodeMethod(bytes, start, end));
    } catch (error) {
      this.fail(error, id);
    }
  }

  private refuseFrame(expected: number): void {
    const error = new AmqpError("UNEXPECTED_FRAME", EXPECTATIONS[expected] as string);
    this.fail(error, expected === FRAME.method ? NO_METHOD : PUBLISH);
  }

  private open(method: Method): void {
    if (method.name !== "channel.open") throw new AmqpError("CHANNEL_ERROR", "expected 'channel.open'");
    this.state = new ChannelState(this);
    this.state.reply("channel.open-ok", { channelId: Buffer.alloc(0) });
  }

  private dispatch(state: ChannelState, id: number, method: Method): void {
    if (method.name === "channel.open") throw new AmqpError("CHANNEL_ERROR", "second 'channel.open' seen");
    const work = method.name === "channel.close" ? this.close(state) : handle(state, method);
    if (work) this.waitFor(id, work);
  }

  private async close(state: ChannelState): Promise<void> {
    await Promise.all([state.close(), state.publisher.whenSettled()]);
    this.state = undefined;
    // The answer says that all was stored, so there is none if the connection has failed meanwhile.
    if (!this.isAbandoned) state.reply("channel.close-ok", {});
  }

  /** The client's own close may have crossed ours, and then each side answers the other's. */
  private finishFailure(method: Method): void {
    if (method.name === "channel.close") this.link.sender.method(this.id, "channel.close-ok", {});
    else {
      this.state = undefined;
      this.hasFailed = false;
      if (this.isIdle) this.onIdle(this);
    }
  }

  private waitFor(id: number, task: Promise<void>): void {
    const work: Promise<void> = task
      .catch((error: unknown) => this.fail(error, id))
      .then(() => {
        if (this.work !== work) return;
        this.work = undefined;
        this.resume();
      });
    this.work = work;
  }

  private park(type: number, id: number, bytes: Buffer, start: number, end: number): boolean {
    const { intake } = this.link;
    // For a moment's backpressure, pausing the socket is cheaper.
    if (!this.work && intake.blockedBy === undefined) return false;
    if (!intake.park(PARKED_OVERHEAD_BYTES + end - start)) return false;
    this.parked.push({ type, id, payload: Buffer.from(bytes.subarray(start, end)) });
    if (id !== PUBLISH) this.parkedMethods++;
    this.link.resumeLater(this);
    return true;
  }

  private unpark(): void {
    const { id, payload } = this.parked.shift() as Parked;
    if (id !== PUBLISH) this.parkedMethods--;
    this.link.intake.unpark(PARKED_OVERHEAD_BYTES + payload.length);
  }
}
