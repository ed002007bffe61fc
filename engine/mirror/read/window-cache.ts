/**
 * Keeps stretches of remote files in memory, and fetches ahead of a reader that goes through one in order. They
 * take turns in one ring, since fresh buffers at this rate would keep the collector busier than the download.
 */
import { copyShared } from "../../common/copy-bytes";
import { BLOCK_BYTES, MAX_EXTENT_BYTES, storedBytesOf } from "../format/extents";

const WINDOWS_AHEAD = 3;
const READER_IDLE_MS = 2_000;
/** Bounds how many windows there are. */
const MIN_ROOM_BYTES = 256 * 1024;
const PLACES_TRIED = 8;

export interface WindowSource {
  readonly length: number;
  /** The widest stretch of at most about `bytes` around `position` that one request gives. */
  boundsAt(position: number, bytes: number): { start: number; end: number };
  /** The result may be views of `room`. */
  fetch(start: number, end: number, room?: Buffer): Promise<Buffer[]>;
}

interface Window {
  readonly file: object;
  readonly start: number;
  readonly end: number;
  readonly room: Buffer | undefined;
  readonly parts: Promise<Buffer[]>;
  /** How many windows in a row were read before it. */
  readonly run: number;
  /** Its fetch, and the reads that wait for it. While there are any, it keeps its room. */
  users: number;
}

export class WindowCache {
  private ring: SharedArrayBuffer | undefined;
  private nextPlace = 0;
  private readonly windows = new Set<Window>();
  private readonly byFile = new Map<object, { windows: Window[]; readAt: number }>();

  constructor(private readonly limitBytes: number) {}

  /** The range must lie within the source. */
  async read(file: object, source: WindowSource, into: Uint8Array, position: number): Promise<void> {
    for (let done = 0; done < into.length; ) {
      const window = this.windowAt(file, source, position + done, into.length - done);
      window.users++;
      this.fetchAhead(window, source);
      try {
        let at = window.start;
        for (const part of await window.parts) {
          const skipped = position + done - at;
          if (done < into.length) done += copyShared(part.subarray(skipped), into, done);
          at += part.length;
        }
      } finally {
        this.release(window);
      }
    }
  }

  private windowAt(file: object, source: WindowSource, position: number, neededBytes: number): Window {
    const known = this.byFile.get(file) ?? { windows: [], readAt: 0 };
    known.readAt = performance.now();
    const found = known.windows.find(({ start, end }) => start <= position && position < end);
    if (found) return found;

    const before = known.windows.find(({ end }) => end === position);
    const run = before ? before.run + 1 : 0;
    const wantedBytes = Math.min(BLOCK_BYTES * 2 ** run, this.shareBytes / (WINDOWS_AHEAD + 2));
    const { start, end } = source.boundsAt(
      position,
      Math.min(MAX_EXTENT_BYTES, Math.max(neededBytes, wantedBytes)),
    );
    const room = this.makeRoom(Math.max(MIN_ROOM_BYTES, storedBytesOf(end - start)));
    const window = { file, start, end, run, room, users: 1, parts: source.fetch(start, end, room) };
    void window.parts.catch(() => this.drop(window)).then(() => this.release(window));
    known.windows.push(window);
    this.byFile.set(file, known);
    this.windows.add(window);
    return window;
  }

  /** Nothing if the ring is too small, or in use wherever it looks. */
  private makeRoom(bytes: number): Buffer | undefined {
    for (let tries = 0; tries < PLACES_TRIED && bytes <= this.limitBytes; tries++) {
      const at = this.nextPlace + bytes > this.limitBytes ? 0 : this.nextPlace;
      this.nextPlace = at + bytes;
      const inTheWay = [...this.windows].filter(
        ({ room }) => room && room.byteOffset < at + bytes && room.byteOffset + room.length > at,
      );
      if (inTheWay.some(({ users }) => users > 0)) continue;
      for (const window of inTheWay) this.drop(window);
      // Shared, so that the bucket's thread downloads straight into it.
      this.ring ??= new SharedArrayBuffer(this.limitBytes);
      return Buffer.from(this.ring, at, bytes);
    }
    return undefined;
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
    for (let ahead = 1, last = current; ahead <= count && last.room && last.end < source.length; ahead++)
      last = this.windowAt(current.file, source, last.end, 0);
  }

  private release(window: Window): void {
    if (--window.users === 0 && !window.room) this.drop(window);
  }

  private drop(window: Window): void {
    if (!this.windows.delete(window)) return;
    const { windows } = this.byFile.get(window.file) as { windows: Window[] };
    windows.splice(windows.indexOf(window), 1);
    if (windows.length === 0) this.byFile.delete(window.file);
  }
}
