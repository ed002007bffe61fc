import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import { recordAt } from "../../records/read-records";
import type { DeadLetter, DropReason } from "../types";
import { type Message, MessageState } from "./message";

const MAX_LETTERS = 4_096;
const MAX_LETTER_BYTES = 8 * 1024 * 1024;
const RETRY_MS = 1_000;
/** A target that is held back neither takes the letters nor fails. */
const STALL_MS = 2_000;

interface Dying {
  readonly message: Message;
  readonly reason: DropReason;
}

export interface DeadLetterOwner {
  readonly isClosed: boolean;
  passOn(letters: readonly DeadLetter[]): Promise<void>;
  onDropped(message: Message, reason: DropReason): void;
  wake(): void;
}

/** Messages on their way out of a queue, in order. Each is settled only once it is safe elsewhere. */
export class DeadLetters {
  problem: string | undefined;
  private readonly waiting = new Fifo<Dying>();
  private waitingBytes = 0;
  private sending: Dying[] | undefined;

  constructor(private readonly owner: DeadLetterOwner) {}

  get count(): number {
    return this.waiting.length + (this.sending?.length ?? 0);
  }

  /** The queue then drops no more by itself, unless there is a `problem` and a consumer waits behind them. */
  get isFull(): boolean {
    return this.waiting.length >= MAX_LETTERS || this.waitingBytes >= MAX_LETTER_BYTES;
  }

  add(message: Message, reason: DropReason): void {
    message.state = MessageState.dying;
    message.holder = undefined;
    if (this.isFull) message.bytes = undefined;
    this.waiting.push({ message, reason });
    this.waitingBytes += message.sizeBytes;
  }

  /** Call it whenever the queue wakes. */
  run(): void {
    if (this.sending) return;
    const taken: Dying[] = [];
    let takenBytes = 0;
    for (let next = this.waiting.at(0); next; next = this.waiting.at(0)) {
      const { message } = next;
      const isLost = message.state === MessageState.settled;
      if (!isLost && !message.bytes) message.lane.reload(message);
      if ((!isLost && !message.bytes) || taken.length >= MAX_LETTERS || takenBytes >= MAX_LETTER_BYTES) break;
      this.waiting.shift();
      takenBytes += message.sizeBytes;
      if (!isLost) taken.push(next);
    }
    this.waitingBytes = this.waiting.length === 0 ? 0 : this.waitingBytes - takenBytes;
    if (taken.length > 0) void this.send(taken);
  }

  private async send(dying: Dying[]): Promise<void> {
    const { owner } = this;
    this.sending = dying;
    const letters = dying.map(({ message: { record }, reason }) => ({
      record: recordAt(record),
      attributes: record.attributes,
      reason,
    }));
    const stall = setTimeout(() => {
      this.problem ??= "Its dead letters wait for a queue that takes no more for now";
      owner.wake();
    }, STALL_MS).unref();
    while (!owner.isClosed) {
      try {
        await owner.passOn(letters);
        for (const { message, reason } of dying) owner.onDropped(message, reason);
        break;
      } catch (error) {
        this.problem = `Its dead letters cannot be passed on: ${messageOf(error)}`;
        owner.wake();
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
    clearTimeout(stall);
    this.problem = this.sending = undefined;
    owner.wake();
  }
}
