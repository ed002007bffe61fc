/**
 * The LevelDB under the shared log: entries, pages of rows, and one state record.
 *
 * Every write puts a state record under a new number and deletes the one before. LevelDB skips a damaged
 * write of its own log without a word, and a sync covers only its newest log, so a power cut can take writes from
 * the middle too. Two records, or none, show that it did.
 */

import { type ChainedBatch, ClassicLevel } from "classic-level";
import { messageOf } from "../../common/errors";
import { FILE_HEADER_BYTES, FORMAT_VERSION } from "../files/frame-file";
import { IndexDamaged } from "../index-damaged";
import type { KvEntry, Place } from "./changes";
import { hasValidChecksum, numberedKey, writeChecksum } from "./checked-value";
import { EntryCodec, entryKey } from "./entry-codec";
import { StoredRows } from "./stored-rows";
import { checkTables } from "./table-check";

/** A log exists while its `firstFile` is set. `boundsFile` holds its latest `bounds` frame. */
export const LOG = {
  firstFile: 0,
  boundsFile: 1,
  holesBelow: 2,
  startOffset: 3,
  endOffset: 4,
  sizeBytes: 5,
  timeCeiling: 6,
  oldestAppendedAt: 7,
  /** One more than the leader epoch of the batch that ends at `endOffset`; 0 if not known. */
  lastEpoch: 8,
} as const;

/** What the index needs of a file: entries and latest `bounds` frames. `cutBytes` are carried cuts. */
export const FILE = { liveCount: 0, liveBytes: 1, cutBytes: 2 } as const;

export const LOG_START: Place = { file: 0, position: FILE_HEADER_BYTES };
const STATE_LETTER = "s";
const READ_AHEAD_BYTES = 1024 * 1024;

const OPTIONS = {
  keyEncoding: "buffer",
  valueEncoding: "buffer",
  writeBufferSize: 16 * 1024 * 1024,
  maxFileSize: 8 * 1024 * 1024,
  // LevelDB maps each open file, and what it reads of them counts as the process's memory.
  maxOpenFiles: 100,
};

type Database = ClassicLevel<Buffer, Buffer>;
export type Write = ChainedBatch<Database, Buffer, Buffer>;

interface State {
  version: number;
  applied: Place;
  checkpoint: Place;
  pageSum: number;
}

export class IndexStore {
  readonly logs = new StoredRows("l", Object.keys(LOG).length);
  readonly files = new StoredRows("f", Object.keys(FILE).length);
  /** The entries reflect every frame that ends at or before this place. It never passes the last sync. */
  applied = LOG_START;
  /** The same for all stored pages. */
  checkpoint = LOG_START;
  private writeNumber = 0;
  private readonly codec = new EntryCodec();
  private db!: Database;

  constructor(readonly directory: string) {}

  /** Nothing may be called before this, but `close`. */
  async load(): Promise<void> {
    await checkTables(this.directory);
    this.db = new ClassicLevel(this.directory, OPTIONS);
    await asDamage(this.db.open());
    const records = await asDamage(this.db.iterator({ ...rangeOf(STATE_LETTER), limit: 2 }).all());
    const [record] = records;
    if (!record && (await asDamage(this.db.keys({ limit: 1 }).all())).length === 0) {
      // The loss of the very first writes would leave one record, so the first goes into a table at once.
      await this.commit(this.begin(), LOG_START);
      return this.compact();
    }
    if (!record || records.length > 1) throw new IndexDamaged("a write was lost");
    const [key, value] = record;
    if (!hasValidChecksum(key, value)) {
      throw new IndexDamaged("its state fails its checksum");
    }
    const state = JSON.parse(value.toString("utf8", 4)) as State;
    if (state.version !== FORMAT_VERSION) throw new IndexDamaged(`it has format version ${state.version}`);

    for (const rows of [this.logs, this.files]) {
      for await (const page of this.pagesIn(rangeOf(rows.letter), 256)) {
        for (const [pageKey, pageValue] of page) rows.load(pageKey, pageValue);
      }
    }
    if (this.pageSum !== state.pageSum) throw new IndexDamaged("a page was lost");
    this.writeNumber = key.readDoubleBE(1);
    this.applied = state.applied;
    this.checkpoint = state.checkpoint;
  }

  /** Up to `limit` of a log's entries that end in (`from`, `to`], as the index stands at the call. */
  async entries(logId: number, from: number, to: number, limit: number): Promise<KvEntry[]> {
    const range = { gt: entryKey(logId, from), lte: entryKey(logId, to) };
    const found = await asDamage(
      this.db.iterator({ ...range, limit, highWaterMarkBytes: READ_AHEAD_BYTES }).all(),
    );
    return found.map(([key, value]) => this.codec.decode(key, value));
  }

  /** Visits the entries of one log, or of all, as the index stands at the call. */
  async forEachEntry(logId: number | undefined, visit: (entry: KvEntry) => void): Promise<void> {
    const range = { gt: entryKey(logId ?? 0, 0), lte: entryKey(logId ?? Infinity, Infinity) };
    for await (const page of this.pagesIn(range, 512)) {
      for (const [key, value] of page) visit(this.codec.decode(key, value));
    }
  }

  /** The stored entry that has the log and end offset of each one given. */
  async lookUp(entries: readonly KvEntry[]): Promise<(KvEntry | undefined)[]> {
    const keys = entries.map(({ logId, endOffset }) => entryKey(logId, endOffset));
    const values = await asDamage(this.db.getMany(keys));
    return values.map((value, at) => value && this.codec.decode(keys[at] as Buffer, value));
  }

  begin(): Write {
    return this.db.batch();
  }

  put(write: Write, entry: KvEntry): void {
    this.codec.encode(entry);
    write.put(this.codec.key, this.codec.value);
  }

  delete(write: Write, entry: KvEntry): void {
    write.del(entryKey(entry.logId, entry.endOffset));
  }

  /** The position goes in the same atomic write as the entries that it vouches for. */
  async commit(write: Write, applied: Place, sync = false): Promise<void> {
    this.applied = { file: applied.file, position: applied.position };
    for (const rows of [this.logs, this.files]) {
      for (const number of rows.urgentPages) rows.store(number, applied, write);
    }
    const state: State = {
      version: FORMAT_VERSION,
      applied: this.applied,
      checkpoint: this.checkpoint,
      pageSum: this.pageSum,
    };
    write.del(numberedKey(STATE_LETTER, this.writeNumber++));
    const key = numberedKey(STATE_LETTER, this.writeNumber);
    const value = Buffer.from(`    ${JSON.stringify(state)}`);
    writeChecksum(key, value);
    write.put(key, value);
    await asDamage(write.write({ sync }));
  }

  /** Stores every dirty page, so that a restart replays nothing before `applied`. */
  async saveCheckpoint(): Promise<void> {
    for (const rows of [this.logs, this.files]) {
      for (const number of rows.dirtyPages) {
        if (rows.usedPage(number)) rows.urgentPages.add(number);
        if (rows.urgentPages.size >= 64) await this.commit(this.begin(), this.applied);
      }
    }
    await this.commit(this.begin(), this.applied);
    const write = this.begin();
    this.logs.deleteEmptied(write);
    this.files.deleteEmptied(write);
    this.checkpoint = this.applied;
    await this.commit(write, this.applied, true);
  }

  /** Gives back the space of deleted entries, which LevelDB would keep until later writes push them down. */
  compact(): Promise<void> {
    return asDamage(this.db.compactRange(Buffer.of(0), Buffer.of(0xff)));
  }

  async close(): Promise<void> {
    await this.db?.close();
  }

  private get pageSum(): number {
    return this.logs.storedSum ^ this.files.storedSum;
  }

  private pagesIn(range: object, size: number): AsyncGenerator<[Buffer, Buffer][]> {
    // Made here, not in the generator, so that its snapshot is of the moment of the call.
    const iterator = this.db.iterator({ ...range, highWaterMarkBytes: READ_AHEAD_BYTES });
    return (async function* () {
      try {
        for (let page = await asDamage(iterator.nextv(size)); page.length > 0; ) {
          yield page;
          page = await asDamage(iterator.nextv(size));
        }
      } finally {
        await iterator.close();
      }
    })();
  }
}

function rangeOf(letter: string): { gt: Buffer; lt: Buffer } {
  return { gt: Buffer.from(letter), lt: Buffer.of(letter.charCodeAt(0) + 1) };
}

/** Whatever goes wrong inside LevelDB has one cure: build it again from the log. */
function asDamage<Result>(call: Promise<Result>): Promise<Result> {
  return call.catch((error) => {
    throw new IndexDamaged(messageOf(error.cause ?? error), { cause: error });
  });
}
