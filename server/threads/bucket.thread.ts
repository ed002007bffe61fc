/** Talks to one bucket, so that signing, TLS and HTTP take no time from the engine's loop. */
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../engine/common/errors";
import { openBucket } from "../../engine/mirror/bucket/open";
import {
  type BucketOptions,
  type GetOptions,
  KeyTaken,
  type ObjectInfo,
} from "../../engine/mirror/bucket/types";

export type BucketRequest =
  | {
      readonly kind: "put";
      readonly key: string;
      readonly parts: readonly Uint8Array[];
      readonly ifAbsent: boolean;
    }
  | {
      readonly kind: "get";
      readonly key: string;
      readonly range: GetOptions["range"];
      readonly room: GetOptions["room"];
    }
  | { readonly kind: "delete"; readonly keys: readonly string[] }
  /** Gives the next page of a listing, which it starts if need be. An empty page is the last. */
  | { readonly kind: "list"; readonly prefix: string; readonly after: string | undefined };

/** A message with no request ends the call, or the listing, that has its id. */
export type ToBucketThread = { readonly id: number; readonly request?: BucketRequest } | "close";

export interface FromBucketThread {
  readonly id: number;
  readonly result?: Uint8Array | ObjectInfo[] | undefined;
  readonly failure?: { readonly message: string; readonly isKeyTaken: boolean };
}

const PAGE_OBJECTS = 1_000;

const port = parentPort as MessagePort;
const bucket = await openBucket(workerData as BucketOptions);
const calls = new Map<number, AbortController>();
const listings = new Map<number, AsyncIterator<ObjectInfo>>();

async function perform(
  id: number,
  request: BucketRequest,
  signal: AbortSignal,
): Promise<FromBucketThread["result"]> {
  switch (request.kind) {
    case "put":
      return void (await bucket.put(request.key, request.parts, { ifAbsent: request.ifAbsent, signal }));
    case "get":
      return bucket.get(request.key, {
        signal,
        room: request.room,
        ...(request.range && { range: request.range }),
      });
    case "delete":
      return void (await bucket.delete(request.keys, { signal }));
    case "list": {
      const { prefix, after } = request;
      const options = { signal, ...(after !== undefined && { after }) };
      const listing = listings.get(id) ?? bucket.list(prefix, options)[Symbol.asyncIterator]();
      listings.set(id, listing);
      const page: ObjectInfo[] = [];
      while (page.length < PAGE_OBJECTS) {
        const next = await listing.next();
        if (next.done) break;
        page.push(next.value);
      }
      return page;
    }
  }
}

port.on("message", async (message: ToBucketThread) => {
  if (message === "close") {
    bucket.close();
    port.close();
    return;
  }
  const { id, request } = message;
  if (!request) {
    calls.get(id)?.abort();
    calls.delete(id);
    listings.delete(id);
    return;
  }
  const call = calls.get(id) ?? new AbortController();
  calls.set(id, call);
  try {
    const result = await perform(id, request, call.signal);
    const moved = result instanceof Uint8Array && result.buffer instanceof ArrayBuffer ? [result.buffer] : [];
    port.postMessage({ id, result } satisfies FromBucketThread, moved);
  } catch (error) {
    const failure = { message: messageOf(error), isKeyTaken: error instanceof KeyTaken };
    port.postMessage({ id, failure } satisfies FromBucketThread);
  }
  if (!listings.has(id)) calls.delete(id);
});
