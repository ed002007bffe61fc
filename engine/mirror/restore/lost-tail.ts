/** What a node does about all that it may have handed out after the cut that it was restored from. */
import type { NodeRecord } from "../../cluster/coordinator";
import { BrokerError } from "../../common/errors";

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

/** Only a single node skips, so a folder that is to found a cluster must first start as one. */
export class MustSkipAlone extends BrokerError {
  constructor() {
    super("CANNOT_START", "The folder has yet to skip the offsets of its lost tail");
  }
}

/** Calls `open`, and gives the folder a start outside its cluster first if it asks for one. */
export async function skippingAlone<Options, Opened extends { close(): Promise<void> }>(
  options: Options,
  open: (options: Options) => Promise<Opened>,
): Promise<Opened> {
  return open(options).catch(async (error) => {
    if (!(error instanceof MustSkipAlone)) throw error;
    await (await open({ ...options, cluster: undefined })).close();
    return open(options);
  });
}
