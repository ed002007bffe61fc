import { Pacer } from "../../common/pacer";
import { batchesIn, endOffsetOf, recordCountOf } from "../../records/batch-header";
import { RecordCursor } from "../../records/read-records";
import type { StableView } from "../transactions/stable-view";
import type { Partition } from "../types";

const READ_BYTES = 256 * 1024;

interface Source extends Pick<Partition, "startOffset" | "read"> {
  stableView(): Promise<Pick<StableView, "endOffset" | "shows">>;
}

/**
 * The latest value of each key, in the order they were written. Nothing may be appended meanwhile. Rejects on
 * damage, since state with a hole in it would be wrong.
 */
export async function readEntries(partition: Source): Promise<Map<string, Buffer>> {
  const entries = new Map<string, Buffer>();
  await walkSteadily(
    partition,
    (batch) => applyBatch(entries, batch),
    () => entries.clear(),
  );
  return entries;
}

/**
 * Compaction may remove a value that has been read, and then its tombstone before that is reached, which would
 * bring the key back. It only ever shrinks the log, so a second walk of the same size proves that it did not.
 */
export async function walkSteadily(
  partition: Source,
  visit: (batch: Buffer) => void,
  startOver: () => void,
): Promise<void> {
  while ((await walk(partition, visit)) !== (await walk(partition, () => {}))) startOver();
}

function applyBatch(entries: Map<string, Buffer>, batch: Buffer): void {
  for (const cursor = new RecordCursor(batch); cursor.next(); ) {
    const key = String(cursor.key());
    const value = cursor.value();
    entries.delete(key);
    if (value) entries.set(key, Buffer.from(value));
  }
}

/** Returns the size of the batches that hold records. */
async function walk(partition: Source, visit: (batch: Buffer) => void): Promise<number> {
  const pacer = new Pacer();
  let sizeBytes = 0;
  const view = await partition.stableView();
  for (let offset = partition.startOffset; offset < view.endOffset; ) {
    for (const batch of batchesIn(await partition.read(offset, READ_BYTES, view.endOffset))) {
      offset = endOffsetOf(batch);
      if (recordCountOf(batch) > 0) sizeBytes += batch.length;
      if (view.shows(batch)) visit(batch);
      if (pacer.due) await pacer.rest();
    }
  }
  return sizeBytes;
}
