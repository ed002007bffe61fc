import type { Bounds, KvEntry } from "./changes";

/** A log's state while the index lags behind it. It exists only that long. */
export class LogTail {
  /** Appends that the index does not hold yet, in order. */
  entries: KvEntry[] = [];
  /** The size of the appends that the log's row does not count yet. */
  uncountedBytes = 0;
  /** Changes in the indexer's queue. */
  pendingCount = 0;
  /** Ranges of end offsets, (from, to], whose stored entries those changes delete or replace. */
  pendingCuts: { readonly from: number; readonly to: number }[] | undefined;
  pendingBounds = 0;
  removed = false;
  /** Listed already, by the pass that takes applied changes out of the tails. */
  isSettling = false;
  /** The last frame for many logs that named this one. */
  sharedFrame = 0;

  constructor(
    public startOffset: number,
    public endOffset: number,
    public timeCeiling: number,
    public holesBelow: number,
  ) {}

  append(entry: KvEntry): void {
    // Most tails get one entry, and a first `push` would make room for seventeen.
    if (this.entries.length === 0) this.entries = [entry];
    else this.entries.push(entry);
    this.uncountedBytes += entry.sizeBytes;
    this.endOffset = entry.endOffset;
    this.timeCeiling = entry.timeCeiling;
  }

  setBounds(bounds: Bounds): void {
    this.startOffset = bounds.startOffset;
    this.endOffset = bounds.endOffset;
    this.holesBelow = bounds.holesBelow;
    this.removed = bounds.removed;
    this.pendingBounds++;
  }

  addCut(from: number, to: number): void {
    this.pendingCuts ??= [];
    this.pendingCuts.push({ from, to });
  }

  supersedes({ endOffset }: KvEntry): boolean {
    if (endOffset <= this.startOffset) return true;
    return this.pendingCuts?.some(({ from, to }) => endOffset > from && endOffset <= to) ?? false;
  }
}
