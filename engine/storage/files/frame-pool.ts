import { Frame } from "./frame";

const SMALLEST_BYTES = 64 * 1024;
const MAX_IDLE_BYTES = 32 * 1024 * 1024;

/** Reuses write buffers, since a fresh one costs a page fault every 4 KiB. Sizes are powers of two. */
export class FramePool {
  private readonly idleBySize = new Map<number, Frame[]>();
  private idleBytes = 0;

  take(minBytes: number): Frame {
    const size = Math.max(SMALLEST_BYTES, 2 ** Math.ceil(Math.log2(minBytes)));
    const idle = this.idleBySize.get(size)?.pop();
    if (!idle) return new Frame(Buffer.allocUnsafeSlow(size));
    this.idleBytes -= size;
    return idle;
  }

  give(frame: Frame): void {
    const size = frame.bytes.length;
    if (this.idleBytes + size > MAX_IDLE_BYTES) return;
    this.idleBytes += size;
    const idle = this.idleBySize.get(size);
    if (idle) idle.push(frame);
    else this.idleBySize.set(size, [frame]);
  }
}
