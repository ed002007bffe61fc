import { Fifo } from "../../common/fifo";

export interface Evictable {
  /** What its log was first asked for with. */
  readonly owner: object | undefined;
  readonly costBytes: number;
  /** 0 if the log no longer has this chunk. */
  costOf(chunkId: number): number;
  /** Drops the chunks up to this one, but nothing from `heldFrom` on. Returns whether they are all gone. */
  evict(chunkId: number, heldFrom: number): boolean;
}

/** Decides about data that someone may be owed, which takes longer than an append can wait. */
export interface Keeper {
  mayKeep(owner: object): boolean;
  /** The log's turn has come. Answer with `settle`, later. */
  onKept(log: Evictable): void;
  onEmptied(owner: object): void;
}

interface Aged {
  readonly log: Evictable;
  readonly chunkId: number;
}

/** One limit for all `memory` logs. Past it the oldest chunks go, whichever log they belong to. */
export class MemoryBudget {
  usedBytes = 0;
  keeper: Keeper | undefined;
  /** The logs with chunks whose turn has come: the newest of those, and whether the last answer kept any. */
  readonly kept = new Map<Evictable, { chunkId: number; undecidedBytes: number; isHeld: boolean }>();
  /** They count as gone until the keeper has answered, or younger chunks would go in their place. */
  private undecidedBytes = 0;
  private nextChunkId = 1;
  private sparedChunkId = 0;
  private byAge = new Fifo<Aged>();
  private goneChunks = 0;

  constructor(readonly limitBytes: number) {}

  newChunkId(log: Evictable): number {
    if (this.goneChunks * 2 > this.byAge.length) this.forgetGoneChunks();
    this.byAge.push({ log, chunkId: this.nextChunkId });
    return this.nextChunkId++;
  }

  chunkGone(): void {
    this.goneChunks++;
  }

  /** The chunk just written to is spared, so that a batch is readable when it is acknowledged. */
  enforce(sparedChunkId = this.sparedChunkId): void {
    this.sparedChunkId = sparedChunkId;
    for (let left = this.byAge.length; left > 0 && this.isOver; left--) {
      const oldest = this.byAge.shift() as Aged;
      const { log, chunkId } = oldest;
      const costBytes = log.costOf(chunkId);
      if (chunkId === sparedChunkId) this.byAge.push(oldest);
      else if (costBytes > 0 && log.owner && this.keeper?.mayKeep(log.owner)) this.keep(oldest, costBytes);
      else {
        if (costBytes > 0) this.evict(log, chunkId, Number.POSITIVE_INFINITY);
        this.goneChunks--;
      }
    }
  }

  /** Evicts what is due of a kept log below `heldFrom`. Call `enforce` after a round of these. */
  settle(log: Evictable, heldFrom: number): void {
    const due = this.kept.get(log);
    if (!due) return;
    this.undecidedBytes -= due.undecidedBytes;
    due.undecidedBytes = 0;
    due.isHeld = !this.evict(log, due.chunkId, heldFrom);
    if (!due.isHeld) this.kept.delete(log);
  }

  private get isOver(): boolean {
    return this.usedBytes - this.undecidedBytes > this.limitBytes;
  }

  private keep({ log, chunkId }: Aged, costBytes: number): void {
    const due = this.kept.get(log) ?? { chunkId, undecidedBytes: 0, isHeld: false };
    due.chunkId = Math.max(due.chunkId, chunkId);
    due.undecidedBytes += costBytes;
    this.undecidedBytes += costBytes;
    this.kept.set(log, due);
    this.keeper?.onKept(log);
  }

  private evict(log: Evictable, chunkId: number, heldFrom: number): boolean {
    const isGone = log.evict(chunkId, heldFrom);
    if (log.owner && log.costBytes === 0) this.keeper?.onEmptied(log.owner);
    return isGone;
  }

  private forgetGoneChunks(): void {
    const all = this.byAge;
    this.byAge = new Fifo();
    this.goneChunks = 0;
    for (let each = all.shift(); each; each = all.shift()) {
      if (each.log.costOf(each.chunkId) > 0) this.byAge.push(each);
    }
  }
}
