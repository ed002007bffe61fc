/**
 * Accounts for every message. A stream has one writer, which numbers its messages from 0, and named readers.
 * A message is forgotten once all of them are past it, and one that waits too long is a stall, which bounds memory.
 */

/** `once` is in order with no repeat. `ordered` may repeat what it has had. `unordered` only gets everything. */
export type Guarantee = "once" | "ordered" | "unordered";
/** After `unknown` a reader may get the message or not. After `aborted` it must not. */
export type Outcome = "acked" | "unknown" | "aborted";

export const STALL_MS = 180_000;

interface Entry {
  readonly sentAt: number;
  /** By reader. Only a write that its sender gave up on may land late. */
  readonly reads: Map<string, "in turn" | "late">;
  outcome?: Outcome;
}

export class Stream {
  readonly counts = { acked: 0, unknown: 0, aborted: 0, read: 0, repeated: 0 };
  longestAckGapMs = 0;
  private readonly open = new Map<number, Entry>();
  /** By reader, one above the highest number that it has had. */
  private readonly positions = new Map<string, number>();
  private sentCount = 0;
  private lastAckAt: number;

  constructor(
    readonly name: string,
    private readonly readers: Readonly<Record<string, Guarantee>>,
    private readonly ledger: Ledger,
  ) {
    this.lastAckAt = ledger.now();
  }

  get openCount(): number {
    return this.open.size;
  }

  /** No reader is owed anything, nor can come to be. */
  get isDrained(): boolean {
    return [...this.open.values()].every(({ outcome }) => outcome && outcome !== "acked");
  }

  /** Gives the next number. Call it before the message leaves. */
  send(): number {
    this.open.set(this.sentCount, { sentAt: this.ledger.now(), reads: new Map() });
    return this.sentCount++;
  }

  answer(number: number, outcome: Outcome): void {
    (this.open.get(number) as Entry).outcome = outcome;
    this.counts[outcome]++;
    if (outcome !== "acked") return;
    this.longestAckGapMs = Math.max(this.longestAckGapMs, this.ledger.now() - this.lastAckAt);
    this.lastAckAt = this.ledger.now();
  }

  read(reader: string, number: number): void {
    const guarantee = this.readers[reader];
    const position = this.positions.get(reader) ?? 0;
    const entry = this.open.get(number);
    this.counts.read++;
    if (!guarantee || !(number < this.sentCount)) {
      this.fail(`${reader} got ${number}, which was not sent to it`);
      return;
    }
    if (number < position && guarantee === "once") this.fail(`${reader} got ${number} after ${position - 1}`);
    if (!entry || entry.reads.has(reader)) this.counts.repeated++;
    else entry.reads.set(reader, number < position && guarantee !== "unordered" ? "late" : "in turn");
    this.positions.set(reader, Math.max(position, number + 1));
  }

  /** Judges and forgets what it can. A reader may well have a message before its writer has the answer. */
  audit(isWriting: boolean): void {
    const overdue = this.ledger.now() - STALL_MS;
    if (isWriting && this.lastAckAt < overdue) this.fail("stalled: nothing is acknowledged");
    for (const [number, entry] of this.open) {
      const awaited = entry.outcome ? this.judge(number, entry) : "its answer";
      if (!awaited) this.open.delete(number);
      else if (entry.sentAt < overdue) {
        this.fail(`stalled: ${number} still waits for ${awaited}`);
        return;
      }
    }
  }

  /** Returns a reader that has yet to pass the message. */
  private judge(number: number, { outcome, reads }: Entry): string | undefined {
    let awaited: string | undefined;
    for (const [reader, guarantee] of Object.entries(this.readers)) {
      const isPast = (this.positions.get(reader) ?? 0) > number;
      if (reads.has(reader)) {
        if (outcome === "acked" && reads.get(reader) === "late")
          this.fail(`${reader} got ${number} out of order`);
        if (outcome === "aborted") this.fail(`${reader} got ${number}, which was aborted`);
      } else if (!isPast) awaited = reader;
      else if (outcome === "acked") {
        if (guarantee === "unordered") awaited = reader;
        else this.fail(`${reader} skipped ${number}, which was acknowledged`);
      }
    }
    return awaited;
  }

  private fail(text: string): void {
    this.ledger.fail(`${this.name}: ${text}`);
  }
}

const KEPT_VIOLATIONS = 20;

export class Ledger {
  readonly streams = new Map<string, Stream>();
  /** The first few. */
  readonly violations = new Set<string>();

  constructor(readonly now: () => number = () => performance.now()) {}

  stream(name: string, readers: Record<string, Guarantee>): Stream {
    const stream = new Stream(name, readers, this);
    this.streams.set(name, stream);
    return stream;
  }

  /** `text` starts with the stream's name and the number, each followed by a space. */
  read(reader: string, text: string): void {
    const [name = "", number] = text.split(" ", 2);
    const stream = this.streams.get(name);
    if (stream) stream.read(reader, Number(number));
    else this.fail(`${reader} got a message that nobody sent: ${text.slice(0, 40)}`);
  }

  audit(isWriting: boolean): void {
    for (const stream of this.streams.values()) stream.audit(isWriting);
  }

  fail(text: string): void {
    if (this.violations.size < KEPT_VIOLATIONS) this.violations.add(text);
  }
}
