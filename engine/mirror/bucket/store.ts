/** What the kinds of bucket share: checked keys, paging, stalls, and errors that say which call failed. */
import { messageOf } from "../../common/errors";
import { type Call, Calls } from "./calls";
import { type Bucket, type CallOptions, type GetOptions, KeyTaken, type ObjectInfo } from "./types";

export const STALL_MS = 15_000;

export interface Page {
  readonly objects: readonly ObjectInfo[];
  /** Of the next page, if there is one. */
  readonly cursor: string | undefined;
}

export interface PageQuery {
  readonly prefix: string;
  readonly after: string | undefined;
  readonly cursor: string | undefined;
}

export interface Store {
  /** False if `ifAbsent` found the key in use. */
  put(key: string, parts: readonly Uint8Array[], ifAbsent: boolean, call: Call): Promise<boolean>;
  /** The result owns its memory, so that it can be transferred to another thread, or lies in `room`. */
  get(key: string, range: GetOptions["range"], call: Call, room?: Uint8Array): Promise<Buffer | undefined>;
  list(query: PageQuery, call: Call): Promise<Page>;
  delete(keys: readonly string[], call: Call): Promise<void>;
  close(): void;
}

/** No part is empty or starts with a dot, so a key stays inside its folder and means the same to every service. */
const KEY = /^[^./\0][^/\0]*(\/[^./\0][^/\0]*)*$/;

function checkKey(key: string): void {
  if (!KEY.test(key)) throw new Error(`${JSON.stringify(key)} is not a valid key`);
}

export function bucketOver(store: Store, url: string, stallMs: number): Bucket {
  const calls = new Calls(stallMs);
  const attempt = <Result>(
    action: string,
    options: CallOptions | undefined,
    work: (call: Call) => Promise<Result>,
  ): Promise<Result> =>
    calls.run(options, work).catch((cause) => {
      options?.signal?.throwIfAborted();
      throw new Error(`Cannot ${action} ${url}: ${messageOf(cause)}`, { cause });
    });

  return {
    url,
    async put(key, parts, options) {
      checkKey(key);
      const ifAbsent = options?.ifAbsent ?? false;
      const written = await attempt(`write ${key} to`, options, (call) =>
        store.put(key, parts, ifAbsent, call),
      );
      if (!written) throw new KeyTaken(`${key} exists in ${url}`);
    },
    async get(key, options) {
      checkKey(key);
      return attempt(`read ${key} from`, options, (call) =>
        store.get(key, options?.range, call, options?.room),
      );
    },
    async *list(prefix, options) {
      checkKey(`${prefix}_`);
      let cursor: string | undefined;
      do {
        const query = { prefix, after: options?.after, cursor };
        const page: Page = await attempt("list", options, (call) => store.list(query, call));
        yield* page.objects;
        cursor = page.cursor;
      } while (cursor !== undefined);
    },
    async delete(keys, options) {
      keys.forEach(checkKey);
      if (keys.length > 0) await attempt("delete from", options, (call) => store.delete(keys, call));
    },
    close() {
      calls.close();
      store.close();
    },
  };
}
