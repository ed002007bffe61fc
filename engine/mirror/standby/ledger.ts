/**
 * What a primary and its standbys tell each other, as JSON under the node's `standby/`. One listing shows all of it.
 *
 *   lease/NUMBER   a `LeaseEntry`. Each number is written once, conditionally, and the highest counts
 *   members/ID     a `Member`: a standby's registration, which it keeps rewriting
 *   orders/ID      empty: that standby is to take over
 *   clustered      empty: the node is part of a cluster, and has no standby
 */
import { refuseLaterFormat } from "../../common/stored-format";
import { listAll } from "../bucket/list-all";
import { type Bucket, KeyTaken } from "../bucket/types";
import { within } from "../bucket/within";

const VERSION = 1;
export const DEFAULT_LEASE_MS = 8_000;
const MIN_CALL_MS = 2_000;
/** Older entries go in batches of this many, and as many stay, so that a listing under way finds one. */
const KEPT_ENTRIES = 16;

export interface LeaseEntry {
  /**
   *   free      there is no standby, and the holder acknowledges without a lease
   *   held      the holder acknowledges for `leaseMs` from when it began this write
   *   stopped   the holder has stopped, and has `leaseMs` to start again, unless it names a successor
   *   taking    the holder is a standby, and has `leaseMs` to start serving
   */
  readonly state: "free" | "held" | "stopped" | "taking";
  /** Names a data folder, as a manifest's `owner` does. */
  readonly holder: string;
  /** Random for each start, so that a writer knows an entry whose answer was lost. */
  readonly run: string;
  readonly leaseMs: number;
  /** These may take over when `leaseMs` has passed with no later entry. */
  readonly standbys: readonly string[];
  readonly successor?: string | undefined;
  /** After a clean stop: the manifest that holds all that was acknowledged. */
  readonly lastManifest?: number | undefined;
  /** How many of the holder's starts in a row, this one included, have not lasted. */
  readonly shortRuns?: number | undefined;
}

export interface Member {
  readonly host: string;
  /** Differs in each write. */
  readonly beat: string;
  /** The cut that it holds. */
  readonly manifest: number;
  /** Of that cut, what it would still have to fetch while it serves. */
  readonly missingBytes: number;
  /** Why it does not keep up. */
  readonly failure?: string | undefined;
}

export interface View {
  /** In order. */
  readonly numbers: readonly number[];
  /** 0 if there is no entry. */
  readonly newest: number;
  readonly members: readonly string[];
  readonly orders: readonly string[];
  readonly isClustered: boolean;
}

/** Stands for one that is damaged. Nobody holds it, and no standby takes it unasked. */
const UNREADABLE: Omit<LeaseEntry, "leaseMs"> = {
  state: "held",
  holder: "",
  run: "",
  standbys: [],
};
const CLUSTERED = "clustered";
const entryKey = (number: number): string => `lease/${String(number).padStart(16, "0")}`;
const memberKey = (id: string): string => `members/${id}`;
const orderKey = (id: string): string => `orders/${id}`;

export class Ledger {
  /** A call gets half of it, so that one that hangs leaves time for another. */
  leaseMs = DEFAULT_LEASE_MS;
  private readonly bucket: Bucket;
  private known: { readonly number: number; readonly entry: LeaseEntry } | undefined;

  /** `node` is the node's prefix. */
  constructor(node: Bucket) {
    this.bucket = within(node, "standby");
  }

  async look(): Promise<View> {
    const keys = (await this.inTime((signal) => listAll(this.bucket, "", { signal }))).map(({ key }) => key);
    const namesIn = (folder: string): string[] =>
      keys.filter((key) => key.startsWith(folder)).map((key) => key.slice(folder.length));
    const numbers = namesIn("lease/").map(Number).filter(Number.isInteger);
    const [members, orders] = [namesIn(memberKey("")), namesIn(orderKey(""))];
    return { numbers, newest: numbers.at(-1) ?? 0, members, orders, isClustered: keys.includes(CLUSTERED) };
  }

  async entry(number: number): Promise<LeaseEntry | undefined> {
    if (number === 0) return undefined;
    if (this.known?.number === number) return this.known.entry;
    const bytes = await this.get(entryKey(number));
    if (!bytes) throw new Error(`Entry ${number} of the lease in ${this.bucket.url} has gone`);
    const entry = decode<LeaseEntry>(bytes);
    if (!entry || !Array.isArray(entry.standbys) || !(entry.leaseMs > 0))
      return { ...UNREADABLE, leaseMs: this.leaseMs };
    this.known = { number, entry };
    return entry;
  }

  /**
   * Writes the entry that follows `after`. Resolves with what the ledger then holds, or with nothing if another
   * got there first. A writer that was paused may find the number free because it has been trimmed, hence the look.
   */
  async append(after: number, entry: LeaseEntry): Promise<View | undefined> {
    const number = after + 1;
    try {
      await this.put(entryKey(number), encode(entry), true);
    } catch (error) {
      if (error instanceof KeyTaken) return undefined;
      throw error;
    }
    const view = await this.look();
    if (view.newest !== number) return undefined;
    this.known = { number, entry };
    return view;
  }

  async trim({ numbers }: View): Promise<void> {
    if (numbers.length >= 2 * KEPT_ENTRIES) await this.delete(numbers.slice(0, -KEPT_ENTRIES).map(entryKey));
  }

  async member(id: string): Promise<Member | undefined> {
    const bytes = await this.get(memberKey(id));
    return bytes && decode<Member>(bytes);
  }

  register(id: string, member: Member): Promise<void> {
    return this.put(memberKey(id), encode(member));
  }

  unregister(id: string): Promise<void> {
    return this.delete([memberKey(id), orderKey(id)]);
  }

  order(id: string): Promise<void> {
    return this.put(orderKey(id), Buffer.alloc(0));
  }

  withdrawOrders(ids: readonly string[]): Promise<void> {
    return this.delete(ids.map(orderKey));
  }

  markClustered(isClustered: boolean): Promise<void> {
    return isClustered ? this.put(CLUSTERED, Buffer.alloc(0)) : this.delete([CLUSTERED]);
  }

  private get(key: string): Promise<Buffer | undefined> {
    return this.inTime((signal) => this.bucket.get(key, { signal }));
  }

  private put(key: string, bytes: Buffer, ifAbsent = false): Promise<void> {
    return this.inTime((signal) => this.bucket.put(key, [bytes], { ifAbsent, signal }));
  }

  private delete(keys: readonly string[]): Promise<void> {
    return this.inTime((signal) => this.bucket.delete(keys, { signal }));
  }

  private async inTime<Result>(call: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const limitMs = Math.max(MIN_CALL_MS, this.leaseMs / 2);
    const controller = new AbortController();
    const giveUp = (): void =>
      controller.abort(new Error(`${this.bucket.url} gave no answer in ${limitMs} ms`));
    const timer = setTimeout(giveUp, limitMs);
    return call(controller.signal).finally(() => clearTimeout(timer));
  }
}

const encode = (fields: LeaseEntry | Member): Buffer =>
  Buffer.from(JSON.stringify({ version: VERSION, ...fields }));

/** Nothing if it is damaged. */
function decode<Fields>(bytes: Buffer): Fields | undefined {
  let stored: (Fields & { version?: number }) | null;
  try {
    stored = JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
  if (!stored?.version) return undefined;
  refuseLaterFormat("The mirror's lease", stored.version, VERSION);
  return stored;
}
