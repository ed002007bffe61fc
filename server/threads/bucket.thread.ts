/** Talks to one bucket, so that signing, TLS and HTTP take no time from the engine's loop. */
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../engine/common/errors";
import { openBucket } from "../../engine/mirror/bucket/open";
import {
  type BucketOptions,
  type GetOptions,
  KeyTaken,
  type ListOptions,
  type ObjectInfo,
} from "../../engine/mirror/bucket/types";
import { connect, moving } from "./rpc";

const PAGE_OBJECTS = 1_000;

const port = parentPort as MessagePort;
const bucket = await openBucket(workerData as BucketOptions);
const calls = new Map<number, AbortController>();
const listings = new Map<number, AsyncIterator<ObjectInfo>>();

/** `id` lets the caller end the call, since no signal crosses threads. */
async function endable<Result>(id: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const call = calls.get(id) ?? new AbortController();
  calls.set(id, call);
  try {
    return await work(call.signal);
  } catch (error) {
    // Its cause may hold what cannot be sent.
    throw new Error(messageOf(error));
  } finally {
    if (!listings.has(id)) calls.delete(id);
  }
}

const service = {
  /** Resolves with the refusal, if the key is taken. */
  put: (id: number, key: string, parts: readonly Uint8Array[], ifAbsent: boolean) =>
    endable(id, (signal) =>
      bucket.put(key, parts, { ifAbsent, signal }).then(
        () => undefined,
        (error) => (error instanceof KeyTaken ? error.message : Promise.reject(error)),
      ),
    ),

  get: (id: number, key: string, options: GetOptions) =>
    endable(id, async (signal): Promise<Uint8Array | undefined> => {
      const bytes = await bucket.get(key, { ...options, signal });
      return bytes && moving(bytes, [bytes]);
    }),

  delete: (id: number, keys: readonly string[]) => endable(id, (signal) => bucket.delete(keys, { signal })),

  /** Starts the listing if need be. An empty page is the last. */
  nextPage: (id: number, prefix: string, options: ListOptions) =>
    endable(id, async (signal) => {
      const listing = listings.get(id) ?? bucket.list(prefix, { ...options, signal })[Symbol.asyncIterator]();
      listings.set(id, listing);
      const page: ObjectInfo[] = [];
      while (page.length < PAGE_OBJECTS) {
        const next = await listing.next();
        if (next.done) break;
        page.push(next.value);
      }
      return page;
    }),

  end(id: number): void {
    calls.get(id)?.abort();
    calls.delete(id);
    listings.delete(id);
  },

  close(): void {
    bucket.close();
    port.close();
  },
};

export type BucketService = typeof service;

connect(port, service);
