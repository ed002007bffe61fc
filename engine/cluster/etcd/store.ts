/**
 * The part of etcd's API that a cluster needs, with keys relative to its prefix. On the wire keys and values
 * are base64, 64-bit numbers are strings, and a field that has its default value is left out.
 */
import type { EtcdOptions } from "../types";
import { Gateway } from "./gateway";

const PAGE_KEYS = 500;

export interface Entry {
  readonly key: string;
  /** JSON. Absent in the event of a deletion. */
  readonly value: string | undefined;
  /** Of its last change. */
  readonly revision: number;
}

/** Entries as they stood at one revision of the whole store. */
export interface Listing {
  readonly revision: number;
  readonly entries: Entry[];
}

export type Operation =
  | { readonly put: string; readonly value: string; readonly lease?: string }
  | { readonly delete: string }
  | { readonly deleteUnder: string };

export interface Swap {
  /** By key, the revision of its last change; 0 if it must not exist. */
  readonly expect: Readonly<Record<string, number>>;
  readonly apply: readonly Operation[];
}

interface WireEntry {
  readonly key: string;
  readonly value?: string;
  readonly mod_revision: string;
}

interface Answer {
  readonly header: { readonly revision: string };
}

interface RangeAnswer extends Answer {
  readonly kvs?: WireEntry[];
  readonly more?: boolean;
  readonly count?: string;
}

interface TxnAnswer extends Answer {
  readonly responses: { response_range: RangeAnswer; response_txn: { succeeded?: boolean } }[];
}

interface WatchMessage {
  readonly canceled?: boolean;
  readonly events?: { readonly type?: "DELETE"; readonly kv: WireEntry }[];
}

const encode = (text: string): string => Buffer.from(text).toString("base64");
const decode = (base64: string): string => Buffer.from(base64, "base64").toString();

export class Store {
  readonly gateway: Gateway;
  /** It ends with a slash, so that `/a` does not take in the keys of `/ab`. */
  readonly prefix: string;

  constructor(options: EtcdOptions) {
    this.gateway = new Gateway(options);
    this.prefix = options.prefix.replace(/\/?$/, "/");
  }

  /** Those of `keys` that exist. */
  async get(keys: readonly string[]): Promise<Listing> {
    const success = keys.map((key) => ({ request_range: { key: this.keyOf(key) } }));
    const { header, responses } = await this.gateway.call<TxnAnswer>(
      "kv/txn",
      { success },
      { repeatable: true },
    );
    const entries = responses.flatMap(({ response_range }) => this.entriesOf(response_range));
    return { revision: Number(header.revision), entries };
  }

  async list(folder = ""): Promise<Listing> {
    const range = this.rangeUnder(folder);
    let page = await this.page(range);
    const revision = Number(page.header.revision);
    const entries = this.entriesOf(page);
    while (page.more) {
      page = await this.page({ ...range, revision, key: this.keyOf(`${entries.at(-1)?.key}\0`) });
      entries.push(...this.entriesOf(page));
    }
    return { revision, entries };
  }

  /** What was put after `revision`, unless that is more than a page. Only `keyCount` tells of deletions. */
  async listPutAfter(revision: number): Promise<(Listing & { readonly keyCount: number }) | undefined> {
    const page = await this.page({ min_mod_revision: revision + 1 });
    if (page.more) return undefined;
    const keyCount = Number(page.count ?? 0);
    return { revision: Number(page.header.revision), entries: this.entriesOf(page), keyCount };
  }

  /**
   * Each swap is applied or not by itself, but all are judged by the state before the first, and no two may
   * write one key. The request is never sent twice.
   */
  async swap(swaps: readonly Swap[]): Promise<{ revision: number; applied: boolean[] }> {
    const success = swaps.map(({ expect, apply }) => ({
      request_txn: {
        compare: Object.entries(expect).map(([key, revision]) => ({
          key: this.keyOf(key),
          target: "MOD",
          result: "EQUAL",
          mod_revision: revision,
        })),
        success: apply.map((operation) => this.requestOf(operation)),
      },
    }));
    // With no comparison this branch never runs. Older releases of etcd do not look into nested transactions when
    // they check the quota and the user's permissions, and this put makes both apply.
    const failure = [this.requestOf({ put: "never", value: "" })];
    const { header, responses } = await this.gateway.call<TxnAnswer>(
      "kv/txn",
      { success, failure },
      { repeatable: false },
    );
    const applied = responses.map(({ response_txn }) => response_txn.succeeded === true);
    return { revision: Number(header.revision), applied };
  }

  /** Passes on whole revisions, in order. Ends when etcd cancels it, as it does for a compacted revision. */
  async watch(fromRevision: number, signal: AbortSignal, onEvents: (events: Entry[]) => void): Promise<void> {
    await this.gateway.stream<WatchMessage>({
      path: "watch",
      body: { create_request: { ...this.rangeUnder(""), start_revision: fromRevision } },
      signal,
      onMessage: ({ canceled, events }) => {
        if (canceled) throw new Error("etcd cancelled the watch");
        if (events) onEvents(events.map(({ type, kv }) => this.entryOf(kv, type === "DELETE")));
      },
    });
  }

  /** Needs the right to read every key. */
  async census(): Promise<{ revision: number; foreignKeyCount: number }> {
    const everything = { key: encode("\0"), range_end: encode("\0") };
    const success = [everything, this.rangeUnder("")].map((range) => ({
      request_range: { ...range, count_only: true },
    }));
    const { header, responses } = await this.gateway.call<TxnAnswer>(
      "kv/txn",
      { success },
      { repeatable: true },
    );
    const [all = 0, own = 0] = responses.map(({ response_range }) => Number(response_range.count ?? 0));
    return { revision: Number(header.revision), foreignKeyCount: all - own };
  }

  /** For all of etcd, and not only the prefix. */
  async compact(revision: number): Promise<void> {
    await this.gateway.call("kv/compaction", { revision }, { repeatable: true });
  }

  private page(request: object): Promise<RangeAnswer> {
    const body = { ...this.rangeUnder(""), limit: PAGE_KEYS, ...request };
    return this.gateway.call("kv/range", body, { repeatable: true });
  }

  private requestOf(operation: Operation): object {
    if ("delete" in operation) return { request_delete_range: { key: this.keyOf(operation.delete) } };
    if ("deleteUnder" in operation) return { request_delete_range: this.rangeUnder(operation.deleteUnder) };
    const { put, value, lease } = operation;
    return { request_put: { key: this.keyOf(put), value: encode(value), lease } };
  }

  private keyOf(key: string): string {
    return encode(this.prefix + key);
  }

  /** `folder` is empty or ends with a slash, and "0" is the character after the slash. */
  private rangeUnder(folder: string): object {
    return { key: this.keyOf(folder), range_end: encode(`${(this.prefix + folder).slice(0, -1)}0`) };
  }

  private entriesOf({ kvs = [] }: RangeAnswer): Entry[] {
    return kvs.map((kv) => this.entryOf(kv, false));
  }

  private entryOf({ key, value = "", mod_revision }: WireEntry, deleted: boolean): Entry {
    return {
      key: decode(key).slice(this.prefix.length),
      value: deleted ? undefined : decode(value),
      revision: Number(mod_revision),
    };
  }
}
