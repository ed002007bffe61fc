import { borrowBuffer, giveBack } from "../../../../common/buffer-pool";

const NOTHING: Buffer = Buffer.alloc(0);
/** Memory follows what was sent, not what was claimed. At this rate a body of 1 MB never has to move. */
const GROWTH = 8;

/** A body that comes in several frames, in pooled memory. */
export class GatheredBody {
  bytes = NOTHING;
  length = 0;

  get heldBytes(): number {
    return this.bytes.buffer.byteLength;
  }

  add(source: Buffer, start: number, end: number, wholeBytes: number): void {
    const old = this.bytes;
    const neededBytes = this.length + end - start;
    if (neededBytes > old.length) {
      this.bytes = borrowBuffer(Math.min(wholeBytes, GROWTH * neededBytes));
      old.copy(this.bytes, 0, 0, this.length);
      giveBack(old);
    }
    this.length += source.copy(this.bytes, this.length, start, end);
  }

  /** Nothing may use `bytes` afterwards. */
  release(): void {
    giveBack(this.bytes);
  }
}
