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
  /** How long the node may acknowledge after a renewal, while it has a standby. */
  readonly leaseMs?: number | undefined;
  /** A standby is to take over, as soon as this broker has been closed. */
  onHandOver?(reason: string): void;
}

export interface StandbyStatus {
  readonly id: string;
  /** Its machine's name. */
  readonly host: string;
  /** When this node last saw a sign of life, or first saw the registration. */
  readonly seenAt: number;
  readonly isAlive: boolean;
  /** The cut that it holds. */
  readonly manifest: number;
  /** Of that cut, what it would still have to fetch while it serves. */
  readonly missingBytes: number;
  /** Why it does not keep up. */
  readonly failure: string | undefined;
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
  /** While any is registered, alive or not, the node needs the bucket in order to acknowledge. */
  readonly standbys: readonly StandbyStatus[];
  /** The node acknowledges nothing now. */
  readonly leaseLapsed: boolean;
}

/** `both` once the newest manifest names all of the file, and `bucket` while the disk lacks some of it. */
export type FilePlace = "disk" | "both" | "bucket";

export interface Mirror {
  /** At the root of `--mirror`, if the node writes to one. The node's own objects are under `node-ID/`. */
  readonly bucket: Bucket | undefined;
  /** False while a standby may have taken over, and the node acknowledges nothing. */
  readonly hasLease: boolean;
  status(): MirrorStatus;
  /** `file` is a `SegmentInfo.file`. */
  placeOf(file: string): FilePlace;
  /** Resolves when the bucket holds all that was appended so far. */
  catchUp(): Promise<void>;
  /** The first step of a stop. The others may wait for acknowledgements, which now fail if the bucket holds them up. */
  beginStop(): void;
}
