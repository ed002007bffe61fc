import { Access } from "./access";
import { ClusterNode } from "./cluster/cluster-node";
import { BrokerError, messageOf } from "./common/errors";
import { joinOrStandAlone } from "./membership";
import type { Bucket } from "./mirror/bucket/types";
import { LakeService } from "./mirror/lake/lake";
import { openMirroredStore } from "./mirror/mirrored-store";
import { skippingAlone } from "./mirror/restore/lost-tail";
import { openQueues } from "./queues";
import { createStorageContext } from "./storage/files/context";
import { type Disk, makeDurableDirectory } from "./storage/files/disk";
import { lockFolder } from "./storage/folder-lock";
import type { KvOptions } from "./storage/kv/kv-engine";
import type { Storage } from "./storage/storage";
import { openTopics } from "./topics/open-topics";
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
export function openBroker(options: BrokerOptions & BrokerEnvironment): Promise<LocalBroker> {
  return skippingAlone(options, openParts);
}

async function openParts(options: BrokerOptions & BrokerEnvironment): Promise<LocalBroker> {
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
    const store = await openMirroredStore(context, options);
    closers.push(store.close);
    const { mirror, storage, recovered, skippedOffsets } = store;
    beginStop = () => mirror.beginStop();
    const membership = await joinOrStandAlone(storage, recovered.catalog, options, closers);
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
    const bucket = (): Bucket | undefined => mirror.claimedBucket();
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
    const access = new Access({ tables: { topics, cluster }, logger, now: context.now });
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
