/** Changes to a partition's list of spans. The list reaches the disk before any log is used or removed for it. */
import type { EngineName } from "../storage/types";
import type { StoredSpan } from "./catalog/catalog-state";
import type { LocalPartition } from "./local-partition";

/**
 * Closes the active span and opens one on `engine` at the same offset. Appends wait for the two syncs that it
 * takes: were the new span to reach the disk first, a crash could leave a hole at the end of the old one.
 */
export async function switchEngine(partition: LocalPartition, engine: EngineName): Promise<void> {
  if (partition.activeEngine === engine) return;
  const { appender, catalog, groups } = partition.host;
  await appender.hold(partition, async () => {
    const { activeLog, group } = partition;
    await Promise.all([activeLog.progress.sync(), group.durable.whenCommitted(activeLog.progress)]);
    const span: StoredSpan = [engine, groups.coordinator.allocateIds(1), activeLog.endOffset];
    await catalog.saveSpans(partition.id, [...partition.storedSpans, span], group);
  });
}

/** Call it in the partition's turn of upkeep. */
export async function dropEmptySpans(partition: LocalPartition): Promise<void> {
  const stored = partition.storedSpans;
  const empty = stored.slice(0, -1).filter((span) => {
    const log = partition.logOf(span);
    return log.startOffset >= log.endOffset;
  });
  if (empty.length === 0 || partition.topic.deleted) return;
  const kept = stored.filter((span) => !empty.includes(span));
  await partition.host.catalog.saveSpans(partition.id, kept, partition.group);
  for (const span of empty) await partition.logOf(span).remove();
}
