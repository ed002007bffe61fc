/** A bucket whose work is done in a thread of its own. */
import { setMaxListeners } from "node:events";
import { Worker } from "node:worker_threads";
import type { BirpcReturn } from "birpc";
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
import type { BucketService } from "./bucket.thread";
import { withHeapFloor } from "./heap-floor";
import { connect, moving } from "./rpc";

const HEAP_FLOOR_MB = 80;
const CLOSED = "the bucket is closed";

type Service = BirpcReturn<BucketService>;

interface Thread {
  readonly worker: Worker;
  readonly service: Service;
}

export const openThreadBucket: OpenBucket = async (options) => new ThreadBucket(options);

class ThreadBucket implements Bucket {
  readonly url: string;
  private readonly options: BucketOptions;
  /** Starts at the first call, and again at the one after it has died. */
  private thread: Thread | undefined;
  private nextId = 0;
  private callsInFlight = 0;
  private closed = false;

  /** Takes only its own of the options, since the others may hold functions. */
  constructor({ url, endpoint, stallMs }: BucketOptions) {
    this.options = { url, endpoint, stallMs };
    this.url = locate(this.options).url;
  }

  /** Parts in shared memory are read in place. Others that stay the caller's are copied once. */
  async put(key: string, parts: readonly Uint8Array[], options?: PutOptions): Promise<void> {
    const sent = parts.map((part) =>
      part.buffer instanceof SharedArrayBuffer || options?.mayTakeParts ? part : new Uint8Array(part),
    );
    const refusal = await this.ask(options, (service, id) =>
      service.put(id, key, moving(sent, sent), options?.ifAbsent ?? false),
    );
    if (refusal) throw new KeyTaken(refusal);
  }

  async get(key: string, { signal, ...options }: GetOptions = {}): Promise<Buffer | undefined> {
    const bytes = await this.ask({ signal }, (service, id) => service.get(id, key, options));
    return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  async *list(prefix: string, { signal, ...options }: ListOptions = {}): AsyncIterable<ObjectInfo> {
    const id = this.nextId++;
    try {
      // A thread that has died between two pages starts the listing anew, from `after`.
      for (let rest = options; ; ) {
        const page = await this.ask({ signal }, (service) => service.nextPage(id, prefix, rest), id);
        const last = page.at(-1);
        if (!last) return;
        rest = { after: last.key };
        yield* page;
      }
    } finally {
      this.end(id);
    }
  }

  delete(keys: readonly string[], options?: CallOptions): Promise<void> {
    return this.ask(options, (service, id) => service.delete(id, keys));
  }

  /** The thread is left to end by itself: Node can abort the process if one is terminated amid file calls. */
  close(): void {
    this.closed = true;
    void this.thread?.service.close.asEvent();
    this.leaveThread(CLOSED);
  }

  /** Even an abort waits for the thread, which may still be sending memory that the caller would then reuse. */
  private async ask<Result>(
    options: CallOptions | undefined,
    call: (service: Service, id: number) => Promise<Result>,
    id = this.nextId++,
  ): Promise<Result> {
    const signal = options?.signal;
    signal?.throwIfAborted();
    if (this.closed) throw this.unusable(CLOSED);
    this.thread ??= this.startThread();
    const { worker, service } = this.thread;
    const end = (): void => this.end(id);
    if (signal) setMaxListeners(0, signal);
    signal?.addEventListener("abort", end);
    this.callsInFlight++;
    worker.ref();
    try {
      return await call(service, id);
    } catch (error) {
      signal?.throwIfAborted();
      throw error;
    } finally {
      signal?.removeEventListener("abort", end);
      if (--this.callsInFlight === 0) worker.unref();
    }
  }

  private end(id: number): void {
    void this.thread?.service.end.asEvent(id);
  }

  private leaveThread(cause: string): void {
    this.thread?.service.$close(this.unusable(cause));
    this.thread = undefined;
  }

  private unusable(cause: string): Error {
    return new Error(`Cannot use ${this.url}: ${cause}`);
  }

  private startThread(): Thread {
    const entry = new URL("./bucket.thread.js", import.meta.url);
    const options = { name: "bucket", workerData: this.options };
    const worker = withHeapFloor(HEAP_FLOOR_MB, () => new Worker(entry, options));
    let cause = CLOSED;
    worker.on("error", (error) => {
      cause = `its thread failed: ${error.message}`;
    });
    worker.on("exit", () => this.leaveThread(cause));
    return { worker, service: connect<BucketService>(worker, {}) };
  }
}
