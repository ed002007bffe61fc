/**
 * What a session stores of the messages that it is sent at QoS 2:
 *
 *   out:<offset in its queue>   empty       the client has sent PUBREC, so only PUBREL may follow
 *   mark:<a relay's stream>     uint48 BE   all of that stream up to this offset got their PUBREC
 */
import { Fifo } from "../../../common/fifo";
import type { Change } from "../../../topics/internal-table";
import type { Topics } from "../../../topics/types";
import { streamOf, topicIdOfStream } from "../relay/reference";
import type { Reference } from "../relay/types";
import type { Session } from "../sessions/types";

const RECEIVED = "out:";
const MARK = "mark:";
const MARK_BYTES = 6;
const EMPTY = Buffer.alloc(0);

export class Receipts {
  /** The offsets that got their PUBREC on an earlier connection, highest first. */
  private readonly inherited: number[] = [];
  private readonly sentMarks = new Map<string, number>();
  /** The references above the stored marks, in the order they were sent, and those of them that lack their answer. */
  private readonly unmarked = new Fifo<Reference>();
  private readonly unanswered = new Set<Reference>();
  private readonly changes = new Map<string, Buffer | null>();
  private writing: Promise<void> | undefined;

  /** With no `store`, the session ends with its connection. */
  constructor(
    private readonly store: Pick<Session, "write"> | undefined,
    values: ReadonlyMap<string, Buffer>,
    topics: Topics,
  ) {
    const orphans: string[] = [];
    for (const [key, value] of values) {
      if (key.startsWith(RECEIVED)) this.inherited.push(Number(key.slice(RECEIVED.length)));
      if (!key.startsWith(MARK)) continue;
      const stream = key.slice(MARK.length);
      if (!topics.findById(topicIdOfStream(stream))) orphans.push(key);
      this.sentMarks.set(stream, value.readUIntBE(0, MARK_BYTES));
    }
    this.inherited.sort((one, other) => other - one);
    for (const key of orphans) this.tidy(key);
  }

  /** Ask in the order of the queue. An entry that the queue has passed over is one whose removal was lost. */
  wasReceived(offset: number): boolean {
    const { inherited } = this;
    while ((inherited.at(-1) ?? offset) < offset) this.forget(inherited.pop() as number);
    return inherited.at(-1) === offset;
  }

  /** A relay repeats references after a crash. */
  isRepeat(reference: Reference): boolean {
    return reference.offset <= (this.sentMarks.get(streamOf(reference)) ?? -1);
  }

  onSent(offset: number, reference: Reference | undefined): void {
    if (this.inherited.at(-1) === offset) this.inherited.pop();
    if (!reference || this.isRepeat(reference)) return;
    this.sentMarks.set(streamOf(reference), reference.offset);
    this.unmarked.push(reference);
    this.unanswered.add(reference);
  }

  /** For PUBREC. Resolves when PUBREL may be sent. */
  receive(offset: number, reference: Reference | undefined): Promise<void> {
    this.advance(reference);
    return this.change([RECEIVED + offset, EMPTY]);
  }

  /** The client has the message, or will not have it. A mark passes nothing that may have to be sent again. */
  advance(reference: Reference | undefined): void {
    const { unmarked, unanswered } = this;
    if (reference) unanswered.delete(reference);
    while (unmarked.length > 0 && !unanswered.has(unmarked.at(0) as Reference)) {
      const next = unmarked.shift() as Reference;
      const mark = Buffer.allocUnsafe(MARK_BYTES);
      mark.writeUIntBE(next.offset, 0, MARK_BYTES);
      this.tidy(MARK + streamOf(next), mark);
    }
  }

  /** Once the queue has stored the message's acknowledgement. */
  forget(offset: number): void {
    this.tidy(RECEIVED + offset);
  }

  /** Nothing waits for it: if it fails, a later connection makes up for it. */
  private tidy(key: string, value: Buffer | null = null): void {
    this.change([key, value]).catch(() => {});
  }

  /** The changes of one read share a write. */
  private change([key, value]: Change): Promise<void> {
    this.changes.set(key, value);
    this.writing ??= Promise.resolve().then(() => {
      const changes = [...this.changes];
      this.changes.clear();
      this.writing = undefined;
      return this.store?.write(changes);
    });
    return this.writing;
  }
}
