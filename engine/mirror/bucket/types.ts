/** An object store under one prefix: an S3 bucket, or a folder. Keys are relative, with `/` between their parts. */

export interface BucketOptions {
  /** `s3://BUCKET/PREFIX` or `file:///PATH`. */
  readonly url: string;
  /** Of an S3-compatible service. */
  readonly endpoint?: string | undefined;
  /** How long a call may make no progress. */
  readonly stallMs?: number | undefined;
}

export interface CallOptions {
  readonly signal?: AbortSignal | undefined;
}

export interface PutOptions extends CallOptions {
  /** The write fails with `KeyTaken` if the key exists. Of two such writes at most one succeeds. */
  readonly ifAbsent?: boolean;
  /** Each part has its memory to itself, and the caller is done with it, so it may move to another thread. */
  readonly mayTakeParts?: boolean;
}

export interface GetOptions extends CallOptions {
  /** `end` is exclusive. A range that passes the object's end gives what there is of it. */
  readonly range?: { readonly start: number; readonly end: number };
  /** Shared memory that the result may be a view of, if it fits. It is not written once the call has settled. */
  readonly room?: Uint8Array | undefined;
}

export interface ListOptions extends CallOptions {
  readonly after?: string;
}

export interface ObjectInfo {
  readonly key: string;
  readonly sizeBytes: number;
}

/** A conditional write found its key in use: perhaps by an earlier try of the same write, whose answer was lost. */
export class KeyTaken extends Error {}

/**
 * Each call is one try, and fails by itself once the service stalls, with a message that names the cause and no
 * secret. Callers retry. An object is seen whole or not at all, and is durable when `put` resolves.
 */
export interface Bucket {
  readonly url: string;
  /** The parts must not change until it settles. */
  put(key: string, parts: readonly Uint8Array[], options?: PutOptions): Promise<void>;
  /** Nothing if there is no such object. A missing bucket is an error. */
  get(key: string, options?: GetOptions): Promise<Buffer | undefined>;
  /** Every key that starts with `prefix`, in order. */
  list(prefix: string, options?: ListOptions): AsyncIterable<ObjectInfo>;
  /** Any number of keys. One that does not exist is no error. */
  delete(keys: readonly string[], options?: CallOptions): Promise<void>;
  /** Ends the calls in flight. */
  close(): void;
}
