/** Reads the audit log backwards, on the node that leads it. */
import { Pacer } from "../../common/pacer";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { recordsOf } from "../../records/read-records";
import type { Partition } from "../../topics/types";
import type { AuditEntry, AuditPage, AuditQuery } from "./types";

const WINDOW_ENTRIES = 1_000;
const READ_BYTES = 256 * 1024;
/** A search for something rare then gives a short page, and a place to go on from. */
const MAX_SCANNED_ENTRIES = 250_000;

function matches(entry: AuditEntry, query: AuditQuery): boolean {
  const { from = 0, to = Number.POSITIVE_INFINITY, search } = query;
  if (entry.time < from || entry.time > to) return false;
  for (const field of ["user", "action", "target", "outcome", "interface"] as const)
    if (query[field] !== undefined && entry[field] !== query[field]) return false;
  if (!search) return true;
  const texts = [entry.user, entry.action, entry.target, entry.address, ...Object.values(entry.details)];
  return texts.join("\n").toLowerCase().includes(search.toLowerCase());
}

async function* entriesIn(partition: Partition, start: number, end: number): AsyncGenerator<AuditEntry[]> {
  // Retention may move the start while this reads.
  for (let at = start; Math.max(at, partition.startOffset) < end; ) {
    const run = await partition.read(Math.max(at, partition.startOffset), READ_BYTES, end);
    if (run.length === 0) return;
    for (const batch of batchesIn(run)) {
      at = endOffsetOf(batch);
      const records = (await recordsOf(batch)).filter(({ offset }) => offset >= start && offset < end);
      yield records.map(({ offset, value }) => {
        const { version: _, ...event } = JSON.parse(String(value));
        return { id: offset, ...event };
      });
    }
  }
}

export async function searchLog(partition: Partition, query: AuditQuery): Promise<AuditPage> {
  const { limit, from, before = Number.POSITIVE_INFINITY } = query;
  const top = Math.min(before, partition.highWatermark);
  const first =
    from === undefined ? partition.startOffset : ((await partition.findByTime(from))?.offset ?? top);
  const items: AuditEntry[] = [];
  const pacer = new Pacer();
  for (let end = top; end > first; end -= WINDOW_ENTRIES) {
    if (top - end >= MAX_SCANNED_ENTRIES) return { items, before: end };
    const found: AuditEntry[] = [];
    for await (const entries of entriesIn(partition, Math.max(first, end - WINDOW_ENTRIES), end)) {
      found.push(...entries.filter((entry) => matches(entry, query)));
      if (pacer.due) await pacer.rest();
    }
    items.push(...found.reverse());
    if (items.length > limit)
      return { items: items.slice(0, limit), before: (items[limit - 1] as AuditEntry).id };
  }
  return { items, before: null };
}
