import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ClassicLevel } from "classic-level";
import { BrokerError, hasCode } from "../common/errors";

/**
 * Keeps a second process out of a data folder. Node has no file lock, so an empty LevelDB lends its own,
 * which the kernel frees however the process ends. Returns the call that frees it sooner.
 */
export async function lockFolder(dataDir: string): Promise<() => Promise<void>> {
  const path = join(dataDir, "lock");
  const db = new ClassicLevel(path);
  try {
    await db.open();
  } catch (error) {
    if (hasCode((error as Error).cause, "LEVEL_LOCKED")) {
      throw new BrokerError("CANNOT_START", `The data folder ${dataDir} is in use by another process`);
    }
    // It holds nothing, so damage to it must not keep the node down.
    await rm(path, { recursive: true, force: true });
    await db.open();
  }
  return () => db.close();
}
