import { existsSync, statfsSync } from "node:fs";
import { constants, getPriority, setPriority, tmpdir } from "node:os";

const MEMORY_FOLDER = "/dev/shm";
/** A container gets 64 MiB by default, which a node takes for a full disk. */
const MIN_FREE_BYTES = 8 * 2 ** 30;

function hasRoom(folder: string): boolean {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize >= MIN_FREE_BYTES;
}

/** For the tests that are not about the disk: their temporary folders are in memory, where a sync costs nothing. */
export const TEST_ENV = {
  TMPDIR: existsSync(MEMORY_FOLDER) && hasRoom(MEMORY_FOLDER) ? MEMORY_FOLDER : tmpdir(),
};

/**
 * A node's HTTP thread gives way to its engine by taking this priority. Among busy tests of a higher one it would
 * get a tenth of its share, so they all take it. What a thread starts inherits its priority.
 */
export function levelPriority(): void {
  setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
}
