import { batchesIn, endOffsetOf } from "../records/batch-header";
import type { AppendOptions, IndexEntry, Log, Stamp } from "./types";

const READ_BYTES = 256 * 1024;
const FIRST_ENTRY_PAGE = 8;
const MAX_ENTRY_PAGE = 512;

/** The batches that overlap a range of offsets, read a block at a time. */
export async function* batchesOf(log: Log, startOffset: number, endOffset: number): AsyncGenerator<Buffer> {
  for (let offset = startOffset; offset < endOffset; ) {
    const run = await log.read(offset, READ_BYTES, endOffset);
    if (run.length === 0) return;
    for (const batch of batchesIn(run)) {
      offset = endOffsetOf(batch);
      yield batch;
    }
  }
}

/** A log's index entries in pages that start small, since most walks end early. */
export async function* entryPagesOf(log: Log, startOffset: number): AsyncGenerator<IndexEntry[]> {
  for (let offset = startOffset, limit = FIRST_ENTRY_PAGE; ; limit = Math.min(MAX_ENTRY_PAGE, limit * 4)) {
    const entries = await log.entries(offset, limit);
    const last = entries.at(-1);
    if (!last) return;
    yield entries;
    if (last.endOffset >= log.endOffset) return;
    offset = last.endOffset;
  }
}

/** `appendToMany` for an engine that keeps a copy for each log. `stamps` has one for each log. */
export function appendToEach(
  logs: readonly Log[],
  batch: Buffer,
  stamps: readonly Stamp[],
  options: AppendOptions,
  appendedAt?: number,
): number[] {
  return logs.map((log, index) => log.append(batch, stamps[index] as Stamp, options, undefined, appendedAt));
}

export function assertAppendable(log: Log, baseOffset: number): void {
  if (baseOffset >= log.endOffset) return;
  throw new Error(`Log ${log.id} ends at ${log.endOffset} and cannot take offset ${baseOffset}`);
}
