import { Fifo } from "../../common/fifo";

export interface Evictable {
  /** Whether the log still has this chunk. */
  holds(chunkId: number): boolean;
  evict(chunkId: number): void;
}

/** One limit for all `memory` logs. Past it the oldest chunks go, whichever log they belong to. */
export class MemoryBudget {
  usedBytes = 0;
  private nextChunkId = 1;
  private byAge = new Fifo<{ owner: Evictable; chunkId: number }>();
  private goneChunks = 0;

  constructor(readonly limitBytes: number) {}

  newChunkId(owner: Evictable): number {
    if (this.goneChunks * 2 > this.byAge.length) this.forgetGoneChunks();
    this.byAge.push({ owner, chunkId: this.nextChunkId });
    return this.nextChunkId++;
  }

  chunkGone(): void {
    this.goneChunks++;
  }

  /** The chunk just written to is spared, so that a batch is readable when it is acknowledged. */
  enforce(sparedChunkId: number): void {
    for (let left = this.byAge.length; left > 0 && this.usedBytes > this.limitBytes; left--) {
      const oldest = this.byAge.shift() as { owner: Evictable; chunkId: number };
      if (oldest.chunkId === sparedChunkId) {
        this.byAge.push(oldest);
        continue;
      }
      if (oldest.owner.holds(oldest.chunkId)) oldest.owner.evict(oldest.chunkId);
      this.goneChunks--;
    }
  }

  private forgetGoneChunks(): void {
    const all = this.byAge;
    this.byAge = new Fifo();
    this.goneChunks = 0;
    for (let each = all.shift(); each; each = all.shift()) {
      if (each.owner.holds(each.chunkId)) this.byAge.push(each);
    }
  }
}
