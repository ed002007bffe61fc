/** A node's logs and catalog together with their mirror, which must open before them and close before them too. */
import { join } from "node:path";
import type { StorageContext } from "../storage/files/context";
import { KV_INDEX_DIRECTORY } from "../storage/kv/index-open";
import { SEGMENTS_DIRECTORY } from "../storage/segment/segment-engine";
import { openStorage, type Storage } from "../storage/storage";
import { CATALOG_DIRECTORY } from "../topics/catalog/catalog";
import { recoverCatalog } from "../topics/recovery";
import { NodeMirror, type NodeMirrorOptions } from "./node-mirror";
import { afterLostTail, MustSkipAlone, SKIPPED_OFFSETS } from "./restore/lost-tail";

type Recovered = Awaited<ReturnType<typeof recoverCatalog>>;

export interface MirroredStore {
  readonly mirror: NodeMirror;
  readonly storage: Storage;
  readonly recovered: Recovered;
  /** How far every partition must go on, before `mirror.begin`. */
  readonly skippedOffsets: number;
  close(): Promise<void>;
}

/** Recovers a folder that is locked, and claims its mirror. Nothing is appended yet. */
export async function openMirroredStore(
  context: StorageContext,
  options: NodeMirrorOptions & Parameters<typeof openStorage>[1],
): Promise<MirroredStore> {
  const mirror = new NodeMirror(context, options);
  let storage: Storage | undefined;
  let recovered: Recovered | undefined;
  let wasEmpty = false;
  const close = async (): Promise<void> => {
    await mirror.close();
    await recovered?.catalog.log.close();
    await storage?.close();
  };
  try {
    storage = await openStorage(context, options);
    recovered = await recoverCatalog(storage, options.nodeId);
    const { catalog } = recovered;
    const record = catalog.recordOf();
    wasEmpty = record.epoch < 0 && catalog.state.topics.size === 0 && !mirror.hasLostTail;
    await mirror.claim(storage, catalog.log, record.nodeId);
    if (!mirror.hasLostTail) return { mirror, storage, recovered, skippedOffsets: 0, close };
    if (options.cluster && !record.membership) throw new MustSkipAlone();
    catalog.recordOf = () => afterLostTail(record);
    return { mirror, storage, recovered, skippedOffsets: SKIPPED_OFFSETS, close };
  } catch (error) {
    context.health.shuttingDown = true;
    await close();
    // A refusal says to restore into an empty folder, which this one was.
    for (const name of wasEmpty ? [CATALOG_DIRECTORY, KV_INDEX_DIRECTORY, SEGMENTS_DIRECTORY] : [])
      await context.disk.remove(join(context.dataDir, name));
    throw error;
  }
}
