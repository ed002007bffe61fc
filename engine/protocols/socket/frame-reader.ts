import type { Session } from "./types";

const NOTHING: Buffer = Buffer.alloc(0);
const MIN_BUFFER_BYTES = 4096;
const MAX_SPARE_BYTES = 2 * 1024 * 1024;
const MAX_SPARES = 16;

/** Shared by all connections, so that a busy one allocates nothing and an idle one holds nothing. */
const spares: Buffer[] = [];

/**
 * Cuts a byte stream into frames. A frame that lies within one read is passed on in place. The others are
 * gathered in a buffer that doubles as bytes arrive, so memory follows what was sent, not what was claimed.
 */
export class FrameReader {
  /** The session refused a frame, which `retry` offers again. */
  stalled = false;

  private kept = NOTHING;
  private keptStart = 0;
  private keptEnd = 0;

  constructor(private readonly session: Pick<Session, "frameSize" | "onFrame" | "onReadEnd">) {}

  get heldBytes(): number {
    return this.kept.length;
  }

  /** `chunk` is not used after the call. */
  push(chunk: Buffer, length: number): void {
    let at = 0;
    while (this.keptEnd > 0 && at < length) {
      const size = this.stalled ? 0 : this.session.frameSize(this.kept, this.keptStart, this.keptEnd);
      const end = size === 0 ? length : Math.min(length, at + size - (this.keptEnd - this.keptStart));
      this.keep(chunk, at, end);
      at = end;
      if (!this.stalled) this.retry();
    }
    if (at === length) return;
    at = this.offer(chunk, at, length);
    if (at === length) return;
    // The rest may be kept where the first frame of this read was.
    this.session.onReadEnd?.();
    this.keep(chunk, at, length);
  }

  retry(): void {
    this.stalled = false;
    this.keptStart = this.offer(this.kept, this.keptStart, this.keptEnd);
    if (this.keptStart < this.keptEnd) return;
    if (spares.length < MAX_SPARES && this.kept.length <= MAX_SPARE_BYTES && this.kept !== NOTHING) {
      spares.push(this.kept);
    }
    this.kept = NOTHING;
    this.keptStart = this.keptEnd = 0;
  }

  /** Returns where the first frame that was not taken starts. */
  private offer(bytes: Buffer, start: number, end: number): number {
    let at = start;
    while (at < end) {
      const size = this.session.frameSize(bytes, at, end);
      if (size === 0 || at + size > end) break;
      this.stalled = !this.session.onFrame(bytes, at, at + size);
      if (this.stalled) break;
      at += size;
    }
    return at;
  }

  private keep(chunk: Buffer, start: number, end: number): void {
    if (this.kept === NOTHING) this.kept = spares.pop() ?? NOTHING;
    if (this.keptEnd + end - start > this.kept.length) this.makeRoom(end - start);
    this.keptEnd += chunk.copy(this.kept, this.keptEnd, start, end);
  }

  private makeRoom(extraBytes: number): void {
    const neededBytes = this.keptEnd - this.keptStart + extraBytes;
    const larger = Buffer.allocUnsafeSlow(Math.max(MIN_BUFFER_BYTES, 2 ** Math.ceil(Math.log2(neededBytes))));
    this.keptEnd = this.kept.copy(larger, 0, this.keptStart, this.keptEnd);
    this.keptStart = 0;
    this.kept = larger;
  }
}
