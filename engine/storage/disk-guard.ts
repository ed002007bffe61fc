import { BrokerError } from "../common/errors";
import { Repeater } from "../common/repeater";
import type { StorageContext } from "./files/context";

const POLL_MS = 250;
const MEBIBYTE = 1024 * 1024;
const SHORT_BYTES = 4096 * MEBIBYTE;

/** Refuses writes before the disk fills, so that deletions, collection and the indexes still have room. */
export class DiskGuard {
  totalBytes = 0;
  /** As last measured, less what was admitted since. */
  freeBytes = Number.POSITIVE_INFINITY;
  private wasFull = false;
  private readonly repeater: Repeater;

  constructor(
    private readonly context: StorageContext,
    private readonly minFreeBytes: number,
  ) {
    const { logger } = context;
    this.repeater = new Repeater({ name: "disk space", pauseMs: POLL_MS, logger, job: () => this.measure() });
  }

  get full(): boolean {
    return this.freeBytes < this.minFreeBytes || this.context.health.stalledWrites > 0;
  }

  /** Little is left above the reserve, so nothing should be kept that need not be. */
  get short(): boolean {
    return !this.hasSpare(0);
  }

  /** Whether so much more would leave it not `short`. */
  hasSpare(bytes: number): boolean {
    const leftBytes = this.freeBytes - bytes - this.minFreeBytes;
    return !this.full && leftBytes >= Math.min(this.totalBytes / 20, SHORT_BYTES);
  }

  /** Throws DISK_FULL, or counts the bytes as used. They may take `reserveShare` of the reserve, from 0 to 1. */
  admit(bytes: number, reserveShare = 0): void {
    const mayUseReserve =
      this.freeBytes >= this.minFreeBytes * (1 - reserveShare) && this.context.health.stalledWrites === 0;
    if (this.full && !mayUseReserve) {
      const free = Math.max(0, Math.floor(this.freeBytes / MEBIBYTE));
      throw new BrokerError(
        "DISK_FULL",
        `The disk is nearly full: ${free} MiB are free and ${Math.ceil(this.minFreeBytes / MEBIBYTE)} MiB are kept in reserve. Reads and deletes work, and writes resume when there is space.`,
      );
    }
    this.freeBytes -= bytes;
  }

  async measure(): Promise<void> {
    const { disk, dataDir, logger } = this.context;
    const { freeBytes, totalBytes } = await disk.space(dataDir);
    this.freeBytes = freeBytes;
    this.totalBytes = totalBytes;
    if (this.full === this.wasFull) return;
    this.wasFull = this.full;
    if (this.full) logger.error({ freeBytes }, "The disk is nearly full; writes are refused");
    else logger.info({ freeBytes }, "The disk has space again; writes resume");
  }

  stop(): Promise<void> {
    return this.repeater.stop();
  }
}
