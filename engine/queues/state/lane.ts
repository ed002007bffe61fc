import TinyQueue from "tinyqueue";
import { firstIndexWhere } from "../../common/search";
import type { RecordCursor } from "../../records/record-cursor";
import { countBetween } from "../../topics/gaps";
import { Reader, recordsIn } from "../sources/reader";
import type { Source } from "../sources/source";
import { Message, MessageState } from "./message";
import { offsetsIn, type StoredLane, toRuns } from "./stored-state";

const RELOAD_BYTES = 64 * 1024;
const MIN_SETTLED_TO_PRUNE = 256;

const byOffset = (a: Message, b: Message): number => a.offset - b.offset;

/** What a queue makes of a record. */
export interface RecordTraits {
  /** Absent if the queue has no priorities. */
  readonly priorityOf: ((record: RecordCursor) => number) | undefined;
  /** Absent if nothing in the queue can expire. */
  readonly deadlineOf: ((record: RecordCursor) => number) | undefined;
  /** A message from stored state has turned out to be gone from the log. */
  onLost(message: Message): void;
}

/**
 * The messages of one priority in one partition. Below `next`, all are settled but those in `taken`. From `next`
 * on, all are ready. So its size follows what is unsettled, never the backlog.
 */
export class Lane {
  /** Of the messages from `next` on that a tally has counted. */
  talliedCount = 0;
  talliedBytes = 0;
  /** Where the records end that it may take. */
  limit = 0;
  /** Records below it may have been delivered before a crash. */
  doubtfulBelow = 0;
  /** Records from it on have arrived since the queue last looked. */
  freshFrom = Number.POSITIVE_INFINITY;
  returnedBytes = 0;
  /** Without a tally, it takes each offset for a message. */
  isTallied = false;

  private readonly reader: Reader;
  /** The message at `next`, once it has been read. */
  private head: Message | undefined;
  /** In offset order, with `settledCount` settled ones among them. */
  private taken: Message[] = [];
  private settledCount = 0;
  private returned: TinyQueue<Message> | undefined;
  private isReloading = false;

  constructor(
    readonly source: Source,
    readonly priority: number,
    private readonly traits: RecordTraits,
    stored: Pick<StoredLane, "next" | "runs">,
  ) {
    this.reader = new Reader(source, stored.next);
    for (const [offset, returns] of offsetsIn(stored.runs)) {
      const message = new Message(this, offset);
      message.returns = returns;
      message.redelivered = true;
      this.taken.push(message);
      this.putBack(message);
    }
  }

  get next(): number {
    return this.head?.offset ?? this.reader.offset;
  }

  get returnedCount(): number {
    return this.returned?.length ?? 0;
  }

  get takenCount(): number {
    return this.taken.length - this.settledCount;
  }

  get readyCount(): number {
    return (
      this.returnedCount +
      (this.isTallied ? this.talliedCount : countBetween(this.source.gaps, this.next, this.limit))
    );
  }

  /** Of the messages that are not settled. */
  get oldestOffset(): number | undefined {
    const taken = this.taken.find(({ state }) => state !== MessageState.settled);
    return taken?.offset ?? (this.readyCount > 0 ? this.next : undefined);
  }

  /** Nothing while it is being read. Without `needsBytes`, it may have none. */
  peek(needsBytes: boolean): Message | undefined {
    const back = this.returned?.peek();
    if (back) return back.bytes || (!needsBytes && back.timestamp !== 0) ? back : this.reload(back);
    if (this.head && !this.head.bytes && needsBytes) this.restartAt(this.head.offset);
    this.head ??= this.readHead();
    return this.head;
  }

  /** Whether taking the message that `peek` gave adds to those that are unsettled. */
  isNew(message: Message): boolean {
    return message === this.head;
  }

  /** Takes the message that `peek` gave. */
  take(message: Message, state: MessageState): void {
    message.state = state;
    if (message !== this.head) {
      this.returned?.pop();
      this.returnedBytes -= message.sizeBytes;
      return;
    }
    this.head = undefined;
    this.taken.push(message);
    if (!this.isTallied) return;
    this.talliedCount--;
    this.talliedBytes -= message.sizeBytes;
  }

  putBack(message: Message): void {
    message.state = MessageState.ready;
    message.holder = undefined;
    this.returned ??= new TinyQueue<Message>([], byOffset);
    this.returned.push(message);
    this.returnedBytes += message.sizeBytes;
  }

  settle(message: Message): void {
    message.state = MessageState.settled;
    message.holder = message.bytes = undefined;
    if (++this.settledCount === this.taken.length) {
      this.taken = [];
      this.settledCount = 0;
    } else if (this.settledCount >= MIN_SETTLED_TO_PRUNE && 2 * this.settledCount > this.taken.length) {
      this.taken = this.unsettled();
      this.settledCount = 0;
      // Those that later messages have overtaken would each pin a buffer that is otherwise done with.
      for (const each of this.taken) {
        if (each.offset < message.offset && each.state === MessageState.delivered) each.bytes = undefined;
      }
    }
  }

  unsettled(): Message[] {
    return this.taken.filter(({ state }) => state !== MessageState.settled);
  }

  /** The tally has found one of its records. */
  count(offset: number, sizeBytes: number): void {
    if (offset < this.next) return;
    if (this.talliedCount++ === 0) this.reader.offset = offset;
    this.talliedBytes += sizeBytes;
  }

  /** With nothing counted, it has nothing to find below `limit`. */
  follow(limit: number): void {
    this.limit = limit;
    if (this.isTallied && this.talliedCount === 0) this.reader.offset = Math.max(this.reader.offset, limit);
  }

  /** Forgets what it has read and counted. */
  restartAt(offset: number, { recounts = false } = {}): void {
    this.head = undefined;
    this.reader.rewind(offset);
    if (recounts) this.talliedCount = this.talliedBytes = 0;
  }

  /** Settles all that is ready. */
  purge(endOffset: number): void {
    for (const message of this.returned?.data ?? []) this.settle(message);
    this.returned = undefined;
    this.returnedBytes = 0;
    this.restartAt(Math.max(endOffset, this.next), { recounts: true });
  }

  /** Lets go of every buffer. */
  shed(): void {
    if (this.head) this.head.bytes = undefined;
    this.reader.rewind(this.reader.offset);
    for (const message of this.taken) if (message.state !== MessageState.dying) message.bytes = undefined;
  }

  /** Reads the bytes of a taken message again, and of those near it that will need them. Wakes the queue. */
  reload({ offset }: Message): undefined {
    if (this.isReloading) return;
    this.isReloading = true;
    void this.source.tryRead(offset, RELOAD_BYTES).then((stretch) => {
      this.isReloading = false;
      this.source.wake();
      if (!stretch) return;
      const { taken } = this;
      const indexOf = (from: number): number =>
        firstIndexWhere(taken.length, (at) => (taken[at] as Message).offset >= from);
      const wanted = new Map<number, Message>();
      for (const message of taken.slice(indexOf(offset), indexOf(stretch.endOffset))) {
        const waits = message.state === MessageState.ready || message.state === MessageState.dying;
        if (waits && !message.bytes) wanted.set(message.offset, message);
      }
      for (const record of recordsIn(stretch)) {
        const message = wanted.get(record.offset);
        if (message && wanted.delete(record.offset)) this.refill(message, record);
      }
      if (wanted.size > 0) this.lose(new Set(wanted.values()));
    });
  }

  toStored(): StoredLane {
    return { next: this.next, runs: toRuns(this.unsettled()) };
  }

  private readHead(): Message | undefined {
    const { priorityOf } = this.traits;
    if (this.isTallied && this.talliedCount === 0) return undefined;
    for (let record = this.reader.step(this.limit); record; record = this.reader.step(this.limit)) {
      if (priorityOf && priorityOf(record) !== this.priority) continue;
      const message = new Message(this, record.offset);
      message.redelivered = record.offset < this.doubtfulBelow;
      this.describe(message, record, priorityOf !== undefined);
      return message;
    }
    if (this.reader.offset >= this.limit) this.talliedCount = this.talliedBytes = 0;
    return undefined;
  }

  private describe(message: Message, record: RecordCursor, wasWalked: boolean): void {
    message.bytes = record.bytes;
    message.recordStart = record.recordStart;
    message.timestamp = record.timestamp;
    message.sizeBytes = Math.max(0, record.valueLength);
    const { deadlineOf } = this.traits;
    if (deadlineOf) message.deadline = deadlineOf(wasWalked ? message.record : record);
  }

  private refill(message: Message, record: RecordCursor): void {
    const countedBytes = message.sizeBytes;
    this.describe(message, record, false);
    if (message.state === MessageState.ready) this.returnedBytes += message.sizeBytes - countedBytes;
  }

  /** Someone has deleted them from the topic. */
  private lose(lost: ReadonlySet<Message>): void {
    const kept = this.returned?.data.filter((message) => !lost.has(message)) ?? [];
    this.returned = new TinyQueue(kept, byOffset);
    this.returnedBytes = kept.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
    for (const message of lost) {
      this.settle(message);
      this.traits.onLost(message);
    }
  }
}
