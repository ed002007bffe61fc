import { existsSync } from "node:fs";
import { join } from "node:path";
import type { StorageContext } from "../files/context";
import type { FrameFile } from "../files/frame-file";
import { IndexDamaged, type IndexProblem } from "../index-damaged";
import { KV_INDEX_DIRECTORY } from "./index-open";
import { FILE, IndexStore, LOG } from "./index-store";
import { kvFileName } from "./kv-reader";

/** Reads every entry, and counts them against what the index says is live in each file. */
export async function verifyKvIndex(
  context: StorageContext,
  files: readonly FrameFile[],
): Promise<IndexProblem | undefined> {
  const path = join(context.dataDir, KV_INDEX_DIRECTORY);
  if (!existsSync(path)) return undefined;
  const store = new IndexStore(path);
  try {
    await store.load();
    const counts = new Map<number, number>();
    const count = (file: number): unknown => counts.set(file, (counts.get(file) ?? 0) + 1);
    await store.forEachEntry(undefined, ({ segmentId }) => count(segmentId));
    for (const logId of store.logs.idsWith(LOG.boundsFile)) count(store.logs.get(logId, LOG.boundsFile));

    for (const number of new Set([...counts.keys(), ...store.files.idsWith(FILE.liveCount)])) {
      if (counts.get(number) !== store.files.get(number, FILE.liveCount))
        throw new IndexDamaged("entries are missing");
      const file = files.find((each) => each.number === number);
      const indexedBytes = number === store.applied.file ? store.applied.position : 0;
      if (!file || file.size < indexedBytes) context.health.reportDamage(kvFileName(number), file?.size ?? 0);
    }
    return undefined;
  } catch (error) {
    if (!(error instanceof IndexDamaged)) throw error;
    return { file: KV_INDEX_DIRECTORY, message: `the index is damaged (${error.message})` };
  } finally {
    await store.close();
  }
}
