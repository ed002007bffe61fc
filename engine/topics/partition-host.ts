import type { Coordinator } from "../cluster/coordinator";
import type { ReplicaGroups } from "../cluster/replica-groups";
import type { SerialByKey } from "../common/serial";
import type { Storage } from "../storage/storage";
import type { Catalog } from "./catalog/catalog";
import type { Appender } from "./writes/appender";
import type { HighWatermarks } from "./writes/high-watermarks";
import type { OffsetCeilings } from "./writes/offset-ceilings";
import type { ProducerLedger } from "./writes/producer-ledger";

/** Where the state of all partitions lives, so that a partition itself needs none. */
export interface PartitionHost {
  readonly storage: Storage;
  readonly catalog: Catalog;
  readonly coordinator: Coordinator;
  readonly isClustered: boolean;
  readonly groups: ReplicaGroups;
  readonly highWatermarks: HighWatermarks;
  readonly offsetCeilings: OffsetCeilings;
  readonly producers: ProducerLedger;
  readonly appender: Appender;
  /** By partition id: retention, compaction, truncation and removal take turns. */
  readonly upkeep: SerialByKey<number>;
  /** The partitions that wait for their turn to be truncated. Compaction gives way to them. */
  readonly cutting: Set<number>;
  /** For a new span. */
  newLogId(): number;
}
