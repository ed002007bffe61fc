/**
 * Bounds what all of a node's connections hold: frames that have come in part or must wait, and output that a
 * peer has not taken. From half the limit on, memory is short: connections take less, and those whose peers have
 * stalled are dropped. At the limit, those that have held the most for the longest are dropped at once.
 */
const DEFAULT_LIMIT_BYTES = 1024 ** 3;
const STALLED_MS = 5000;
/** A wait for the node is no fault of the peer, so it counts as this long, however long it is. */
const BLAMELESS_MS = 100;
/** Dropping goes on to this part of the limit, so that it is seldom needed. */
const SHED_TO = 0.75;

export interface Holder {
  /** Only its peer can free what it holds, by reading or by sending the rest. */
  readonly awaitsPeer: boolean;
  drop(reason: string): void;
}

/** What one connection holds. */
class Holding {
  ownBytes = 0;
  /** What unsent output lies in. Many connections may send from one buffer, which then counts once. */
  pinned: ArrayBufferLike[] = [];
  pinnedBytes = 0;
  /** When its peer last finished a frame or took its output. */
  movedAt = performance.now();
}

export class ClientMemory {
  usedBytes = 0;
  private readonly holdings = new Map<Holder, Holding>();
  private readonly pinCounts = new Map<ArrayBufferLike, number>();

  constructor(public limitBytes = DEFAULT_LIMIT_BYTES) {}

  get isShort(): boolean {
    return this.usedBytes > this.limitBytes / 2;
  }

  /** `ownBytes` replaces what it held before, apart from what is pinned. */
  hold(holder: Holder, ownBytes: number, hasMoved: boolean): void {
    const holding = this.holdingOf(holder);
    this.usedBytes += ownBytes - holding.ownBytes;
    holding.ownBytes = ownBytes;
    if (ownBytes === 0 && holding.pinned.length === 0) this.holdings.delete(holder);
    else if (hasMoved) holding.movedAt = performance.now();
    if (this.usedBytes > this.limitBytes) this.shed(this.limitBytes * SHED_TO, [...this.holdings]);
  }

  pin(holder: Holder, chunks: readonly Buffer[]): void {
    const holding = this.holdingOf(holder);
    for (const buffer of new Set(chunks.map((chunk) => chunk.buffer))) {
      const count = this.pinCounts.get(buffer) ?? 0;
      if (count === 0) this.usedBytes += buffer.byteLength;
      this.pinCounts.set(buffer, count + 1);
      holding.pinned.push(buffer);
      holding.pinnedBytes += buffer.byteLength;
    }
  }

  /** The peer has taken its output. */
  unpin(holder: Holder): void {
    const holding = this.holdings.get(holder);
    if (!holding) return;
    for (const buffer of holding.pinned.splice(0)) {
      const count = (this.pinCounts.get(buffer) as number) - 1;
      if (count > 0) this.pinCounts.set(buffer, count);
      else if (this.pinCounts.delete(buffer)) this.usedBytes -= buffer.byteLength;
    }
    holding.pinnedBytes = 0;
    holding.movedAt = performance.now();
    if (holding.ownBytes === 0) this.holdings.delete(holder);
  }

  forget(holder: Holder): void {
    this.unpin(holder);
    this.usedBytes -= this.holdings.get(holder)?.ownBytes ?? 0;
    this.holdings.delete(holder);
  }

  /** Call it every few seconds. */
  dropStalled(now = performance.now()): void {
    if (!this.isShort) return;
    const stalled = [...this.holdings].filter(
      ([holder, { movedAt }]) => holder.awaitsPeer && now - movedAt >= STALLED_MS,
    );
    this.shed((this.limitBytes / 2) * SHED_TO, stalled);
  }

  private shed(goalBytes: number, candidates: [Holder, Holding][]): void {
    const now = performance.now();
    const burdenOf = ([{ awaitsPeer }, { ownBytes, pinnedBytes, movedAt }]: [Holder, Holding]): number =>
      (ownBytes + pinnedBytes) * (awaitsPeer ? now - movedAt + 1 : BLAMELESS_MS);
    for (const [holder] of candidates.sort((a, b) => burdenOf(b) - burdenOf(a))) {
      if (this.usedBytes <= goalBytes) return;
      this.forget(holder);
      holder.drop("The node is short of --client-memory, and this connection has held much of it for long");
    }
  }

  private holdingOf(holder: Holder): Holding {
    const known = this.holdings.get(holder);
    if (known) return known;
    const holding = new Holding();
    this.holdings.set(holder, holding);
    return holding;
  }
}

/** An engine's thread is one node. */
export const clientMemory = new ClientMemory();
