import { join } from "node:path";
import type { StorageContext } from "../files/context";
import type { FrameFile } from "../files/frame-file";
import { recoverTail } from "../files/recovery";
import { IndexDamaged } from "../index-damaged";
import type { Place } from "./changes";
import { IndexStore, LOG_START } from "./index-store";
import { replayEntries, replayRows } from "./replay";

export const KV_DIRECTORY = "kv";
export const KV_INDEX_DIRECTORY = "kv-index";

const indexPath = (context: StorageContext): string => join(context.dataDir, KV_INDEX_DIRECTORY);

function endOf(files: readonly FrameFile[]): Place {
  const last = files.at(-1);
  return last ? { file: last.number, position: last.size } : LOG_START;
}

/** Recovers the shared log's tail and returns an index that holds all of the log. */
export async function openIndex(context: StorageContext, files: readonly FrameFile[]): Promise<IndexStore> {
  const store = new IndexStore(indexPath(context));
  const last = files.at(-1);
  try {
    await store.load().finally(async () => {
      // What the index has applied was synced, whatever the file's header had time to record.
      if (last) await recoverTail(last, store.applied.file === last.number ? store.applied.position : 0);
    });
    if (store.applied.file === 0 && files.length > 1)
      context.logger.info({}, "Building the kv index from its log");
    await replayRows(store, files);
    await replayEntries(store, files, endOf(files));
    if (store.checkpoint.file === 0 && store.applied.file > 1) await store.saveCheckpoint();
    return store;
  } catch (error) {
    await store.close();
    if (!(error instanceof IndexDamaged)) throw error;
    return rebuildIndex(context, files, endOf(files), error);
  }
}

/** The old index must be closed. */
export async function rebuildIndex(
  context: StorageContext,
  files: readonly FrameFile[],
  to: Place,
  cause: IndexDamaged,
): Promise<IndexStore> {
  context.logger.warn({ reason: cause.message }, "Rebuilding the damaged kv index from its log");
  await context.disk.remove(indexPath(context));
  const store = new IndexStore(indexPath(context));
  try {
    await store.load();
    await replayEntries(store, files, to);
    await store.saveCheckpoint();
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}
