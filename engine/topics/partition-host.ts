import type { ReplicaGroups } from "../cluster/replica-groups";
import type { SerialByKey } from "../common/serial";
import type { Storage } from "../storage/storage";
import type { Catalog } from "./catalog/catalog";
import type { Appender } from "./writes/appender";
import type { HighWatermarks } from "./writes/high-watermarks";
import type { OffsetCeilings } from "./writes/offset-ceilings";

/** Where the state of all partitions lives, so that a partition itself needs none. */
export interface PartitionHost {
  readonly storage: Storage;
  readonly catalog: Catalog;
  readonly groups: ReplicaGroups;
  readonly highWatermarks: HighWatermarks;
  readonly offsetCeilings: OffsetCeilings;
  readonly appender: Appender;
  /** By partition id: retention, compaction and removal take turns. */
  readonly upkeep: SerialByKey<number>;
}
