import type { Cluster } from "../cluster/types";
import type { Logger } from "../common/logger";
import type { Topics, TrafficObserver } from "../topics/types";
import type { Definitions } from "./definitions";
import type { Processes } from "./processes";
import type { HotBatches } from "./sources/hot-batches";
import type { LogAccess } from "./sources/log-access";
import type { QueueKind } from "./types";

/** What all of a node's queues share. */
export interface QueueContext {
  readonly topics: Topics;
  readonly cluster: Cluster;
  readonly logger: Logger;
  readonly traffic: TrafficObserver;
  readonly processes: Processes;
  readonly definitions: Definitions;
  readonly kinds: Map<string, QueueKind>;
  readonly logs: LogAccess;
  readonly hot: HotBatches;
}
