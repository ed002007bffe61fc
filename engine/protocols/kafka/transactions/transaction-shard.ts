import { requireWithinLimit } from "../../../common/node-limits";
import { Pacer } from "../../../common/pacer";
import { within } from "../../../common/patience";
import type { ShardState, ShardWriter } from "../../../topics/internal-table";
import { NOT_COORDINATOR } from "../groups/refusals";
import { type Ending, TransactionalProducer } from "./producer";
import { STILL_ENDING, UNKNOWN_PRODUCER } from "./refusals";
import { decodeProducer, encodeProducer } from "./stored";

/** How long a request waits for markers, before its client is told to try again. */
export const SHARD_COUNT = 16;
const PATIENCE_MS = 3_000;

/** Resolves when every participant has its marker, and rejects only once `signal` has aborted. */
export type MarkerDelivery = (ending: Ending, signal: AbortSignal) => Promise<void>;

export class Entry {
  /** Its latest write, until that is committed. */
  saving: Promise<void> | undefined;
  /** The delivery of its markers. It resolves also when the shard closes. */
  marking: Promise<void> | undefined;
  /** The serial of the newest connection on which its producer has spoken to this coordinator. */
  connection: number | undefined;

  constructor(
    readonly id: string,
    readonly producer: TransactionalProducer,
  ) {}
}

/** The transactional ids of one shard, on its coordinator. It gives their state machines a clock, a log and markers. */
export class TransactionShard implements ShardState {
  readonly entries = new Map<string, Entry>();
  readonly loadedAt = Date.now();
  private readonly open = new Set<Entry>();
  /** Their markers are all written, which the log has yet to say. A busy producer's next change says it for free. */
  private readonly marked = new Set<Entry>();
  private readonly closing = new AbortController();

  constructor(
    readonly writer: ShardWriter,
    private readonly deliver: MarkerDelivery,
  ) {}

  /** Finishes the transactions that the last coordinator had decided. */
  async restore(stored: ReadonlyMap<string, Buffer>): Promise<this> {
    const pacer = new Pacer();
    for (const [id, value] of stored) {
      this.entries.set(id, new Entry(id, new TransactionalProducer(decodeProducer(value))));
      if (pacer.due) await pacer.rest();
    }
    for (const entry of this.entries.values()) {
      this.follow(entry);
      if (pacer.due) await pacer.rest();
    }
    return this;
  }

  require(id: string): Entry {
    const entry = this.entries.get(id);
    if (!entry) throw UNKNOWN_PRODUCER;
    return entry;
  }

  create(id: string, producerId: number, timeoutMs: number): Entry {
    requireWithinLimit("transactional ids", this.entries.size + 1, SHARD_COUNT);
    const entry = new Entry(id, TransactionalProducer.create(producerId, timeoutMs, Date.now()));
    this.entries.set(id, entry);
    this.save(entry);
    return entry;
  }

  /** Runs `act` and writes what it changes. The result must not leave the node before `entry.saving` resolves. */
  change<Result>(entry: Entry, act: (producer: TransactionalProducer, now: number) => Result): Result {
    if (this.closing.signal.aborted) throw NOT_COORDINATOR;
    const result = act(entry.producer, Date.now());
    if (entry.producer.isUnsaved) this.save(entry);
    this.follow(entry);
    return result;
  }

  /** Waits until the entry is committed and its last transaction has all its markers. The two overlap. */
  async whenSettled(entry: Entry): Promise<void> {
    const { saving, marking } = entry;
    await saving;
    if (marking && marking === entry.marking && !(await within(PATIENCE_MS, marking))) throw STILL_ENDING;
    if (this.closing.signal.aborted) throw NOT_COORDINATOR;
  }

  /** Rejects unless this node still coordinates the id, which only a write can show. */
  proveCurrent(id: string): Promise<void> {
    const entry = this.entries.get(id);
    return this.writer.write([[id, entry ? encodeProducer(entry.producer.fields) : null]]);
  }

  /** Runs a few times a second. */
  async tick(): Promise<void> {
    const pacer = new Pacer();
    for (const entry of [...this.open, ...this.marked]) {
      if (this.closing.signal.aborted) return;
      if (this.marked.has(entry)) this.save(entry);
      this.change(entry, (producer, now) => producer.tick(now));
      if (pacer.due) await pacer.rest();
    }
  }

  async expire(now: number): Promise<void> {
    const pacer = new Pacer();
    for (const entry of this.entries.values()) {
      if (entry.producer.hasExpired(now)) {
        this.entries.delete(entry.id);
        this.marked.delete(entry);
        void this.writer.write([[entry.id, null]]);
      }
      if (pacer.due) await pacer.rest();
    }
  }

  close(): void {
    this.closing.abort();
  }

  private save(entry: Entry): void {
    const saving = this.writer.write([[entry.id, encodeProducer(entry.producer.fields)]]);
    entry.producer.isUnsaved = false;
    entry.saving = saving;
    this.marked.delete(entry);
    saving.then(
      () => {
        if (entry.saving === saving) entry.saving = undefined;
      },
      // It stays, for all who wait for it. The shard closes.
      () => {},
    );
  }

  private follow(entry: Entry): void {
    const { open, ending } = entry.producer.fields;
    if (open) this.open.add(entry);
    else this.open.delete(entry);
    if (ending) entry.marking ??= this.mark(entry, ending).catch(() => this.close());
  }

  private async mark(entry: Entry, ending: Ending): Promise<void> {
    await entry.saving;
    await this.deliver(ending, this.closing.signal);
    entry.producer.noteMarked();
    entry.marking = undefined;
    this.marked.add(entry);
  }
}
