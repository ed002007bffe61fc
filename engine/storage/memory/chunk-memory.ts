/**
 * Memory for chunks. A buffer of its own costs a small chunk more than all the appends that fill it, so small chunks
 * are cut from slabs, one after another. They are evicted in that order too, and slabs then empty by themselves.
 * Where a few chunks outlive their neighbours, they move, so that they keep no slab alive.
 */
import { SLAB_BYTES, type SlabStock } from "./slab-stock";

export const MAX_CUT_BYTES = SLAB_BYTES / 8;
/** Past this much in holes, a slab that is a quarter empty is cleared. */
const MAX_HOLE_BYTES = 4 * SLAB_BYTES;
const SPARSE_BYTES = 0.75 * SLAB_BYTES;
const NO_BYTES: Buffer = Buffer.alloc(0);

class Slab {
  /** With those that have left. */
  readonly plots: Plot[] = [];
  cutBytes = 0;
  liveBytes = 0;

  constructor(readonly bytes: Buffer) {}
}

/** `capacityBytes` of `bytes`, from `start` on. Any call of its `ChunkMemory` may move it. */
export class Plot {
  bytes = NO_BYTES;
  start = 0;
  /** Absent if it has `bytes` to itself. */
  slab: Slab | undefined;

  constructor(readonly capacityBytes: number) {}

  /** Whether `bytes` serve another plot after it. */
  get isReused(): boolean {
    return this.slab !== undefined || this.capacityBytes === SLAB_BYTES;
  }
}

export class ChunkMemory {
  /** What slabs hold of plots that have left. */
  holeBytes = 0;
  private open: Slab | undefined;

  constructor(readonly stock: SlabStock) {}

  assign(plot: Plot): void {
    const { capacityBytes } = plot;
    if (capacityBytes <= MAX_CUT_BYTES) this.cut(plot);
    else if (capacityBytes === SLAB_BYTES) plot.bytes = this.stock.take();
    else plot.bytes = Buffer.allocUnsafeSlow(capacityBytes);
  }

  release(plot: Plot): void {
    const { slab, bytes, capacityBytes } = plot;
    plot.slab = undefined;
    plot.bytes = NO_BYTES;
    if (slab) {
      slab.liveBytes -= capacityBytes;
      this.holeBytes += capacityBytes;
      if (slab === this.open && slab.liveBytes === 0) this.open = undefined;
      if (slab !== this.open) this.review(slab);
    } else if (capacityBytes === SLAB_BYTES) {
      this.stock.putBack(bytes);
    }
  }

  private cut(plot: Plot): void {
    while (!this.open || this.open.cutBytes + plot.capacityBytes > SLAB_BYTES) {
      const full = this.open;
      this.open = new Slab(this.stock.take());
      if (full) this.review(full);
    }
    const slab = this.open;
    plot.slab = slab;
    plot.bytes = slab.bytes;
    plot.start = slab.cutBytes;
    slab.plots.push(plot);
    slab.cutBytes += plot.capacityBytes;
    slab.liveBytes += plot.capacityBytes;
  }

  private review(slab: Slab): void {
    const { bytes, plots, cutBytes, liveBytes } = slab;
    if (liveBytes > (this.holeBytes > MAX_HOLE_BYTES ? SPARSE_BYTES : 0)) return;
    this.holeBytes -= cutBytes - liveBytes;
    for (const plot of plots) {
      if (plot.slab !== slab) continue;
      const { start } = plot;
      this.cut(plot);
      bytes.copy(plot.bytes, plot.start, start, start + plot.capacityBytes);
    }
    this.stock.putBack(bytes);
  }
}
