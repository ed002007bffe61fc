/**
 * Keeps the index a little behind the shared log, off the ack path. It applies synced frames only, and holds
 * the rest as each log's tail, from which they are served meanwhile.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../common/errors";
import { Fifo } from "../../common/fifo";
import { firstIndexWhere } from "../../common/search";
import { SerialByKey } from "../../common/serial";
import type { StorageContext } from "../files/context";
import type { FrameLog } from "../files/frame-log";
import { IndexDamaged } from "../index-damaged";
import { applyChanges } from "./apply";
import { type Change, isBefore, type KvEntry, type Place } from "./changes";
import { rebuildIndex } from "./index-open";
import { type IndexStore, LOG } from "./index-store";
import { LogTail } from "./log-tail";

/** Long enough to make LevelDB's writes large, and for a tailing consumer never to need it. */
const GATHER_MS = 25;
const CHANGES_AT_ONCE = 16_384;
/** What one change holds on the heap, for the backlog's limit. */
const CHANGE_BYTES = 400;
const REBUILD_RETRY_MS = 1_000;

export class Indexer {
  readonly tails = new Map<number, LogTail>();
  /** Set while the index is rebuilt. `store` then still has good rows, and no entries. */
  rebuilding: Promise<void> | undefined;
  private readonly queue = new Fifo<Change>();
  private readonly lock = new SerialByKey<0>();
  private timer: NodeJS.Timeout | undefined;
  /** The end of the last change whose write is complete. */
  private settled: Place;
  private lastLogId = -1;
  private lastTail: LogTail | undefined;
  private chargedBytes = 0;
  private closing = false;

  constructor(
    private readonly context: StorageContext,
    private readonly log: FrameLog,
    public store: IndexStore,
  ) {
    this.settled = store.applied;
  }

  /** One append asks several times, so the last answer is kept. */
  findTail(logId: number): LogTail | undefined {
    if (logId !== this.lastLogId) {
      this.lastLogId = logId;
      this.lastTail = this.tails.get(logId);
    }
    return this.lastTail;
  }

  tailOf(logId: number): LogTail {
    let tail = this.findTail(logId);
    if (tail) return tail;
    const { logs } = this.store;
    tail = new LogTail(
      logs.get(logId, LOG.startOffset),
      logs.get(logId, LOG.endOffset),
      logs.get(logId, LOG.firstFile) > 0 ? logs.get(logId, LOG.timeCeiling) : Number.NEGATIVE_INFINITY,
      logs.get(logId, LOG.holesBelow),
    );
    this.tails.set(logId, tail);
    this.lastTail = tail;
    return tail;
  }

  /** The caller has already put the change into its `tail`. */
  enqueue(change: Change): void {
    if (change.tail) change.tail.pendingCount++;
    this.queue.push(change);
    this.charge();
    this.timer ??= setTimeout(this.catchUpInBackground, GATHER_MS).unref();
  }

  /** Resolves when all that was appended so far is synced and in the index. */
  async catchUp(): Promise<void> {
    const last = this.queue.at(this.queue.length - 1);
    await this.log.sync();
    if (last && isBefore(this.settled, last)) await this.lock.run(0, () => this.applySynced(last));
  }

  /** Runs `action` while no change is being applied. */
  exclusively<Result>(action: (store: IndexStore) => Promise<Result>): Promise<Result> {
    return this.lock.run(0, () => action(this.store));
  }

  /** Runs `action`, and again on a rebuilt index if it finds this one damaged. */
  async withRepair<Result>(action: (store: IndexStore) => Promise<Result>): Promise<Result> {
    for (let repairs = 0; ; repairs++) {
      while (this.rebuilding) await this.rebuilding;
      const { store } = this;
      try {
        return await action(store);
      } catch (error) {
        if (!(error instanceof IndexDamaged) || repairs >= 2 || this.closing) throw error;
        await this.lock.run(0, async () => (this.store === store ? this.rebuild(error) : undefined));
      }
    }
  }

  async close(): Promise<void> {
    this.closing = true;
    clearTimeout(this.timer);
    try {
      await this.catchUp();
      await this.exclusively((store) => store.saveCheckpoint());
    } catch (error) {
      this.context.logger.warn({ error: messageOf(error) }, "The kv index will catch up at the next start");
    }
    await this.exclusively((store) => store.close());
  }

  private readonly catchUpInBackground = async (): Promise<void> => {
    try {
      // With `flush: interval` the next sync may be a second away, and the tail has a limit.
      if (this.queue.length > 4 * CHANGES_AT_ONCE) await this.log.sync();
      await this.lock.run(0, () => this.applySynced(this.queue.at(this.queue.length - 1)));
    } catch (error) {
      if (!this.log.failure && !this.closing) throw error;
    }
    this.charge();
    const isDone = this.queue.length === 0 || this.closing || this.log.failure;
    this.timer = isDone ? undefined : setTimeout(this.catchUpInBackground, GATHER_MS).unref();
  };

  private async applySynced(upTo: Place | undefined): Promise<void> {
    while (upTo && isBefore(this.settled, upTo)) {
      const changes = this.nextSynced();
      const last = changes.at(-1);
      if (!last) return;
      try {
        await applyChanges(this.store, changes, this.onCounted);
        if (this.store.checkpoint.file < last.file) await this.store.saveCheckpoint();
      } catch (error) {
        if (!(error instanceof IndexDamaged)) throw error;
        await this.rebuild(error, last);
      }
      this.settle(changes);
    }
  }

  private readonly onCounted = (entry: KvEntry, tail: LogTail | undefined): void => {
    (tail as LogTail).uncountedBytes -= entry.sizeBytes;
  };

  /** After a failure the queue never drains, and must not keep the other engines' producers paused. */
  private charge(): void {
    const bytes = this.log.failure ? 0 : this.queue.length * CHANGE_BYTES;
    if (bytes > this.chargedBytes) this.context.backlog.add(bytes - this.chargedBytes);
    else this.context.backlog.remove(this.chargedBytes - bytes);
    this.chargedBytes = bytes;
  }

  /** Whole frames from the head of the queue. */
  private nextSynced(): Change[] {
    const changes: Change[] = [];
    let file = this.log.active;
    for (let change = this.queue.at(0); change; change = this.queue.at(changes.length)) {
      const wanted = change.file;
      if (file?.number !== wanted) file = this.log.files.findLast(({ number }) => number === wanted);
      if (!file || file.allocated === 0 || change.position > file.synced) break;
      if (changes.length >= CHANGES_AT_ONCE && change.position !== changes.at(-1)?.position) break;
      changes.push(change);
    }
    return changes;
  }

  private settle(changes: readonly Change[]): void {
    const last = changes.at(-1) as Change;
    const stillPending: LogTail[] = [];
    this.lastLogId = -1;
    for (const change of changes) {
      this.queue.shift();
      if (change.kind === "file") continue;
      const { logId } = change.kind === "bounds" ? change.bounds : change.entry;
      const tail = change.tail as LogTail;
      if (change.kind !== "append") tail.pendingCuts?.shift();
      if (change.kind === "bounds") tail.pendingBounds--;
      if (--tail.pendingCount === 0) this.tails.delete(logId);
      else if (!tail.isSettling) {
        tail.isSettling = true;
        stillPending.push(tail);
      }
    }
    for (const tail of stillPending) {
      tail.isSettling = false;
      if (tail.pendingCount === 0) continue;
      const { entries } = tail;
      const isPending = (at: number): boolean => {
        const { segmentId, position } = entries[at] as KvEntry;
        return !isBefore({ file: segmentId, position }, last);
      };
      tail.entries = entries.slice(firstIndexWhere(entries.length, isPending));
      tail.uncountedBytes = tail.entries.reduce((sum, entry) => sum + entry.sizeBytes, 0);
    }
    this.settled = { file: last.file, position: last.position };
    this.charge();
  }

  /** Appends go on meanwhile, from the old rows and the tails. Call it under the lock. */
  private rebuild(cause: IndexDamaged, to: Place = this.settled): Promise<void> {
    const run = async (): Promise<void> => {
      const old = this.store;
      await old.close();
      while (this.store === old) {
        try {
          this.store = await rebuildIndex(this.context, this.log.files, to, cause);
        } catch (error) {
          if (this.closing) throw error;
          this.context.logger.error({ error: messageOf(error) }, "The kv index could not be rebuilt yet");
          await sleep(REBUILD_RETRY_MS);
        }
      }
      this.keepEndOffsets(old);
    };
    this.rebuilding = run().finally(() => {
      this.rebuilding = undefined;
    });
    return this.rebuilding;
  }

  /** If the log is damaged too, a rebuild misses the last batch of some logs, whose offsets must not come again. */
  private keepEndOffsets(old: IndexStore): void {
    const { logs } = this.store;
    for (const logId of old.logs.idsWith(LOG.firstFile)) {
      if (this.tails.has(logId) || logs.get(logId, LOG.endOffset) >= old.logs.get(logId, LOG.endOffset))
        continue;
      for (const column of [LOG.firstFile, LOG.startOffset, LOG.endOffset]) {
        logs.set(logId, column, old.logs.get(logId, column));
      }
      logs.touchUrgently(logId);
    }
  }
}
