/** A stretch of one partition, to become one Parquet file. */
export interface EncodeRequest {
  readonly partition: number;
  /** Whole batches, back to back. Each has its memory to itself, and the encoder may take it. */
  readonly runs: readonly Uint8Array[];
  /** The first batch may begin before the one, and the last may end after the other. */
  readonly startOffset: number;
  readonly endOffset: number;
  /** Compressed batches can grow without limit, so the file ends at the first batch after this size. */
  readonly enoughBytes: number;
}

export interface EncodedFile {
  /** Each has its memory to itself. */
  readonly parts: Uint8Array[];
  readonly rows: number;
  /** Where it ended, if that was early. */
  readonly cutAt: number | undefined;
  /** The offsets of batches whose compressed records cannot be read. */
  readonly unreadable: number;
}

export interface LakeOptions {
  encode(request: EncodeRequest, signal: AbortSignal): Promise<EncodedFile>;
  /** The stored bytes that go into one file. */
  readonly fileBytes?: number;
}

/** Offsets that were gone or unreadable when their turn came: how many in all, and when the latest was found. */
export interface Missed {
  readonly offsets: number;
  readonly at: number;
}

/** Of the partitions of one topic that this node leads. */
export interface LakeTopicStatus {
  readonly name: string;
  /** The age of the oldest committed message that is not in the lake. */
  readonly lagMs: number;
  readonly failure: { readonly message: string; readonly since: number } | undefined;
  readonly missed: Missed | undefined;
  /** Since the node started. */
  readonly written: Written;
}

export interface Written {
  files: number;
  rows: number;
  bytes: number;
}

export interface Lake {
  status(): LakeTopicStatus[];
  /** Writes what is due, without waiting for the timer or for a retry. With `all`, everything committed is due. */
  runDue(options?: { all?: boolean }): Promise<void>;
}
