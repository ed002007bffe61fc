/** The one interface of the three storage engines. Protocols and replication see nothing else. */
import type { BrokerError } from "../common/errors";

export const ENGINE_NAMES = ["memory", "kv", "segment"] as const;
export type EngineName = (typeof ENGINE_NAMES)[number];

/** A frame's place in its replica group's stream. Sequences count from 1 in each epoch; a copy made later has 0. */
export interface Stamp {
  readonly group: number;
  readonly epoch: number;
  readonly sequence: number;
}

export interface AppendOptions {
  /** `always` syncs at once. `interval` hands the bytes to the OS at once, and syncs within a second. */
  readonly flush: "always" | "interval";
  /** Where a `segment` log starts a new file. */
  readonly segmentBytes: number;
  /** And at what age. Never, if it is absent or -1. */
  readonly segmentMs?: number;
}

/** For `kv`, where the size of a topic's files means nothing. */
export const SHARED_WRITE = {
  always: { flush: "always", segmentBytes: Number.POSITIVE_INFINITY },
  interval: { flush: "interval", segmentBytes: Number.POSITIVE_INFINITY },
} as const satisfies Record<string, AppendOptions>;

/** How far the writes to one file set have come. A ticket is a count of its appends. */
export interface WriteProgress {
  readonly appended: number;
  /** Tickets up to here survive the end of the process. */
  readonly written: number;
  /** Tickets up to here survive a power cut. */
  readonly synced: number;
  /** Where acknowledgements wait for a mirror: tickets up to here survive the loss of the disk. */
  readonly mirrored?: number | undefined;
  /** Once set, nothing advances again. */
  readonly failure: BrokerError | undefined;
  /** Calls `listener` once, at the next advance or failure. Adding one twice calls it once. */
  notifyOnce(listener: ProgressListener): void;
  /** Resolves when all that was appended so far is synced. */
  sync(): Promise<void>;
}

export interface ProgressListener {
  onProgress(): void;
}

/** What an engine's index knows of one batch. */
export interface IndexEntry {
  readonly baseOffset: number;
  readonly endOffset: number;
  /** The `SegmentInfo.id` of the file or chunk that holds it. */
  readonly segmentId: number;
  readonly position: number;
  readonly sizeBytes: number;
  /** The highest record timestamp up to and including this batch, so it never falls along a log. */
  readonly timeCeiling: number;
  /** The broker's clock at the append. Retention goes by it, since producers set record timestamps. */
  readonly appendedAt: number;
}

/** A stretch of one log's offsets that lies in one file, or in one chunk of memory. */
export interface SegmentInfo {
  readonly id: number;
  readonly startOffset: number;
  readonly endOffset: number;
  readonly sizeBytes: number;
  /** Relative to the data folder; absent for memory. */
  readonly file?: string;
}

/** Returns the batch itself to keep it, `undefined` to release it, or a new one over the same offsets. */
export type BatchRewriter = (batch: Buffer) => Promise<Buffer | undefined> | Buffer | undefined;

/**
 * The batches of one span of one partition. Offsets rise, and may have gaps.
 * The caller runs `truncate`, `dropHead`, `rewrite` and `remove` one at a time per log. Each is durable when
 * it resolves. Reads may run beside all of them, and appends beside `dropHead` and `rewrite`.
 */
export interface Log {
  readonly id: number;
  readonly startOffset: number;
  /** The next offset to be written. */
  readonly endOffset: number;
  /** The leader epoch of a batch that ends at `endOffset`, where the engine knows of one without reading. */
  readonly lastEpoch?: number | undefined;
  /** The size of the batches from `startOffset` on. */
  readonly sizeBytes: number;
  /** What its own files take of the disk, where it has any. A mirror may hold the rest. */
  readonly diskBytes?: number;
  /** From here on no batch is only in a mirror. */
  readonly localFrom?: number | undefined;
  /** No batch was appended before this time. Infinity when there is none. */
  readonly oldestAppendedAt: number;
  /** After an append, `progress.appended` is its ticket. */
  readonly progress: WriteProgress;

  /**
   * Copies a checked batch in, whole or not at all, and returns its base offset. It is readable at once.
   * A follower passes the leader's `baseOffset`, which may not lie below `endOffset`, and its `appendedAt`.
   */
  append(
    batch: Buffer,
    stamp: Stamp,
    options: AppendOptions,
    baseOffset?: number,
    appendedAt?: number,
  ): number;

  /**
   * Whole batches, back to back, from the first that ends after `offset` to the last that starts before
   * `endOffset`. The first is returned whatever its size. Empty only when there is no such batch.
   * The bytes must not be changed. A caller that is done with them may `giveBack` them to the buffer pool.
   * Rejects with DATA_DAMAGED when the first is damaged, and stops short of a later damaged one.
   */
  read(offset: number, maxBytes: number, endOffset?: number): Promise<Buffer>;

  /** The index entries of up to `limit` batches, from the first that ends after `offset`. */
  entries(offset: number, limit: number): Promise<IndexEntry[]>;
  segments(offset: number, limit: number): Promise<SegmentInfo[]>;

  /** An offset below which every record is older than `timestamp`, as high as the index can tell. */
  seekTime(timestamp: number): Promise<number>;

  /** Removes every batch that ends after `offset`. Pass a batch boundary. */
  truncate(offset: number): Promise<void>;
  /** Raises `startOffset` to `offset`, and `endOffset` too if it lies below. */
  dropHead(offset: number): Promise<void>;
  /** Passes each batch that lies within the range to `rewriter`. Changes become durable in offset order. */
  rewrite(startOffset: number, endOffset: number, rewriter: BatchRewriter): Promise<void>;
  /** Says that `remove` will follow, so that its writes stop waiting for space on a full disk. */
  abandon?(): void;
  remove(): Promise<void>;
}

export interface StorageEngine {
  readonly name: EngineName;
  /** What the engine takes on disk, or in memory. */
  readonly usedBytes: number;

  /**
   * The log with this id. One that holds nothing yet starts at `startOffset`. Ids are never reused.
   * An engine that evicts names `owner` when it asks whether it may.
   */
  log(id: number, startOffset: number, owner?: object): Log;
  /** The ids of the logs that hold any state. */
  logIds(): Iterable<number>;

  /**
   * Appends one batch to each log, under the stamp of the same index, and returns the base offsets. `kv` stores it
   * once for some hundred logs, and a large one for more.
   */
  appendToMany(
    logs: readonly Log[],
    batch: Buffer,
    stamps: readonly Stamp[],
    options: AppendOptions,
    appendedAt?: number,
  ): number[];

  close(): Promise<void>;
}

/** Bytes that were once synced and now fail their checksum. */
export interface Damage {
  /** Relative to the data folder. */
  readonly file: string;
  readonly position: number;
}
