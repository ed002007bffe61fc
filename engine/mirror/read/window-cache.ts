/** Keeps stretches of remote files in memory, and fetches ahead of a reader that goes through one in order. */
import { BLOCK_BYTES, MAX_EXTENT_BYTES } from "../format/extents";

const WINDOWS_AHEAD = 3;
const READER_IDLE_MS = 2_000;

export interface WindowSource {
  readonly length: number;
  /** The widest stretch of at most about `bytes` around `position` that one request gives. */
  boundsAt(position: number, bytes: number): { start: number; end: number };
  fetch(start: number, end: number): Promise<Buffer[]>;
}

interface Window {
  readonly file: object;
  readonly start: number;
  readonly end: number;
  readonly parts: Promise<Buffer[]>;
  /** How many windows in a row were read before it. */
  readonly run: number;
}

export class WindowCache {
  /** The least lately used first. */
  private readonly windows = new Set<Window>();
  private readonly byFile = new Map<object, { windows: Window[]; readAt: number }>();
  private usedBytes = 0;

  constructor(private readonly limitBytes: number) {}

  /** The range must lie within the source. */
  async read(file: object, source: WindowSource, into: Uint8Array, position: number): Promise<void> {
    for (let done = 0; done < into.length; ) {
      const window = this.windowAt(file, source, position + done, into.length - done);
      this.windows.delete(window);
      this.windows.add(window);
      this.fetchAhead(window, source);
      let at = window.start;
      for (const part of await window.parts) {
        const skipped = position + done - at;
        if (skipped < part.length) done += part.copy(into, done, skipped);
        at += part.length;
        if (done === into.length) return;
      }
    }
  }

  /** Gives back the memory of files that nobody has read since `time`. */
  dropIdle(time: number): void {
    for (const { windows, readAt } of this.byFile.values())
      if (readAt < time) for (const window of [...windows]) this.drop(window);
  }

  private windowAt(file: object, source: WindowSource, position: number, neededBytes: number): Window {
    const known = this.byFile.get(file) ?? { windows: [], readAt: 0 };
    known.readAt = performance.now();
    const found = known.windows.find(({ start, end }) => start <= position && position < end);
    if (found) return found;

    const before = known.windows.find(({ end }) => end === position);
    const run = before ? before.run + 1 : 0;
    const bytes = Math.max(
      neededBytes,
      Math.min(BLOCK_BYTES * 2 ** run, this.shareBytes / (WINDOWS_AHEAD + 2)),
    );
    const { start, end } = source.boundsAt(position, Math.min(MAX_EXTENT_BYTES, bytes));
    const window = { file, start, end, run, parts: source.fetch(start, end) };
    window.parts.catch(() => this.drop(window));
    known.windows.push(window);
    this.byFile.set(file, known);
    this.windows.add(window);
    this.usedBytes += end - start;
    for (const oldest of this.windows) {
      if (this.usedBytes <= this.limitBytes || oldest === window) break;
      this.drop(oldest);
    }
    return window;
  }

  /** Each file in use gets an even share of the cache, so that many readers do not push out each other's. */
  private get shareBytes(): number {
    const since = performance.now() - READER_IDLE_MS;
    let readers = 1;
    for (const { readAt } of this.byFile.values()) if (readAt > since) readers++;
    return this.limitBytes / readers;
  }

  private fetchAhead(current: Window, source: WindowSource): void {
    const count = Math.min(current.run, WINDOWS_AHEAD, this.shareBytes / BLOCK_BYTES - 2);
    for (let ahead = 1, last = current; ahead <= count && last.end < source.length; ahead++)
      last = this.windowAt(current.file, source, last.end, 0);
  }

  private drop(window: Window): void {
    if (!this.windows.delete(window)) return;
    this.usedBytes -= window.end - window.start;
    const { windows } = this.byFile.get(window.file) as { windows: Window[] };
    windows.splice(windows.indexOf(window), 1);
    if (windows.length === 0) this.byFile.delete(window.file);
  }
}
