import type { Bucket, BucketOptions } from "./bucket/types";

export type OpenBucket = (options: BucketOptions) => Promise<Bucket>;

export interface MirrorOptions extends BucketOptions {
  /** An acknowledgement waits for the bucket. */
  readonly sync: boolean;
  /** How long a cut stays restorable after a later one. */
  readonly keepMs?: number;
  readonly roundMs?: number;
  /** Another broker has taken the mirror, so this one must stop. */
  onFenced(reason: string): void;
}

export interface MirrorStatus {
  /** `off` while the node has no mirror; `read-only` while it only fetches from the one that it was restored from. */
  readonly mode: "off" | "read-only" | "async" | "sync";
  readonly url: string | undefined;
  /** What the logs hold and the newest manifest does not name. */
  readonly lagBytes: number;
  /** How long ago the mirror last had everything; 0 with no lag. */
  readonly lagMs: number;
  readonly manifest: { readonly number: number; readonly writtenAt: number } | undefined;
  /** What the newest manifest names. */
  readonly storedBytes: number;
  readonly objectCount: number;
  /** Since the start. */
  readonly uploadedBytes: number;
  /** Why the mirror makes no progress. */
  readonly failure: { readonly message: string; readonly since: number } | undefined;
  /** Of the log files, what only the bucket holds and is to stay there. */
  readonly coldBytes: number;
  /** And what is still to arrive after a restore. */
  readonly arrivingBytes: number;
  /** Objects that are missing or fail their checksum, and that the node cannot write again. */
  readonly damagedObjects: readonly string[];
}

/** `both` once the newest manifest names all of the file, and `bucket` while the disk lacks some of it. */
export type FilePlace = "disk" | "both" | "bucket";

export interface Mirror {
  /** At the root of `--mirror`, if the node writes to one. The node's own objects are under `node-ID/`. */
  readonly bucket: Bucket | undefined;
  status(): MirrorStatus;
  /** `file` is a `SegmentInfo.file`. */
  placeOf(file: string): FilePlace;
  /** Resolves when the bucket holds all that was appended so far. */
  catchUp(): Promise<void>;
}
