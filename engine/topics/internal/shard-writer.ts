import { buildBatch } from "../../records/build-batch";
import type { NewRecord } from "../../records/record";
import type { AppendListener, Partition } from "../types";

/** A null value deletes its key. */
export type Change = readonly [key: string, value: Buffer | null];

/** A batch takes no further write once it has this much. */
const FULL_BATCH_BYTES = 1024 * 1024;
const NO_HEADERS = [] as const;
const DONE = Promise.resolve();

export interface WriterOwner {
  /** Of all its writers, past ones too: the appends whose listener has not been called. */
  appendsInFlight: number;
  /** Stops the writer if its leader epoch has passed. */
  checkLeadership(): void;
  onWriteFailed(writer: ShardWriter, error: Error): void;
}

class Batch {
  readonly values = new Map<string, Buffer | null>();
  sizeBytes = 0;
  resolve!: () => void;
  reject!: (error: Error) => void;
  readonly committed = new Promise<void>((resolve, reject) => {
    this.resolve = resolve;
    this.reject = reject;
  });
}

/**
 * Stores the changes of one loaded state. The state changes first and the log follows, so no answer may leave
 * before `write` or `settled` resolves, and the first write that fails ends the state: it has run ahead of
 * the log, or of what is known of it. Every later write then fails too.
 */
export class ShardWriter {
  private open: Batch | undefined;
  private latest = DONE;
  private failure: Error | undefined;

  constructor(
    private readonly partition: Partition,
    private readonly owner: WriterOwner,
  ) {}

  /**
   * Commits all the changes or none, after those of every earlier call. The writes of one turn of the loop
   * share a batch and a promise, which may be ignored.
   */
  write(changes: Iterable<Change>): Promise<void> {
    if (this.open && this.open.sizeBytes >= FULL_BATCH_BYTES) this.flush();
    if (this.failure) return this.latest;
    for (const [key, value] of changes) {
      const batch = this.open ?? this.begin();
      // Deleted first, so that the log keeps the order of each key's last change.
      batch.values.delete(key);
      batch.values.set(key, value);
      batch.sizeBytes += key.length + (value?.length ?? 0);
    }
    return this.latest;
  }

  /** Resolves once all that was written so far is committed. An answer that only reads waits for this. */
  settled(): Promise<void> {
    return this.latest;
  }

  /** Fails what has not been appended, and every later write. */
  stop(error: Error): void {
    if (this.failure) return;
    this.failure = error;
    this.open?.reject(error);
    this.open = undefined;
    this.latest = Promise.reject(error);
    this.latest.catch(() => {});
  }

  private begin(): Batch {
    const batch = new Batch();
    batch.committed.catch(() => {});
    this.open = batch;
    this.latest = batch.committed;
    setImmediate(() => this.flush());
    return batch;
  }

  private flush(): void {
    this.owner.checkLeadership();
    const batch = this.open;
    if (!batch) return;
    this.open = undefined;
    const timestamp = Date.now();
    const records: NewRecord[] = [];
    for (const [key, value] of batch.values) {
      records.push({ key: Buffer.from(key), value, headers: NO_HEADERS, timestamp });
    }
    const listener: AppendListener = {
      onAppended: () => {
        this.owner.appendsInFlight--;
        batch.resolve();
      },
      onAppendFailed: (_token, error) => {
        this.owner.appendsInFlight--;
        batch.reject(error);
        this.owner.onWriteFailed(this, error);
      },
    };
    this.owner.appendsInFlight++;
    // Internal traffic is not counted, so the protocol has no effect.
    this.partition.append(buildBatch(records), "http", listener, 0);
  }
}
