import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../common/errors";
import type { Logger } from "../../common/logger";
import { Repeater } from "../../common/repeater";
import { CLUSTER_KEY, lostWrites } from "./layout";
import type { Entry, Listing, Store } from "./store";

const POLL_PAUSE_MS = 1_000;
const POLLS_PER_AUDIT = 300;
const REWATCH_PAUSE_MS = 200;
/** How long the watch may be quiet before an awaited revision is fetched. It brings none from outside the prefix. */
const WATCH_PATIENCE_MS = 250;
const MOVED = Symbol("Requests have moved to another member");

export interface MirrorOwner {
  /** One step forward. A key may come more than once, and the last counts. */
  onStep(changes: readonly Entry[]): void;
  onLostWrites(reason: string): void;
}

interface Waiter {
  readonly revision: number;
  resolve(): void;
  reject(error: unknown): void;
}

/** Follows every key under the prefix, from one revision of the store to a later one. */
export class Mirror {
  revision = 0;
  reachable = true;

  private readonly revisionByKey = new Map<string, number>();
  private readonly stopped = new AbortController();
  private watch = new AbortController();
  private poller: Repeater | undefined;
  private polls = 0;
  private watchMessages = 0;
  private lastPoll = { revision: 0, watchMessages: 0 };
  private waiters: Waiter[] = [];
  private isFetching = false;

  constructor(
    private readonly store: Store,
    private readonly owner: MirrorOwner,
    private readonly logger: Logger,
  ) {}

  /** Rejects if the first listing fails, and may then be called again. */
  async start(): Promise<void> {
    await this.relist();
    if (this.stopped.signal.aborted) return;
    const job = (): Promise<void> => this.poll().catch((error) => this.setReachable(false, error));
    this.poller = new Repeater({ name: "etcd poll", pauseMs: POLL_PAUSE_MS, logger: this.logger, job });
    this.store.gateway.onMoved = () => this.watch.abort(MOVED);
    void this.follow();
  }

  /** Resolves when all up to `revision` has been shown to the owner. */
  async reach(revision: number): Promise<void> {
    this.stopped.signal.throwIfAborted();
    if (revision <= this.revision) return;
    const reached = new Promise<void>((resolve, reject) => this.waiters.push({ revision, resolve, reject }));
    if (!this.isFetching) void this.fetchForWaiters();
    await reached;
  }

  stop(): void {
    this.stopped.abort(new Error("this node has left the cluster"));
    this.watch.abort();
    void this.poller?.stop();
    this.failWaiters(this.stopped.signal.reason);
  }

  private async follow(): Promise<void> {
    for (let mustList = false; !this.stopped.signal.aborted; ) {
      const watch = new AbortController();
      try {
        // A listing, not a resumed watch: it also covers a compaction, and shows a store that went back.
        if (mustList) await this.relist();
        this.stopped.signal.throwIfAborted();
        this.watch = watch;
        await this.store.watch(this.revision + 1, watch.signal, (events) => {
          this.watchMessages++;
          const news = events.filter(({ revision }) => revision > this.revision);
          this.step(news.at(-1)?.revision ?? 0, news);
        });
      } catch (error) {
        this.logger.debug({ reason: messageOf(error) }, "The watch on etcd ended");
      }
      // A member is also left for being slow, when a listing would only add to the load.
      mustList = watch.signal.reason !== MOVED;
      await sleep(REWATCH_PAUSE_MS, undefined, { ref: false });
    }
  }

  /** Trusts the watch for nothing. While all is well it reads one key. */
  private async poll(): Promise<void> {
    const seen = this.revision;
    const { revision, entries } = await this.store.get([CLUSTER_KEY]);
    this.setReachable(true);
    if (this.wentBack(seen, revision)) return;
    const { lastPoll, watchMessages } = this;
    const isOverdue = this.revision < lastPoll.revision && watchMessages === lastPoll.watchMessages;
    this.lastPoll = { revision, watchMessages };
    const isAudit = ++this.polls % POLLS_PER_AUDIT === 0 || entries.length === 0;
    if (isAudit) await this.relist();
    else if (isOverdue && (await this.fetchChanges())) {
      this.logger.warn({ revision }, "The watch on etcd fell behind, and is started again");
      this.watch.abort();
    }
  }

  private async fetchForWaiters(): Promise<void> {
    this.isFetching = true;
    for (let first = this.waiters[0]; first; first = this.waiters[0]) {
      const { watchMessages } = this;
      await sleep(WATCH_PATIENCE_MS);
      if (this.revision >= first.revision || this.watchMessages > watchMessages) continue;
      await this.fetchChanges().catch((error) => this.failWaiters(error));
    }
    this.isFetching = false;
  }

  /** Resolves with whether there were any. */
  private async fetchChanges(): Promise<boolean> {
    const seen = this.revision;
    const listing = await this.store.listPutAfter(seen);
    if (!listing) return this.relist();
    if (this.wentBack(seen, listing.revision) || listing.revision <= this.revision) return false;
    const addedCount = listing.entries.filter(({ key }) => !this.revisionByKey.has(key)).length;
    if (listing.keyCount !== this.revisionByKey.size + addedCount) return this.relist();
    return this.step(listing.revision, this.differing(listing));
  }

  private async relist(): Promise<boolean> {
    const seen = this.revision;
    const listing = await this.store.list();
    this.setReachable(true);
    const { revision, entries } = listing;
    if (this.wentBack(seen, revision) || revision < this.revision) return false;
    const changes = this.differing(listing);
    const older = changes.find((entry) => entry.revision < (this.revisionByKey.get(entry.key) ?? 0));
    if (older) this.owner.onLostWrites(lostWrites(`its "${older.key}" is older than this node has seen it`));
    const listed = new Set(entries.map(({ key }) => key));
    for (const key of this.revisionByKey.keys()) {
      if (!listed.has(key)) changes.push({ key, value: undefined, revision });
    }
    return this.step(revision, changes);
  }

  private differing({ entries }: Listing): Entry[] {
    return entries.filter(({ key, revision }) => this.revisionByKey.get(key) !== revision);
  }

  /** `seen` dates from before the read, which is linearizable and so cannot be merely late. */
  private wentBack(seen: number, revision: number): boolean {
    if (revision >= seen) return false;
    this.owner.onLostWrites(lostWrites(`it is at revision ${revision}, and was at ${seen}`));
    return true;
  }

  private step(revision: number, changes: readonly Entry[]): boolean {
    if (this.stopped.signal.aborted || revision < this.revision) return false;
    this.revision = revision;
    for (const change of changes) {
      if (change.value === undefined) this.revisionByKey.delete(change.key);
      else this.revisionByKey.set(change.key, change.revision);
    }
    if (changes.length > 0) this.owner.onStep(changes);
    for (const waiter of this.waiters) if (waiter.revision <= revision) waiter.resolve();
    this.waiters = this.waiters.filter((waiter) => waiter.revision > revision);
    return changes.length > 0;
  }

  private failWaiters(error: unknown): void {
    for (const { reject } of this.waiters.splice(0)) reject(error);
  }

  private setReachable(reachable: boolean, error?: unknown): void {
    if (reachable === this.reachable || this.stopped.signal.aborted) return;
    this.reachable = reachable;
    if (reachable) this.logger.info({}, "etcd answers again");
    else {
      this.logger.warn(
        { reason: messageOf(error) },
        "etcd does not answer: no leader can change until it does",
      );
      this.watch.abort();
    }
  }
}
