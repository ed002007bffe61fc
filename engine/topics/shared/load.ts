import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { walkSteadily } from "../internal/read-entries";
import { type Entries, forEachChange } from "./copy";
import type { LogBounds } from "./protocol";

export interface LeaderLog {
  bounds(): Promise<LogBounds>;
  read(offset: number, endOffset: number): Promise<Buffer>;
}

/** The whole table as it stood at `offset`, read in pages while it is being written. */
export async function loadEntries(
  log: LeaderLog,
): Promise<{ entries: Entries; offset: number; history: number }> {
  const { startOffset, endOffset, history } = await log.bounds();
  const entries: Entries = new Map();
  const take = (batch: Buffer): void =>
    forEachChange(batch, (key, value) => {
      // Deleted first, so that entries come in the order of their last change, as they do after compaction.
      entries.delete(key);
      if (value !== null) entries.set(key, value);
    });
  const view = { endOffset, shows: () => true };
  const read = (offset: number): Promise<Buffer> => log.read(offset, endOffset);
  await walkSteadily({ startOffset, stableView: async () => view, read }, take, () => entries.clear());

  // Compaction may have removed a value for the sake of a later one, and the key must not pass for deleted.
  const latest = await log.bounds();
  let offset = endOffset;
  while (offset < latest.endOffset) {
    for (const batch of batchesIn(await log.read(offset, latest.endOffset))) {
      take(batch);
      offset = endOffsetOf(batch);
    }
  }
  return { entries, offset, history };
}
