/**
 * Changes to a partition's list of spans, and to where it starts and ends. The list reaches the disk before a
 * log is acknowledged or removed for it. Each replica keeps its own list, with its own log ids.
 */
import { BrokerError } from "../common/errors";
import type { EngineName, Log } from "../storage/types";
import type { StoredSpan } from "./catalog/catalog-state";
import type { LocalPartition } from "./local-partition";

const isEmpty = ({ startOffset, endOffset }: Log): boolean => startOffset >= endOffset;

function openSpan(partition: LocalPartition, engine: EngineName, offset: number): void {
  const { catalog, newLogId } = partition.host;
  const { startOffset, spans, storedSpans } = partition;
  // Spans that hold nothing are dropped, which must not move the start over offsets that were only skipped.
  const keepsStart = startOffset < offset && spans.every(({ log }) => isEmpty(log));
  const span: StoredSpan = keepsStart
    ? [engine, newLogId(), offset, startOffset]
    : [engine, newLogId(), offset];
  catalog.saveSpans(partition.id, [...storedSpans, span]);
}

/**
 * On the leader: closes the active span and opens one on the topic's engine at the same offset. Appends wait
 * for the two syncs that it takes: were the new span to reach the disk first, a crash could leave a hole at the
 * end of the old one.
 */
export const switchEngine = (partition: LocalPartition): Promise<void> => switchTo(partition, undefined);

/** The same for `detour`, which is not the topic's engine. The next append that needs no detour switches back. */
export async function switchTo(partition: LocalPartition, detour: EngineName | undefined): Promise<void> {
  if (partition.activeEngine === (detour ?? partition.topic.storage.engine)) return;
  await partition.host.appender.hold(partition, async () => {
    const { progress, writer } = partition;
    const write = { progress, ticket: progress.appended, needsSync: true };
    await Promise.all([progress.sync(), writer.whenCommitted(write)]);
    // Were the markers in `memory` forgotten, one that is sent again could end a later transaction on disk.
    const hasVolatileMarkers = partition.activeEngine === "memory" && partition.hasTransactions;
    if (hasVolatileMarkers) await partition.host.producers.snapshotNow(partition);
    const engine = detour ?? partition.topic.storage.engine;
    // An epoch may have ended meanwhile, and others have written.
    if (partition.writer !== writer || partition.activeEngine === engine) return;
    const { endOffset: offset } = partition;
    openSpan(partition, engine, offset);
    const snapshot = partition.host.catalog.state.producersOf(partition.id);
    await Promise.all([
      // Any follower may lead next. It syncs the snapshot along with its new span.
      hasVolatileMarkers && writer.replicateChange(partition, { type: "producers", snapshot }),
      writer.replicateChange(partition, { type: "advance", offset, engine }),
    ]);
  });
}

/** At a start, before anything is appended. The catalog must be synced afterwards. */
export function skipOffsets(partition: LocalPartition, count: number): void {
  openSpan(partition, partition.activeEngine, partition.endOffset + count);
}

/** Makes the log end at `offset`, on `engine`. Nothing may be appended meanwhile. */
async function advance(partition: LocalPartition, offset: number, engine: EngineName): Promise<void> {
  const { activeLog: log, activeEngine } = partition;
  if (offset < log.endOffset)
    throw new Error(`Partition ${partition.id} ends at ${log.endOffset}, above ${offset}`);
  if (engine === activeEngine && offset === log.endOffset) return;
  await log.progress.sync();
  if (partition.topic.deleted) return;
  openSpan(partition, engine, offset);
  await partition.host.catalog.log.sync();
}

/**
 * On a follower, which confirms nothing before its catalog is synced. So it need not wait for that here, and
 * any number of topics that leave `memory` together share one sync.
 */
export async function followAdvance(
  partition: LocalPartition,
  offset: number,
  engine: EngineName,
): Promise<void> {
  const leavesMemory =
    partition.activeEngine === "memory" && engine !== "memory" && offset === partition.endOffset;
  if (!leavesMemory) await advance(partition, offset, engine);
  else if (!partition.topic.deleted) openSpan(partition, engine, offset);
}

/** The `memory` log that takes a batch which belongs between two spans, or before the first. */
export function logForHole(partition: LocalPartition, baseOffset: number): Log {
  const stored = partition.storedSpans;
  const at = stored.findIndex((span) => partition.logOf(span).startOffset > baseOffset);
  if (at < 0) throw new Error(`Partition ${partition.id} has no hole at ${baseOffset}`);
  const before = stored[at - 1];
  if (before?.[0] === "memory") return partition.logOf(before);
  const span: StoredSpan = ["memory", partition.host.newLogId(), baseOffset];
  partition.host.catalog.saveSpans(partition.id, stored.toSpliced(at, 0, span));
  return partition.logOf(span);
}

/** Makes the log end at `offset`. With 0 it is as new, and none of its logs is used again. */
export async function truncate(partition: LocalPartition, offset: number): Promise<void> {
  const { upkeep, cutting, producers, highWatermarks, newLogId } = partition.host;
  const cut = async (): Promise<void> => {
    highWatermarks.lower(partition.id, offset);
    const kept = partition.storedSpans.filter(
      (span) => offset > 0 && partition.logOf(span).startOffset <= offset,
    );
    await keepOnly(partition, kept.length > 0 ? kept : [[partition.activeEngine, newLogId(), offset]]);
    if (!partition.topic.deleted) await partition.activeLog.truncate(offset);
  };
  cutting.add(partition.id);
  await upkeep
    .run(partition.id, () => producers.truncating(partition, offset, cut))
    .finally(() => cutting.delete(partition.id));
}

/** Call it in the partition's turn of upkeep. Oldest first, so that a crash leaves no hole. */
export async function dropBefore(partition: LocalPartition, offset: number): Promise<void> {
  const { spans } = partition;
  for (const span of spans) {
    const upTo = span === spans.at(-1) ? offset : Math.min(offset, span.endOffset);
    if (span.startOffset < upTo) await span.log.dropHead(upTo);
  }
  if (partition.startOffset < offset && !partition.topic.deleted) {
    const narrowed = partition.storedSpans.map((span): StoredSpan => {
      const [engine, logId, firstOffset, gapFrom] = span;
      if (gapFrom === undefined) return span;
      return offset < firstOffset
        ? [engine, logId, firstOffset, Math.max(gapFrom, offset)]
        : [engine, logId, firstOffset];
    });
    partition.host.catalog.saveSpans(partition.id, narrowed);
  }
  partition.host.producers.forgetAbortsBefore(partition, offset);
}

/** On the leader, at a client's request. */
export function deleteBefore(partition: LocalPartition, offset: number): Promise<void> {
  return partition.host.upkeep.run(partition.id, async () => {
    const { highWatermark, writer } = partition;
    if (!Number.isInteger(offset) || offset < 0 || offset > highWatermark) {
      throw new BrokerError(
        "OFFSET_OUT_OF_RANGE",
        `Offset ${offset} is not from 0 to the end, ${highWatermark}`,
      );
    }
    await dropBefore(partition, offset);
    await Promise.all([
      writer.replicateChange(partition, { type: "dropHead", offset, isAwaited: true }),
      partition.host.catalog.confirmHeaders(),
    ]);
    await dropEmptySpans(partition);
  });
}

/** Call it in the partition's turn of upkeep. */
export function dropEmptySpans(partition: LocalPartition): Promise<void> {
  const stored = partition.storedSpans;
  return keepOnly(
    partition,
    stored.filter((span, at) => at === stored.length - 1 || !isEmpty(partition.logOf(span))),
  );
}

/**
 * Drops the closed spans up to `cleanOffset` that compaction has left without a batch. The first on disk stays,
 * since it holds the partition's start through a restart. So do those in `memory`: a follower would be sent its
 * leader's batches for the hole. Call it in the partition's turn of upkeep.
 */
export function dropCompactedSpans(partition: LocalPartition, cleanOffset: number): Promise<void> {
  const spentIds = partition.spans
    .slice(0, -1)
    .filter(({ engine }) => engine !== "memory")
    .slice(1)
    .filter(({ endOffset, log }) => endOffset <= cleanOffset && log.sizeBytes === 0)
    .map(({ log }) => log.id);
  return keepOnly(
    partition,
    partition.storedSpans.filter(([, logId]) => !spentIds.includes(logId)),
  );
}

async function keepOnly(partition: LocalPartition, kept: readonly StoredSpan[]): Promise<void> {
  const { catalog } = partition.host;
  const gone = partition.storedSpans.filter((span) => !kept.some(([, logId]) => logId === span[1]));
  if (gone.length === 0 || partition.topic.deleted) return;
  catalog.saveSpans(partition.id, kept);
  await catalog.log.sync();
  for (const span of gone) await partition.logOf(span).remove();
}
