import type { AckGate } from "../cluster/commit-stream";
import type { Coordinator, SharedCoordinator } from "../cluster/coordinator";
import type { LeaderCalls, PeerLinks } from "../cluster/peers";
import { ReplicaGroups } from "../cluster/replica-groups";
import { TICK_MS } from "../cluster/replication/context";
import { forEachConcurrently, Semaphore, SerialByKey } from "../common/serial";
import type { Storage } from "../storage/storage";
import { FIRST_LOCAL_ID } from "./catalog/catalog-state";
import { returnOffsetIn, returnOffsetRow } from "./catalog/return-offset";
import type { TopicRow } from "./catalog/topic-row";
import { LocalPartition } from "./local-partition";
import type { PartitionHost } from "./partition-host";
import type { Recovered } from "./recovery";
import { startClusteredTopics } from "./replicas/clustered-topics";
import { LocalStore } from "./replicas/local-store";
import { skipOffsets } from "./spans";
import { type TopicChanges, TopicEditor } from "./topic-editor";
import { TopicLifecycle } from "./topic-lifecycle";
import { TopicPlanner } from "./topic-planner";
import { TopicRegistry } from "./topic-registry";
import type { Namespace, Topic, TrafficObserver } from "./types";
import { Upkeep } from "./upkeep/upkeep";
import { Appender } from "./writes/appender";
import { Forwarder } from "./writes/forwarder";
import { HighWatermarks } from "./writes/high-watermarks";
import { OffsetCeilings } from "./writes/offset-ceilings";
import { ProducerLedger } from "./writes/producer-ledger";
import { newWriteRows } from "./writes/write-rows";

const LOG_IDS_PER_START = 2 ** 28;
const LOOKUPS_AT_ONCE = 32;
const COPY_WINDOW_BYTES = 16 * 1024 * 1024;

/** How the node stands to others. */
export interface Membership {
  readonly coordinator: Coordinator;
  readonly calls: LeaderCalls;
  readonly cluster?: {
    readonly coordinator: SharedCoordinator;
    readonly links: PeerLinks;
    readonly maxLagMs: number;
  };
}

export interface TopicsOptions {
  readonly defaultPartitions: number;
  readonly traffic: TrafficObserver;
  /** For a single node that may have used offsets which its folder does not show. */
  readonly skippedOffsets?: number;
  /** Present if the node writes to a mirror. */
  readonly mirror?: object | undefined;
  readonly ackGate?: AckGate | undefined;
}

export async function openTopics(
  storage: Storage,
  { catalog, unsettled }: Recovered,
  { coordinator, calls, cluster }: Membership,
  options: TopicsOptions,
): Promise<{ topics: TopicRegistry; groups: ReplicaGroups }> {
  const { logger, now } = storage.context;
  const store = new LocalStore();
  catalog.ackGate = options.ackGate;
  const groups = new ReplicaGroups(
    {
      coordinator,
      shared: cluster?.coordinator,
      store,
      ackGate: options.ackGate,
      logger,
      lookups: new Semaphore(LOOKUPS_AT_ONCE),
      maxLagTicks: Math.ceil((cluster?.maxLagMs ?? 0) / TICK_MS),
      copyWindowBytes: COPY_WINDOW_BYTES,
      now,
      defer: setImmediate,
    },
    cluster?.links,
  );
  const writeRows = newWriteRows();
  const producers = new ProducerLedger(catalog, writeRows, now);
  let nextLogId = FIRST_LOCAL_ID + coordinator.incarnation * LOG_IDS_PER_START;
  const host: PartitionHost = {
    storage,
    catalog,
    coordinator,
    isClustered: cluster !== undefined,
    groups,
    highWatermarks: new HighWatermarks(writeRows),
    offsetCeilings: new OffsetCeilings(),
    producers,
    appender: new Appender(storage, producers, options.traffic),
    upkeep: new SerialByKey<number>(),
    cutting: new Set(),
    newLogId: () => nextLogId++,
  };
  store.host = host;
  if (!cluster) for (const topic of unsettled) skipLostOffsets(host, topic);
  if (!cluster && options.skippedOffsets) await skipEverywhere(host, options.skippedOffsets);

  const routing = {
    cluster: calls,
    topics: {
      find: (name: string, namespace: Namespace = "default") => lifecycle.index.find(name, namespace),
      partition: (topic: Topic, index: number) => LocalPartition.at(host, topic as TopicRow, index),
    },
  };
  const forwarder = new Forwarder(routing, now);
  const upkeep = new Upkeep(host, producers, forwarder.duplicates, calls, {
    change: (topic, change) => changes.change(topic, change),
    vanish: (topic, ending) => changes.vanish(topic, ending),
    catchUp: () => changes.catchUp(),
  });
  host.appender.follower = upkeep;
  const lifecycle: TopicLifecycle = new TopicLifecycle(host, upkeep, options.traffic);
  store.lifecycle = lifecycle;
  const hasMirror = options.mirror !== undefined;
  const planner = new TopicPlanner(lifecycle.index, coordinator.nodes, options.defaultPartitions, hasMirror);
  const changes: TopicChanges = cluster
    ? startClusteredTopics(store, planner, cluster.coordinator, calls)
    : new TopicEditor(host, planner, lifecycle, calls);
  if (!cluster) await forEachConcurrently(unsettled, 256, (topic) => lifecycle.switchPartitions(topic));
  return { topics: new TopicRegistry(host, lifecycle, planner, changes, forwarder), groups };
}

/** No client sees the offsets of the broker's own topics. */
async function skipEverywhere(host: PartitionHost, count: number): Promise<void> {
  const { catalog, storage } = host;
  for (const topic of catalog.state.topics.values()) {
    if (topic.namespace === "internal") continue;
    for (const partition of LocalPartition.allOf(host, topic)) skipOffsets(partition, count);
  }
  catalog.saveTopic(returnOffsetRow(returnOffsetIn(catalog.state) + count, storage.context.now()));
  await catalog.log.sync();
}

/** A single node has no replica to refill its `memory` spans from, so they go on above all that they held. */
function skipLostOffsets(host: PartitionHost, topic: TopicRow): void {
  const { offsetCeilings } = host.catalog.state;
  for (const { activeEngine, activeLog, groupId, id } of LocalPartition.allOf(host, topic)) {
    // In a cluster that the folder has left, the partition may have had a group of its own.
    const ceiling = Math.max(offsetCeilings.get(groupId) ?? 0, offsetCeilings.get(id) ?? 0);
    if (activeEngine === "memory") void activeLog.dropHead(ceiling);
  }
}
