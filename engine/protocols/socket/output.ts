import { giveBack } from "../../common/buffer-pool";

const INITIAL_BYTES = 1024;
/** Sheets double, and deliveries fill one with up to half of this in a turn. */
const MAX_SPARE_BYTES = 1280 * 1024;
const MAX_TOTAL_SPARE_BYTES = 16 * 1024 * 1024;
/** From here on, one more entry in a vectored write costs less than a copy. */
export const MIN_ATTACHED_BYTES = 4096;

interface Sheet {
  readonly buffer: Buffer;
  readonly view: DataView;
}

function newSheet(sizeBytes: number): Sheet {
  const buffer = Buffer.allocUnsafeSlow(sizeBytes);
  return { buffer, view: new DataView(buffer.buffer) };
}

const NO_SHEET = newSheet(0);
/** Shared by all connections, so that a busy one allocates nothing and an idle one holds nothing. */
const spares: Sheet[] = [];
let spareBytes = 0;

function keepSpare(buffer: Buffer, view: DataView): void {
  if (buffer.length === 0 || buffer.length > MAX_SPARE_BYTES || spareBytes >= MAX_TOTAL_SPARE_BYTES) return;
  spares.push({ buffer, view });
  spareBytes += buffer.length;
}

/** What a connection will send at the end of this turn. Numbers are big-endian. */
export class Output {
  /** To be filled where `claim` says. Any call may replace it. */
  buffer = NO_SHEET.buffer;
  private view = NO_SHEET.view;
  private end = 0;
  private attachments: { readonly at: number; readonly bytes: Buffer }[] = [];
  private attachedBytes = 0;
  private borrowed: Buffer[] = [];

  get size(): number {
    return this.end + this.attachedBytes;
  }

  int8(value: number): void {
    const at = this.claim(1);
    this.view.setInt8(at, value);
  }

  int16(value: number): void {
    const at = this.claim(2);
    this.view.setInt16(at, value);
  }

  /** Returns a position for `patchInt32`. */
  int32(value: number): number {
    const at = this.claim(4);
    this.view.setInt32(at, value);
    return at;
  }

  patchInt32(at: number, value: number): void {
    this.view.setInt32(at, value);
  }

  int64(value: number): void {
    const high = Math.floor(value / 2 ** 32);
    this.int32(high);
    this.int32(value - high * 2 ** 32);
  }

  /** Seven bits to a byte, the lowest first. */
  unsignedVarint(value: number): void {
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.int8(rest | 0x80);
    this.int8(rest);
  }

  utf8(text: string, byteLength: number): void {
    const at = this.claim(byteLength);
    if (byteLength !== text.length) this.buffer.write(text, at);
    // For short ASCII names, a loop beats a call into native code.
    else for (let i = 0; i < byteLength; i++) this.buffer[at + i] = text.charCodeAt(i);
  }

  /** Large `bytes` are sent from where they lie, so they must never change. Borrowed ones are then given back. */
  bytes(bytes: Buffer): void {
    if (bytes.length >= MIN_ATTACHED_BYTES) this.borrowed.push(bytes);
    this.sharedBytes(bytes);
  }

  /** The same for bytes that others use too, and that are never given back. */
  sharedBytes(bytes: Buffer): void {
    if (bytes.length < MIN_ATTACHED_BYTES) {
      const at = this.claim(bytes.length);
      this.buffer.set(bytes, at);
    } else {
      this.attachments.push({ at: this.end, bytes });
      this.attachedBytes += bytes.length;
    }
  }

  /** Everything written so far. Call `reset` before writing more. */
  chunks(): Buffer[] {
    const chunks: Buffer[] = [];
    let start = 0;
    for (const { at, bytes } of this.attachments) {
      if (at > start) chunks.push(this.buffer.subarray(start, at));
      chunks.push(bytes);
      start = at;
    }
    if (this.end > start) chunks.push(this.buffer.subarray(start, this.end));
    return chunks;
  }

  /** Resets at once. Call the result when `chunks` are sent, so that their memory is used again. */
  resetLater(): () => void {
    const { buffer, view } = this;
    const borrowed = this.borrowed.splice(0);
    this.reset({ chunksInUse: true });
    return () => {
      keepSpare(buffer, view);
      borrowed.forEach(giveBack);
    };
  }

  reset({ chunksInUse }: { chunksInUse: boolean }): void {
    this.end = this.attachedBytes = 0;
    if (this.attachments.length > 0) {
      this.attachments = [];
      this.borrowed = [];
    }
    if (!chunksInUse) keepSpare(this.buffer, this.view);
    this.buffer = NO_SHEET.buffer;
    this.view = NO_SHEET.view;
  }

  /** Returns where in `buffer` to write `length` bytes. */
  claim(length: number): number {
    const at = this.end;
    if (at + length > this.buffer.length) this.grow(at + length);
    this.end = at + length;
    return at;
  }

  private grow(neededBytes: number): void {
    const spare = spares.pop();
    spareBytes -= spare?.buffer.length ?? 0;
    const { buffer, view } =
      spare && spare.buffer.length >= neededBytes
        ? spare
        : newSheet(Math.max(INITIAL_BYTES, 2 * neededBytes));
    this.buffer.copy(buffer, 0, 0, this.end);
    this.buffer = buffer;
    this.view = view;
  }
}
