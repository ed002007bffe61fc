import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "../../common/errors";
import type { StorageHealth } from "./health";
import type { FrameRun } from "./pending-frames";

/** Up to this size a write is made on the loop. */
export const INLINE_WRITE_BYTES = 512 * 1024;
/** From this size, a write that must reach the disk anyway skips the page cache, unless a reader will want it. */
const UNCACHED_WRITE_BYTES = 256 * 1024;
/** A sync this small is mostly the cost of recording a longer file, which zeros written ahead avoid. */
const SMALL_SYNC_BYTES = 32 * 1024;
const ZEROS = Buffer.alloc(256 * 1024);
const MIN_ZERO_BYTES = 4 * 1024;
const DISK_FULL_RETRY_MS = 250;

export const isDiskFull = (error: unknown): boolean => hasCode(error, "ENOSPC") || hasCode(error, "EDQUOT");

/** Writes frames at their file's end. Returns a promise only for a write that it leaves to the thread pool. */
export function writeRun({ file, parts, bytes }: FrameRun, syncFollows: boolean): Promise<void> | undefined {
  if (syncFollows && bytes >= UNCACHED_WRITE_BYTES && file.allocated <= file.written && !file.hasReaders) {
    file.uncachedEnd = file.written + bytes;
    return file.handle.appendUncached(parts, file.written);
  }
  if (bytes > INLINE_WRITE_BYTES) return file.handle.write(parts, file.written);
  const end = file.written + bytes;
  if (end <= file.allocated || bytes >= SMALL_SYNC_BYTES || !syncFollows) {
    file.handle.writeNow(parts, file.written);
    return undefined;
  }
  const zeros = ZEROS.subarray(0, Math.max(MIN_ZERO_BYTES, Math.floor(end / 2)));
  file.handle.writeNow([...parts, zeros], file.written);
  file.allocated = end + zeros.length;
  return undefined;
}

/** Unlike a sync, a write can be tried again: its frames stay queued and their acks wait. */
export async function retryWhileFull(
  health: StorageHealth,
  givesUp: () => boolean,
  attempt: () => Promise<void> | undefined,
): Promise<void> {
  let isStalled = false;
  try {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!isDiskFull(error) || givesUp()) throw error;
      }
      if (!isStalled) health.stalledWrites++;
      isStalled = true;
      await sleep(DISK_FULL_RETRY_MS);
    }
  } finally {
    if (isStalled) health.stalledWrites--;
  }
}
