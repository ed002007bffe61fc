/**
 * Slabs, cut from a few large regions. V8 collects the whole heap each time that buffers have grown by 64 MiB, and
 * so only once for a region. Its pages cost nothing before their first write.
 *
 * That write costs more than all the appends that fill a page, above all in a virtual machine. So slabs are used
 * again, and while the engine grows the thread pool writes to its next ones first.
 */
import { randomFill } from "node:crypto";

export const SLAB_BYTES = 1024 * 1024;
/** Regions double between these. */
const MIN_REGION_SLABS = 16;
const MAX_REGION_SLABS = 256;
const AHEAD_SLABS = 8;
const RELEASE_AFTER_MS = 5_000;

class Region {
  readonly memory: ArrayBufferLike;
  readonly free: Buffer[] = [];
  cutCount = 0;

  constructor(readonly slabCount: number) {
    this.memory = Buffer.allocUnsafeSlow(slabCount * SLAB_BYTES).buffer;
  }

  get isUnused(): boolean {
    return this.free.length === this.cutCount;
  }
}

export class SlabStock {
  /** The oldest serves first, so that the others can empty. */
  private regions: Region[] = [];
  private isTouching = false;
  private releaseIsDue = false;

  constructor(private readonly isGrowing: () => boolean) {}

  get slabCount(): number {
    return this.regions.reduce((sum, { cutCount }) => sum + cutCount, 0);
  }

  take(): Buffer {
    const slab = this.regions.find(({ free }) => free.length > 0)?.free.pop() ?? this.cutFresh();
    this.touchAhead();
    return slab;
  }

  /** Nobody may have a view of it. */
  putBack(slab: Buffer): void {
    const region = this.regions.find(({ memory }) => memory === slab.buffer) as Region;
    region.free.push(slab);
    if (!region.isUnused || this.releaseIsDue) return;
    this.releaseIsDue = true;
    setTimeout(() => {
      this.releaseIsDue = false;
      this.regions = this.regions.filter(({ isUnused }) => !isUnused);
    }, RELEASE_AFTER_MS).unref();
  }

  private cutFresh(): Buffer {
    let region = this.regions.at(-1);
    if (!region || region.cutCount === region.slabCount) {
      region = new Region(Math.min(MAX_REGION_SLABS, Math.max(MIN_REGION_SLABS, this.slabCount)));
      this.regions.push(region);
    }
    return Buffer.from(region.memory, region.cutCount++ * SLAB_BYTES, SLAB_BYTES);
  }

  private touchAhead(): void {
    if (this.isTouching || !this.isGrowing()) return;
    if (this.regions.reduce((sum, { free }) => sum + free.length, 0) >= AHEAD_SLABS) return;
    this.isTouching = true;
    const slab = this.cutFresh();
    // Only because it is a call that writes to a buffer on another thread.
    randomFill(slab, () => {
      this.isTouching = false;
      this.putBack(slab);
      this.touchAhead();
    });
  }
}
