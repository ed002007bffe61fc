/** What a node does about all that it may have handed out after the cut that it was restored from. */
import type { NodeRecord } from "../../cluster/coordinator";

/** More than a partition takes in half a day at full speed, and 9,000 restores stay below 2^53. */
export const SKIPPED_OFFSETS = 10 ** 12;
const SKIPPED_STARTS = 100;
const SKIPPED_IDS = 2 ** 24;

/**
 * Producer ids and leader epochs follow from the epoch. A cluster hands those out itself, and takes a folder whose
 * epoch is behind for an old copy, which counts as empty until it has caught up.
 */
export function afterLostTail(record: NodeRecord): NodeRecord {
  if (record.membership) return { ...record, epoch: record.epoch - 1 };
  return { ...record, epoch: record.epoch + SKIPPED_STARTS, nextId: record.nextId + SKIPPED_IDS };
}
