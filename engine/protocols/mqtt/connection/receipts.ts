/**
 * What a session stores of the messages that it is sent at QoS 2:
 *
 *   out:<offset in its queue>   empty       the client has sent PUBREC, so only PUBREL may follow
 *   mark:<a relay's stream>     uint48 BE   the highest offset of that stream that got its PUBREC
 */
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
  private readonly storedMarks = new Map<string, number>();
  private changes: Change[] = [];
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
    if (reference && !this.isRepeat(reference)) this.sentMarks.set(streamOf(reference), reference.offset);
  }

  /** For PUBREC. Resolves when PUBREL may be sent. */
  receive(offset: number, reference: Reference | undefined): Promise<void> {
    const stream = reference && streamOf(reference);
    if (reference && stream && reference.offset > (this.storedMarks.get(stream) ?? -1)) {
      const mark = Buffer.allocUnsafe(MARK_BYTES);
      mark.writeUIntBE(reference.offset, 0, MARK_BYTES);
      this.storedMarks.set(stream, reference.offset);
      void this.change([MARK + stream, mark]);
    }
    return this.change([RECEIVED + offset, EMPTY]);
  }

  /** Once the queue has stored the message's acknowledgement. */
  forget(offset: number): void {
    this.tidy(RECEIVED + offset);
  }

  /** If this fails, a later connection does it. */
  private tidy(key: string): void {
    this.change([key, null]).catch(() => {});
  }

  /** The changes of one read share a write. */
  private change(change: Change): Promise<void> {
    this.changes.push(change);
    this.writing ??= Promise.resolve().then(() => {
      const { changes } = this;
      this.changes = [];
      this.writing = undefined;
      return this.store?.write(changes);
    });
    return this.writing;
  }
}
