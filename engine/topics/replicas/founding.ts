/** Makes a data folder ready to join a cluster, or to found one with the topics that it has. */
import { CATALOG_GROUP } from "../../cluster/group-ids";
import { AUTO_REPLICAS, EVERY_NODE, type GroupState, newGroup } from "../../cluster/group-state";
import { chunksOf } from "../../common/lists";
import { buildBatch } from "../../records/build-batch";
import type { Storage } from "../../storage/storage";
import type { Catalog } from "../catalog/catalog";
import { DEFAULT_SETTINGS } from "../settings";
import { catalogRecord, newCatalogTopic } from "./catalog-log";
import { type GroupNeed, groupsNeededBy, sharedGroupsFor } from "./topic-groups";

const TOPICS_PER_BATCH = 1_000;

/** For a folder that is no member yet. It undoes what an unfinished founding left. */
export async function resetCatalogLog({ engines, context }: Storage, catalog: Catalog): Promise<void> {
  catalog.saveTopic(newCatalogTopic(context.now()));
  catalog.saveApplying(0, 0);
  await catalog.log.sync();
  await engines.kv.log(CATALOG_GROUP, 0).truncate(0);
}

/** Logs every topic in the cluster's catalog, and returns the groups for them, each on this node alone. */
export async function foundCluster(
  storage: Storage,
  catalog: Catalog,
  nodeId: number,
  incarnation: number,
): Promise<GroupState[]> {
  await resetCatalogLog(storage, catalog);
  const time = storage.context.now();
  const topics = [...catalog.state.topics.values()].filter(({ id }) => id !== CATALOG_GROUP);
  const log = storage.engines.kv.log(CATALOG_GROUP, 0);
  for (const some of chunksOf(topics, TOPICS_PER_BATCH)) {
    const batch = buildBatch(some.map((topic) => catalogRecord(topic, time)));
    log.append(batch, { group: CATALOG_GROUP, epoch: incarnation, sequence: 0 }, DEFAULT_SETTINGS);
    await log.progress.sync();
  }
  catalog.saveApplying(log.endOffset, log.endOffset);
  await catalog.log.sync();

  const sharedCounts = new Set([AUTO_REPLICAS]);
  const own: GroupNeed[] = [
    { id: CATALOG_GROUP, wanted: EVERY_NODE, partition: { topicId: CATALOG_GROUP, index: 0 } },
  ];
  for (const topic of topics) {
    for (const need of groupsNeededBy(topic, 0)) {
      if (typeof need === "number") sharedCounts.add(need);
      else own.push(need);
    }
  }
  const event = { time, cause: `Node ${nodeId} founded the cluster` };
  return [...own, ...[...sharedCounts].flatMap(sharedGroupsFor)].map((need) => ({
    ...newGroup({ ...need, replicas: [nodeId], leaderEpoch: incarnation }, () => incarnation, event),
    // What the folder had in `memory` went with its last process.
    recovery: { epoch: incarnation, incarnation },
  }));
}
