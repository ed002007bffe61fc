/**
 * One publisher and those who must get its messages, in any protocol. The messages are encoded once, as a ring
 * that is sent round and round in slices. Each value ends with its slot in the ring, so that a receiver can count
 * every slot's arrivals with one increment, whatever their order.
 */
import { randomBytes } from "node:crypto";
import type { Scope } from "../harness/scope";
import type { Meter } from "../measure/meter";
import type { StoppableLoad } from "./senders";

const SLOT_BYTES = 4;
const MIN_SLOTS = 64;
const STALL_LIMIT_MS = 10_000;

export interface FlowShape {
  readonly valueBytes: number;
  /** A message is in flight until the broker has confirmed it, if it does, and every receiver has it. */
  readonly inFlight: number;
  /** How many topics or routing keys the messages go over. One unless given. */
  readonly keys?: number;
  /** How many messages are confirmed together, where the protocol has batches. One unless given. */
  readonly batch?: number;
  /** Messages fall due at this rate, and each is timed from then, so that no stall is hidden. */
  readonly perSecond?: number;
}

/** A socket, or whatever takes the encoded messages in its place. */
export interface Sink {
  write(bytes: Buffer): unknown;
}

/** What one receiver has got of a flow. */
export class Receipt {
  count = 0;
  readonly arrivals: Uint32Array;

  constructor(
    readonly flow: Flow,
    slots: number,
  ) {
    this.arrivals = new Uint32Array(slots);
  }

  add(bytes: Buffer, valueEnd: number): void {
    (this.arrivals[bytes.readInt32LE(valueEnd - SLOT_BYTES)] as number)++;
    this.count++;
  }
}

export class Flow {
  sent = 0;
  /** Infinity where the protocol confirms nothing. */
  confirmed = 0;
  /** It sends no more than this in all. */
  limit = Number.POSITIVE_INFINITY;
  readonly #ring: Buffer;
  /** Where each slot begins, and where the last one ends. */
  readonly #starts: number[] = [0];
  readonly #slots: number;
  readonly #receipts: Receipt[] = [];
  #sink: Sink | undefined;
  #startedAt = 0;
  #counted = 0;
  /** At full speed, one message at a time is timed: the last of a write. */
  #timed = 0;
  #timedAt = 0;

  constructor(
    readonly shape: FlowShape,
    private readonly meter: Meter,
    encode: (value: Buffer, slot: number) => Buffer,
  ) {
    const { keys = 1, batch = 1, inFlight, valueBytes } = shape;
    this.#slots = keys * batch * Math.ceil(Math.max(MIN_SLOTS, 2 * inFlight) / (keys * batch));
    const messages = Array.from({ length: this.#slots }, (_, slot) => {
      const value = randomBytes(valueBytes);
      value.writeInt32LE(slot, valueBytes - SLOT_BYTES);
      const message = encode(value, slot);
      this.#starts.push((this.#starts[slot] as number) + message.length);
      return message;
    });
    this.#ring = Buffer.concat(messages);
  }

  /** How many messages are in flight no more. */
  get done(): number {
    let done = this.confirmed;
    for (const { count } of this.#receipts) done = Math.min(done, count);
    return done;
  }

  /** The meter counts deliveries, or confirms while there is no receiver. */
  addReceiver(): Receipt {
    const receipt = new Receipt(this, this.#slots);
    if (this.#receipts.push(receipt) === 1) this.#counted = 0;
    return receipt;
  }

  start(sink: Sink): void {
    this.#sink = sink;
    this.#startedAt = performance.now();
    this.advance();
  }

  /** Call after each read that brought confirms or deliveries, and at a fixed rate as time passes. */
  advance(): void {
    const { done } = this;
    if (done > this.sent) throw new Error(`${this.sent} messages were sent, and ${done} came back`);
    this.meter.count((done - this.#counted) * Math.max(1, this.#receipts.length), this.shape.valueBytes);
    const { perSecond } = this.shape;
    const due = perSecond ? this.#pace(done, 1000 / perSecond) : Number.POSITIVE_INFINITY;
    this.#counted = done;
    if (this.#timed > 0 && done >= this.#timed) {
      this.meter.recordLatency(performance.now() - this.#timedAt);
      this.#timed = 0;
    }
    const end = Math.min(this.limit, due, done + this.shape.inFlight);
    if (!this.#sink || end <= this.sent) return;
    if (this.#timed === 0 && !perSecond) {
      this.#timed = end;
      this.#timedAt = performance.now();
    }
    while (this.sent < end) {
      const first = this.sent % this.#slots;
      const count = Math.min(end - this.sent, this.#slots - first);
      this.#sink.write(this.#ring.subarray(this.#starts[first], this.#starts[first + count]));
      this.sent += count;
    }
  }

  /** Times the messages that are newly done, and returns how many have fallen due in all. */
  #pace(done: number, intervalMs: number): number {
    const elapsedMs = performance.now() - this.#startedAt;
    for (let index = this.#counted; index < done; index++)
      this.meter.recordLatency(elapsedMs - index * intervalMs);
    return Math.floor(elapsedMs / intervalMs) + 1;
  }

  /** Sends no more than completes the last batch. */
  finish(): void {
    const { batch = 1 } = this.shape;
    this.limit = batch * Math.ceil(this.sent / batch);
  }

  /** Throws unless every receiver got each slot as often as it was sent. */
  verify(): void {
    const laps = Math.floor(this.sent / this.#slots);
    const sentOf = (slot: number): number => laps + (slot < this.sent % this.#slots ? 1 : 0);
    for (const { arrivals, count } of this.#receipts) {
      if (count !== this.sent) throw new Error(`${this.sent} messages were sent, and ${count} arrived`);
      const slot = arrivals.findIndex((times, index) => times !== sentOf(index));
      if (slot >= 0)
        throw new Error(`A message was sent ${sentOf(slot)} times, and arrived ${arrivals[slot]}`);
    }
    if (this.confirmed < this.sent) {
      throw new Error(`${this.sent} messages were sent, and ${this.confirmed} were confirmed`);
    }
  }
}

/** Waits until the flows have reached their limits, or stand still, and then checks them. */
export async function untilComplete(scope: Scope, flows: readonly Flow[]): Promise<void> {
  let left = Number.POSITIVE_INFINITY;
  let movedAt = 0;
  await scope.until(() => {
    const leftNow = flows.reduce((sum, { limit, done }) => sum + limit - done, 0);
    if (leftNow < left) movedAt = performance.now();
    left = leftNow;
    return left === 0 || performance.now() - movedAt > STALL_LIMIT_MS;
  }, 10);
  for (const flow of flows) flow.verify();
}

export function stoppable(scope: Scope, flows: readonly Flow[], meter: Meter): StoppableLoad {
  return {
    meter,
    stop() {
      for (const flow of flows) flow.finish();
      return untilComplete(scope, flows);
    },
  };
}
