/** Looks into a node's copy of a partition directly, with no read that could wait or fail. */
import type { LocalPartition } from "../../../topics/local-partition";
import type { LogImage, StoredBatch } from "../world/log-image";
import type { Machine } from "../world/machine";
import type { SimLog } from "../world/sim-log";

export interface PartitionName {
  readonly id: number;
  readonly topicId: number;
  readonly index: number;
}

export const imagesOf = (partition: LocalPartition | undefined): LogImage[] =>
  partition?.spans.map(({ log }) => (log as SimLog).image) ?? [];

export const batchesOf = (partition: LocalPartition): StoredBatch[] =>
  imagesOf(partition).flatMap(({ batches }) => batches);

/** What would be left after a power cut. A log that the synced catalog does not name would be removed. */
export function syncedImagesOn({ folder }: Machine, { id, topicId }: PartitionName): LogImage[] {
  if (!folder.catalog.topics.has(topicId)) return [];
  const logIds = folder.catalog.spans.get(id)?.map(([, logId]) => logId) ?? [id];
  return logIds.flatMap((logId) => folder.logs.get(logId) ?? []);
}

export const imagesOn = (machine: Machine, name: PartitionName): LogImage[] =>
  machine.process ? imagesOf(machine.process.store.find(name)) : syncedImagesOn(machine, name);

export function batchAt(images: readonly LogImage[], baseOffset: number): StoredBatch | undefined {
  for (const image of images) {
    const batch = image.batches[image.indexAfter(baseOffset)];
    if (batch?.baseOffset === baseOffset) return batch;
  }
  return undefined;
}

export const holds = (images: readonly LogImage[], { baseOffset, value }: StoredBatch): boolean =>
  batchAt(images, baseOffset)?.value === value;

export const describeBatch = ({ value, baseOffset, epoch, engine }: StoredBatch): string =>
  `batch ${value} (offset ${baseOffset}, epoch ${epoch}, ${engine})`;
