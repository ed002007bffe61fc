/** Loads the node's catalog, and finishes what a crash cut short. */
import { EmbeddedCoordinator } from "../cluster/embedded-coordinator";
import { BrokerError } from "../common/errors";
import { RowTable } from "../common/row-table";
import { forEachConcurrently } from "../common/serial";
import type { Storage } from "../storage/storage";
import { TwinLog } from "../storage/twin-log";
import type { Log } from "../storage/types";
import { CATALOG_DIRECTORY, Catalog } from "./catalog/catalog";
import { CatalogState } from "./catalog/catalog-state";
import type { TopicRow } from "./catalog/topic-row";

export interface Recovered {
  readonly catalog: Catalog;
  /** Topics that have, or should have, a partition in `memory` or that are not wholly on their engine. */
  readonly unsettled: ReadonlySet<TopicRow>;
}

export async function recoverCatalog(storage: Storage, nodeId: number): Promise<Recovered> {
  const { context } = storage;
  const { log, reader, needsSnapshot } = await TwinLog.open(
    context,
    CATALOG_DIRECTORY,
    () => new CatalogState(),
  );
  const state = reader ?? new CatalogState();
  const { orphans, unsettled } = survey(storage, state);
  if (!reader && orphans.length > 0) {
    throw new BrokerError(
      "CANNOT_START",
      `${context.dataDir} holds messages and no catalog of their topics. Restore its "${CATALOG_DIRECTORY}" folder.`,
    );
  }
  for (const { id } of orphans) state.noteId(id);
  // A new folder gets a record that no start has used, so that its first snapshot can end.
  const record = state.node ?? { ...new EmbeddedCoordinator(nodeId, undefined, 0).record, epoch: -1 };
  const nextId = Math.max(record.nextId, state.highestId + 1);
  const catalog = new Catalog(log, state, () => ({ ...record, nextId }));
  if (needsSnapshot) await catalog.snapshot();
  else if (orphans.length > 0) await catalog.saveNode();
  await forEachConcurrently(orphans, 256, (orphan) => orphan.remove());
  return { catalog, unsettled };
}

/**
 * Finds the logs that no span names, whose topic was deleted or never acknowledged. Also drops the closed
 * `memory` spans, which the last stop emptied.
 */
export function survey(storage: Storage, state: CatalogState): { orphans: Log[]; unsettled: Set<TopicRow> } {
  const named = new RowTable(1);
  const unsettled = new Set<TopicRow>();
  for (const topic of state.topics.values()) {
    for (const [idStep, count, firstEngine] of topic.definition.runs) {
      for (let id = topic.id + idStep; id < topic.id + idStep + count; id++) {
        const spans = state.spans
          .get(id)
          ?.filter(([engine], at, all) => engine !== "memory" || at === all.length - 1);
        if (spans) state.spans.set(id, spans);
        else named.set(id, 0, 1);
        for (const [, logId] of spans ?? []) named.set(logId, 0, 1);
        const engine = spans?.at(-1)?.[0] ?? firstEngine;
        if (engine === "memory" || engine !== topic.storage.engine) unsettled.add(topic);
      }
    }
  }
  const orphans: Log[] = [];
  for (const engine of Object.values(storage.engines)) {
    for (const id of engine.logIds()) if (named.get(id, 0) === 0) orphans.push(engine.log(id, 0));
  }
  return { orphans, unsettled };
}
