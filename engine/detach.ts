/** Takes a stopped node's folder out of its cluster, for when that cluster's etcd is lost for good. */
import { lastBatchUpTo } from "./cluster/replication/log-match";
import { BrokerError, hasCode } from "./common/errors";
import { silentLogger } from "./common/logger";
import { readFolderRecord, saveFolderRecord } from "./mirror/folder-record";
import { NodeMirror } from "./mirror/node-mirror";
import { createStorageContext } from "./storage/files/context";
import { lockFolder } from "./storage/folder-lock";
import { openStorage, type Storage } from "./storage/storage";
import { ENGINE_NAMES } from "./storage/types";
import { recoverCatalog } from "./topics/recovery";
import { requireDataFolder } from "./verify";

/** Producer ids come from the epoch, and other nodes may have started this often since this one did. */
const UNSEEN_STARTS = 10_000;

/** The folder can then be served alone, or found a new cluster. Returns the id of its node. */
export async function detachDataDir(dataDir: string): Promise<number> {
  requireDataFolder(dataDir);
  const context = createStorageContext({ dataDir, logger: silentLogger });
  const closers: (() => unknown)[] = [await lockFolder(context.dataDir), () => context.openFiles.closeAll()];
  try {
    const mirror = new NodeMirror(context, { nodeId: 1 });
    closers.push(() => mirror.close());
    const storage = await openStorage(context, { memoryBudgetBytes: 0, minFreeDiskBytes: 0 });
    closers.push(() => storage.close());
    const { catalog } = await recoverCatalog(storage, 1);
    closers.push(() => catalog.log.close());
    const { membership, ...record } = catalog.recordOf();
    if (!membership) throw new BrokerError("CANNOT_START", `${dataDir} belongs to no cluster`);
    const epoch = Math.max(record.epoch, await highestEpochIn(storage)) + UNSEEN_STARTS;
    const mirrored = readFolderRecord(context.dataDir);
    if (mirrored?.rejoinedShort)
      await saveFolderRecord(context.disk, context.dataDir, { ...mirrored, lostTail: true });
    catalog.recordOf = () => ({ ...record, epoch });
    await catalog.saveNode();
    return record.nodeId;
  } finally {
    for (const close of closers.reverse()) await close();
  }
}

/** Epochs must go on rising in every log. */
async function highestEpochIn({ engines }: Storage): Promise<number> {
  let highest = 0;
  for (const name of ENGINE_NAMES.filter((each) => each !== "memory")) {
    const engine = engines[name];
    for (const id of [...engine.logIds()]) {
      const log = engine.log(id, 0);
      const { startOffset, endOffset } = log;
      const spans = [{ engine: name, startOffset, endOffset, log }];
      const last = await lastBatchUpTo({ startOffset, endOffset, spans }, Number.POSITIVE_INFINITY).catch(
        (error) => {
          if (!hasCode(error, "DATA_DAMAGED")) throw error;
        },
      );
      highest = Math.max(highest, last?.epoch ?? 0);
    }
  }
  return highest;
}
