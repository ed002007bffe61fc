/** Reads the `id` headers of a partition's recent messages back from its log. */
import { createHash } from "node:crypto";
import { hasCode } from "../../common/errors";
import { Pacer } from "../../common/pacer";
import { baseOffsetOf, endOffsetOf, producerIdOf } from "../../records/batch-header";
import { recordsOf } from "../../records/read-records";
import { ID_HEADER, type NewRecord } from "../../records/record";
import type { OffsetRange } from "../../storage/key-index/offset-range";
import { readableBatchesOf } from "../partition-reads";
import type { Partition } from "../types";

const MAX_PLAIN_ID_BYTES = 40;
const PAGE_IDS = 5_000;
const PAGE_READ_BYTES = 32 * 1024 * 1024;

/** The ids of one batch, and when it was appended. */
export interface StoredIds {
  readonly time: number;
  readonly ids: readonly string[];
}

export interface IdPage {
  readonly found: StoredIds[];
  readonly rest: OffsetRange | undefined;
}

export function idOf({ headers }: NewRecord): string | undefined {
  const id = headers.findLast(({ key }) => key === ID_HEADER)?.value;
  if (!id) return undefined;
  // A digest in hex is longer than any plain id, so the two kinds never meet.
  return id.length <= MAX_PLAIN_ID_BYTES
    ? id.toString("latin1")
    : createHash("sha256").update(id).digest("hex");
}

export async function readIdPage(partition: Partition, { start, end }: OffsetRange): Promise<IdPage> {
  const found: StoredIds[] = [];
  const timeOf = appendTimesOf(partition);
  const pacer = new Pacer();
  let idCount = 0;
  let readBytes = 0;
  for await (const batch of readableBatchesOf(partition, start, end)) {
    const ids = producerIdOf(batch) >= 0 ? [] : await idsIn(batch);
    if (ids.length > 0) found.push({ time: await timeOf(baseOffsetOf(batch)), ids });
    idCount += ids.length;
    readBytes += batch.length;
    if (idCount >= PAGE_IDS || readBytes >= PAGE_READ_BYTES)
      return { found, rest: { start: endOffsetOf(batch), end } };
    if (pacer.due) await pacer.rest();
  }
  return { found, rest: undefined };
}

async function idsIn(batch: Buffer): Promise<string[]> {
  const records = await recordsOf(batch).catch((error) => {
    if (hasCode(error, "CORRUPT_BATCH")) return [];
    throw error;
  });
  return records.map(idOf).filter((id) => id !== undefined);
}

/** Looks up rising offsets, a page of the index at a time. */
function appendTimesOf(partition: Partition): (baseOffset: number) => Promise<number> {
  let page = new Map<number, number>();
  return async (baseOffset) => {
    if (!page.has(baseOffset)) {
      const span = partition.spans.find(({ endOffset }) => endOffset > baseOffset);
      const entries = (await span?.log.entries(baseOffset, 512)) ?? [];
      page = new Map(entries.map((entry) => [entry.baseOffset, entry.appendedAt]));
    }
    return page.get(baseOffset) ?? 0;
  };
}
