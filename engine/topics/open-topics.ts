import { EmbeddedCoordinator } from "../cluster/embedded-coordinator";
import { ReplicaGroups } from "../cluster/replica-groups";
import { BrokerError } from "../common/errors";
import { RowTable } from "../common/row-table";
import { forEachConcurrently, SerialByKey } from "../common/serial";
import type { Storage } from "../storage/storage";
import { TwinLog } from "../storage/twin-log";
import type { Log } from "../storage/types";
import { CATALOG_DIRECTORY, Catalog } from "./catalog/catalog";
import { CatalogState } from "./catalog/catalog-state";
import type { TopicRow } from "./catalog/topic-row";
import { TopicRegistry } from "./topic-registry";
import type { TrafficObserver } from "./types";
import { Appender } from "./writes/appender";
import { HighWatermarks } from "./writes/high-watermarks";
import { OffsetCeilings } from "./writes/offset-ceilings";
import { ProducerLedger } from "./writes/producer-ledger";
import { newWriteRows } from "./writes/write-rows";

export interface TopicsOptions {
  readonly nodeId: number;
  readonly defaultPartitions: number;
  readonly traffic: TrafficObserver;
}

/** Loads the catalog, begins a new epoch, and finishes what a crash cut short. */
export async function openTopics(
  storage: Storage,
  options: TopicsOptions,
): Promise<{ topics: TopicRegistry; catalog: Catalog; coordinator: EmbeddedCoordinator }> {
  const { context } = storage;
  const { log, reader, needsSnapshot } = await TwinLog.open(
    context,
    CATALOG_DIRECTORY,
    () => new CatalogState(),
  );
  const state = reader ?? new CatalogState();
  const { orphans, unswitched } = survey(storage, state);
  if (!reader && orphans.length > 0) {
    throw new BrokerError(
      "CANNOT_START",
      `${context.dataDir} holds messages and no catalog of their topics. Restore its "${CATALOG_DIRECTORY}" folder.`,
    );
  }
  const highestId = orphans.reduce((highest, { id }) => Math.max(highest, id), state.highestId);
  const coordinator = new EmbeddedCoordinator(options.nodeId, state.node, highestId);
  const catalog = new Catalog(log, state, coordinator);
  await (needsSnapshot ? catalog.snapshot() : catalog.saveNode());
  await forEachConcurrently(orphans, 256, (orphan) => orphan.remove());

  const writeRows = newWriteRows();
  const producers = new ProducerLedger(catalog, writeRows, context.now);
  const host = {
    storage,
    catalog,
    groups: new ReplicaGroups(coordinator),
    highWatermarks: new HighWatermarks(writeRows),
    offsetCeilings: new OffsetCeilings(catalog, coordinator.record.nextId),
    appender: new Appender(storage, producers, options.traffic),
    upkeep: new SerialByKey<number>(),
  };
  const topics = new TopicRegistry(host, producers, options.traffic, options.defaultPartitions);
  await forEachConcurrently(unswitched, 256, (topic) => topics.switchPartitions(topic));
  return { topics, catalog, coordinator };
}

/**
 * Finds the logs that no span names, whose topic was deleted or never acknowledged, and the topics that are
 * not wholly on their engine. Also drops the closed `memory` spans, which the last stop emptied.
 */
function survey(storage: Storage, state: CatalogState): { orphans: Log[]; unswitched: Set<TopicRow> } {
  const named = new RowTable(1);
  const unswitched = new Set<TopicRow>();
  for (const topic of state.topics.values()) {
    for (const [idStep, count, firstEngine] of topic.definition.runs) {
      for (let id = topic.id + idStep; id < topic.id + idStep + count; id++) {
        const spans = state.spans
          .get(id)
          ?.filter(([engine], at, all) => engine !== "memory" || at === all.length - 1);
        if (spans) state.spans.set(id, spans);
        else named.set(id, 0, 1);
        for (const [, logId] of spans ?? []) named.set(logId, 0, 1);
        if ((spans?.at(-1)?.[0] ?? firstEngine) !== topic.storage.engine) unswitched.add(topic);
      }
    }
  }
  const orphans: Log[] = [];
  for (const engine of Object.values(storage.engines)) {
    for (const id of engine.logIds()) if (named.get(id, 0) === 0) orphans.push(engine.log(id, 0));
  }
  return { orphans, unswitched };
}
