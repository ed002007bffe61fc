/** A bucket whose work is done in a thread of its own. */
import { setMaxListeners } from "node:events";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { locate } from "../../engine/mirror/bucket/location";
import {
  type Bucket,
  type BucketOptions,
  type CallOptions,
  type GetOptions,
  KeyTaken,
  type ListOptions,
  type ObjectInfo,
  type PutOptions,
} from "../../engine/mirror/bucket/types";
import type { OpenBucket } from "../../engine/mirror/types";
import type { BucketRequest, FromBucketThread, ToBucketThread } from "./bucket.thread";

const UNCOLLECTED_HEAP_MB = 80;

export const openThreadBucket: OpenBucket = async (options) => new ThreadBucket(options);

class ThreadBucket implements Bucket {
  readonly url: string;
  private readonly options: BucketOptions;
  private readonly waiting = new Map<number, (answer: FromBucketThread) => void>();
  /** Starts at the first call, and again at the one after it has died. */
  private worker: Worker | undefined;
  private nextId = 0;
  private closed = false;

  /** Takes only its own of the options, since the others may hold functions. */
  constructor({ url, endpoint, stallMs }: BucketOptions) {
    this.options = { url, endpoint, stallMs };
    this.url = locate(this.options).url;
  }

  /** Parts in shared memory are read in place. Others that stay the caller's are copied once. */
  async put(key: string, parts: readonly Uint8Array[], options?: PutOptions): Promise<void> {
    const sent = parts.map((part) => (isShared(part) || options?.mayTakeParts ? part : new Uint8Array(part)));
    const moved = sent.filter((part) => !isShared(part)).map(({ buffer }) => buffer as ArrayBuffer);
    const ifAbsent = options?.ifAbsent ?? false;
    await this.ask(this.nextId++, { kind: "put", key, parts: sent, ifAbsent }, options, moved);
  }

  async get(key: string, options?: GetOptions): Promise<Buffer | undefined> {
    const request = { kind: "get", key, range: options?.range, room: options?.room } as const;
    const bytes = (await this.ask(this.nextId++, request, options)) as Uint8Array | undefined;
    return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  async *list(prefix: string, options?: ListOptions): AsyncIterable<ObjectInfo> {
    const id = this.nextId++;
    try {
      // A thread that has died between two pages starts the listing anew, from `after`.
      for (let after = options?.after; ; ) {
        const page = (await this.ask(id, { kind: "list", prefix, after }, options)) as ObjectInfo[];
        if (page.length === 0) return;
        after = page.at(-1)?.key;
        yield* page;
      }
    } finally {
      this.end(id);
    }
  }

  async delete(keys: readonly string[], options?: CallOptions): Promise<void> {
    await this.ask(this.nextId++, { kind: "delete", keys }, options);
  }

  /** The thread is left to end by itself: Node can abort the process if one is terminated amid file calls. */
  close(): void {
    this.closed = true;
    this.worker?.postMessage("close" satisfies ToBucketThread);
    this.failAll("the bucket is closed");
  }

  private failAll(cause: string): void {
    const failure = { message: `Cannot use ${this.url}: ${cause}`, isKeyTaken: false };
    for (const [id, settle] of this.waiting) settle({ id, failure });
  }

  /** Even an abort waits for the thread, which may still be sending memory that the caller would then reuse. */
  private async ask(
    id: number,
    request: BucketRequest,
    options: CallOptions | undefined,
    moved: ArrayBuffer[] = [],
  ): Promise<FromBucketThread["result"]> {
    const signal = options?.signal;
    signal?.throwIfAborted();
    if (this.closed) throw new Error(`Cannot use ${this.url}: the bucket is closed`);
    this.worker ??= this.startWorker();
    const { worker, waiting } = this;
    const end = (): void => this.end(id);
    worker.postMessage({ id, request } satisfies ToBucketThread, moved);
    worker.ref();
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener("abort", end);
    const { result, failure } = await new Promise<FromBucketThread>((resolve) => waiting.set(id, resolve));
    signal?.removeEventListener("abort", end);
    waiting.delete(id);
    if (waiting.size === 0) worker.unref();
    if (!failure) return result;
    signal?.throwIfAborted();
    throw failure.isKeyTaken ? new KeyTaken(failure.message) : new Error(failure.message);
  }

  private end(id: number): void {
    this.worker?.postMessage({ id } satisfies ToBucketThread);
  }

  private startWorker(): Worker {
    const entry = new URL("./bucket.thread.js", import.meta.url);
    // V8 counts a download's small buffers against the heap, which is so small that it would be collected whole
    // every few megabytes. Only threads that start later take the flag.
    setFlagsFromString(`--initial-old-space-size=${UNCOLLECTED_HEAP_MB}`);
    const worker = new Worker(entry, { name: "bucket", workerData: this.options });
    let cause = "the bucket is closed";
    worker.on("message", (answer: FromBucketThread) => this.waiting.get(answer.id)?.(answer));
    worker.on("error", (error) => {
      cause = `its thread failed: ${error.message}`;
    });
    worker.on("exit", () => {
      this.worker = undefined;
      this.failAll(cause);
    });
    return worker;
  }
}

const isShared = ({ buffer }: Uint8Array): boolean => buffer instanceof SharedArrayBuffer;
