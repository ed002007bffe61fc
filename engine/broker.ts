import { join } from "node:path";
import { Access } from "./access";
import { ClusterNode } from "./cluster/cluster-node";
import { BrokerError, messageOf } from "./common/errors";
import { joinOrStandAlone } from "./membership";
import type { Bucket } from "./mirror/bucket/types";
import { LakeService } from "./mirror/lake/lake";
import { NodeMirror } from "./mirror/node-mirror";
import { afterLostTail, SKIPPED_OFFSETS } from "./mirror/restore/lost-tail";
import { openQueues } from "./queues";
import { createStorageContext, type StorageContext } from "./storage/files/context";
import { type Disk, makeDurableDirectory } from "./storage/files/disk";
import { lockFolder } from "./storage/folder-lock";
import { KV_INDEX_DIRECTORY } from "./storage/kv/index-open";
import type { KvOptions } from "./storage/kv/kv-engine";
import { SEGMENTS_DIRECTORY } from "./storage/segment/segment-engine";
import { openStorage, type Storage } from "./storage/storage";
import { CATALOG_DIRECTORY } from "./topics/catalog/catalog";
import { openTopics } from "./topics/open-topics";
import { recoverCatalog } from "./topics/recovery";
import type { Broker, BrokerOptions, StorageStatus } from "./types";

/** What a test replaces. */
export interface BrokerEnvironment {
  readonly disk?: Disk;
  readonly now?: () => number;
  readonly kv?: KvOptions;
}

export interface LocalBroker extends Broker {
  readonly storage: Storage;
  /** Does the retention, compaction and collection that are due, without waiting for their timers. */
  runUpkeep(): Promise<void>;
}

/** Locks a data folder, making it if need be, and recovers what is in it. */
export async function openBroker(options: BrokerOptions & BrokerEnvironment): Promise<LocalBroker> {
  const context = createStorageContext(options);
  const closers: (() => unknown)[] = [];
  let beginStop = (): void => {};
  const close = async (): Promise<void> => {
    context.health.shuttingDown = true;
    beginStop();
    for (const closer of closers.splice(0).reverse()) await closer();
  };
  try {
    await makeDurableDirectory(context.disk, context.dataDir);
    closers.push(await lockFolder(context.dataDir), () => context.openFiles.closeAll());
    const mirror = new NodeMirror(context, options);
    beginStop = () => mirror.beginStop();
    closers.push(() => mirror.close());
    const beforeStorage = closers.length;
    const storage = await openStorage(context, options);
    closers.push(() => storage.close());
    const recovered = await recoverCatalog(storage, options.nodeId);
    const { catalog } = recovered;
    // The mirror's last round comes before the logs close.
    closers.push(
      () => catalog.log.close(),
      () => mirror.close(),
    );
    const record = catalog.recordOf();
    await mirror.claim(storage, catalog.log, record.nodeId).catch((error) => {
      // The refusal says to restore into an empty folder, which this one was.
      if (record.epoch < 0 && catalog.state.topics.size === 0)
        closers.splice(beforeStorage, 0, () => removeUnusedData(context));
      throw error;
    });
    if (mirror.hasLostTail && options.cluster && !record.membership) {
      // A folder that is to found a cluster skips its offsets first, as a single node.
      await close();
      await (await openBroker({ ...options, cluster: undefined })).close();
      return await openBroker(options);
    }
    if (mirror.hasLostTail) catalog.recordOf = () => afterLostTail(record);
    const membership = await joinOrStandAlone(storage, catalog, options, closers);
    const skippedOffsets = mirror.hasLostTail ? SKIPPED_OFFSETS : 0;
    const { topics, groups } = await openTopics(storage, recovered, membership, {
      ...options,
      skippedOffsets,
      ackGate: mirror.ackGate,
    });
    closers.push(() => topics.close());
    await mirror.begin(topics, membership.cluster !== undefined);
    const { coordinator, calls } = membership;
    const cluster = new ClusterNode(groups, calls);
    const { logger, traffic } = options;
    const bucket = (): Bucket | undefined => mirror.bucket;
    const isShortOfDisk = (): boolean => storage.diskGuard.short;
    // Retention begins with the first holder, so the lake and the queues join in one turn.
    const lake = new LakeService(
      { topics, cluster, logger, now: context.now, bucket, isShortOfDisk },
      options.lake,
    );
    closers.push(() => lake.close());
    const queues = await openQueues({ topics, cluster, logger, traffic }, coordinator);
    closers.push(() => queues.close());
    const { clusterId } = coordinator;
    const access = new Access({ tables: { topics, cluster }, clusterId, logger, now: context.now });
    closers.push(() => access.close());
    // A node that cannot read its users still starts, and admits nobody who would need to log in.
    if (!cluster.isClustered) await access.whenKnown().catch(() => {});
    // Each start has its own range, so a producer id costs no write.
    let nextProducerId = coordinator.incarnation * 2 ** 32;
    return {
      clusterId,
      nodeId: options.nodeId,
      defaultPartitions: options.defaultPartitions,
      topics,
      queues,
      lake,
      access,
      cluster,
      storage,
      backpressure: context.backlog,
      keyIndex: storage.keyIndex,
      mirror,
      allocateProducerId: async () => nextProducerId++,
      storageStatus: () => statusOf(storage),
      async runUpkeep() {
        await topics.upkeep.runDue();
        await storage.engines.kv.collect();
      },
      close,
    };
  } catch (error) {
    await close();
    if (error instanceof BrokerError && error.code === "CANNOT_START") throw error;
    const message = `The data folder ${context.dataDir} cannot be opened: ${messageOf(error)}`;
    throw new BrokerError("CANNOT_START", message, { cause: error });
  }
}

async function removeUnusedData({ disk, dataDir }: StorageContext): Promise<void> {
  for (const name of [CATALOG_DIRECTORY, KV_INDEX_DIRECTORY, SEGMENTS_DIRECTORY])
    await disk.remove(join(dataDir, name));
}

function statusOf({ engines, diskGuard, context }: Storage): StorageStatus {
  return {
    dataDir: context.dataDir,
    usedBytes: {
      memory: engines.memory.usedBytes,
      kv: engines.kv.usedBytes,
      segment: engines.segment.usedBytes,
    },
    memoryBudgetBytes: engines.memory.budget.limitBytes,
    diskFreeBytes: Math.max(0, diskGuard.freeBytes),
    diskTotalBytes: diskGuard.totalBytes,
    diskFull: diskGuard.full,
    damage: context.health.damage,
    failures: context.health.failures,
  };
}
