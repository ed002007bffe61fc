/** What fills the disks, and how fast. Plain data. */
import type { MetricsRange, TopicSettings } from "../types";

export interface DiskBytes {
  kvBytes: number;
  segmentBytes: number;
}

export interface NodeDisk extends DiskBytes {
  id: number;
  freeBytes: number;
  totalBytes: number;
  /** Writes are refused while less is free. */
  reserveBytes: number;
  /** Null for the first seconds of a node's life. Negative while space comes free. */
  growthBytesPerSecond: number | null;
  /** The part of that which is in `kv` and `segment`. */
  engineGrowthBytesPerSecond: number | null;
  /** How far back that looks: an hour at most. */
  observedSeconds: number;
  /** Until writes are refused. Null while the disk is not filling. */
  secondsUntilFull: number | null;
}

/** Its bytes are those of all its replicas. */
export interface TopicDisk
  extends DiskBytes,
    Pick<TopicSettings, "retentionMs" | "retentionBytes" | "cleanupPolicy"> {
  name: string;
  /** The AMQP queue that owns it, which keeps only what is not acknowledged. */
  queue: { id: string; name: string; vhost: string } | null;
  /** Into its leaders, over the last five seconds. */
  bytesInPerSecond: number;
}

export interface DiskUsage {
  /** The live ones. */
  nodes: NodeDisk[];
  /** The largest first. */
  topics: TopicDisk[];
  /** When the topics were counted. Null while a node's first count runs, and `topics` lacks its share. */
  countedAt: number | null;
}

export interface DiskPoint extends DiskBytes {
  time: number;
  freeBytes: number;
}

export interface DiskAdmin {
  diskUsage(request: { limit: number }): Promise<DiskUsage>;
  /** The sum over the live nodes, unless one is named. */
  diskHistory(request: { range: MetricsRange; node?: number }): Promise<DiskPoint[]>;
}
