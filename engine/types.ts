/** One node's topics and storage, with no listeners: what `openBroker` returns. */
import type { Access } from "./access";
import type { Cluster, ClusterOptions } from "./cluster/types";
import type { Logger } from "./common/logger";
import type { Lake, LakeOptions } from "./mirror/lake/types";
import type { Mirror, MirrorOptions, OpenBucket } from "./mirror/types";
import type { Transport } from "./protocols/transport/types";
import type { Queues } from "./queues/types";
import type { KeyIndex } from "./storage/key-index/types";
import type { Damage, EngineName } from "./storage/types";
import type { Topics, TrafficObserver } from "./topics/types";

export interface BrokerOptions {
  readonly dataDir: string;
  readonly nodeId: number;
  readonly memoryBudgetBytes: number;
  readonly defaultPartitions: number;
  /** Writes are refused while the disk has less free. */
  readonly minFreeDiskBytes: number;
  readonly logger: Logger;
  readonly traffic: TrafficObserver;
  /** Absent on a single node. */
  readonly cluster?: ClusterOptions | undefined;
  readonly lake?: LakeOptions;
  readonly peerTls?: Transport["tls"];
  readonly mirror?: MirrorOptions | undefined;
  /** The memory that keeps what was read from the mirror. */
  readonly coldCacheBytes?: number | undefined;
  /** In place of the one that calls the service from this thread. */
  readonly openBucket?: OpenBucket | undefined;
}

export interface StorageStatus {
  readonly dataDir: string;
  readonly usedBytes: Readonly<Record<EngineName, number>>;
  readonly memoryBudgetBytes: number;
  readonly diskFreeBytes: number;
  readonly diskTotalBytes: number;
  readonly diskFull: boolean;
  readonly damage: readonly Damage[];
  /** One message for each log that a failed write or sync has stopped. */
  readonly failures: readonly string[];
}

/** Tells producers to pause while the disk or the index lags too far behind them. */
export interface Backpressure {
  readonly congested: boolean;
  /** Calls `resume` once, when `congested` has cleared. */
  whenClear(resume: () => void): void;
}

export interface Broker {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly defaultPartitions: number;
  readonly topics: Topics;
  readonly queues: Queues;
  readonly access: Access;
  readonly cluster: Cluster;
  readonly backpressure: Backpressure;
  readonly keyIndex: KeyIndex;
  readonly mirror: Mirror;
  readonly lake: Lake;

  /** An id that no producer has had, even before a restart. */
  allocateProducerId(): Promise<number>;
  storageStatus(): StorageStatus;
  /** Answers every pending append, syncs and closes. */
  close(): Promise<void>;
}
