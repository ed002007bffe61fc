import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Disk } from "./disk";

export const FREE_STEP_BYTES = 4 * 1024 * 1024;
const PAUSE_MS = 2;

/**
 * Frees the blocks of an open file that has lost its name, a few at a time, and closes it. Freed at once,
 * 128 MiB hold up every other sync on ext4 for about 10 ms. Its removal must be durable already.
 */
export async function freeGradually(disk: Disk, fd: number): Promise<void> {
  try {
    const { nlink, size } = fs.fstatSync(fd);
    // A hard link, as a backup may make, still needs the content.
    for (let left = nlink === 0 ? size : 0; left > FREE_STEP_BYTES; await sleep(PAUSE_MS)) {
      left -= FREE_STEP_BYTES;
      await disk.truncate(fd, left);
      await disk.sync(fd);
    }
  } catch {
    // Closing frees the rest.
  }
  disk.close(fd);
}
