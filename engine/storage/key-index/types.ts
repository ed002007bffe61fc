/** What the rest of the broker sees of the key index. */
import type { EngineName, Log, SegmentInfo } from "../types";
import type { OffsetRange } from "./offset-range";

/** The exact key of a record, or the exact value of its `tag` or `id` header. */
export interface Term {
  readonly field: "key" | "tag" | "id";
  readonly bytes: Buffer;
}

/** A hash table over one stretch of a log file. */
export interface SectionSummary {
  readonly startPosition: number;
  readonly endPosition: number;
  readonly slotCount: number;
  readonly entryCount: number;
}

export interface SlotSummary {
  readonly section: number;
  readonly slot: number;
  readonly chainLength: number;
  /** The chain's first entries. `offset` is the base offset of a batch. */
  readonly chain: { hash: number; offset: number }[];
}

export interface KeyFileSummary {
  /** Relative to the data folder; null until the index is built. */
  readonly file: string | null;
  readonly sections: SectionSummary[];
  readonly unindexedBytes: number;
  /** Those in use. */
  readonly slots: SlotSummary[];
  /** The `from` that lists the slots after these, if there are any. */
  readonly next: number | undefined;
}

export interface KeyIndex {
  /**
   * Stretches of `range`, in order, such that every batch of `log` that may hold `term` overlaps one. They
   * cover what is not indexed, and can hold other batches, so the caller reads them and matches the records.
   */
  find(engine: EngineName, log: Log, term: Term, range: OffsetRange): Promise<OffsetRange[]>;
  /** The index of the file that holds a segment of `log`; none for memory. `from` is 0 at first. */
  describe(
    engine: EngineName,
    log: Log,
    segment: SegmentInfo,
    page: { from: number; limit: number },
  ): Promise<KeyFileSummary | undefined>;
  /** Indexes all that is synced now, without waiting for the background to get to it. */
  catchUp(): Promise<void>;
}
