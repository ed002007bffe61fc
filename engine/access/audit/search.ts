/** Reads the audit log backwards, on the node that leads it. */
import { Pacer } from "../../common/pacer";
import { batchesIn, endOffsetOf } from "../../records/batch-header";
import { recordsOf } from "../../records/read-records";
import type { Partition } from "../../topics/types";
import type { AuditEntry, AuditPage, AuditQuery, AuditRecord } from "./types";

const WINDOW_ENTRIES = 1_000;
const READ_BYTES = 256 * 1024;
/** A search for something rare then gives a short page, and a place to go on from. */
const MAX_SCANNED_ENTRIES = 250_000;

type Stored = AuditRecord & Pick<AuditEntry, "id">;

function matches(entry: AuditEntry, query: AuditQuery): boolean {
  const { from = 0, to = Number.POSITIVE_INFINITY, search } = query;
  if (entry.time < from || entry.time > to) return false;
  for (const field of ["user", "action", "target", "outcome", "interface"] as const)
    if (query[field] !== undefined && entry[field] !== query[field]) return false;
  if (!search) return true;
  const texts = [entry.user, entry.action, entry.target, entry.address, ...Object.values(entry.details)];
  return texts.join("\n").toLowerCase().includes(search.toLowerCase());
}

async function* entriesIn(partition: Partition, start: number, end: number): AsyncGenerator<Stored[]> {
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

/** The intents that have ended. What a page has not read is looked for above it, where it lies close by. */
class Endings {
  private readonly intents = new Set<string | undefined>();
  private readonly above: AsyncGenerator<Stored[]>;

  constructor(partition: Partition, top: number) {
    this.above = entriesIn(partition, top, Math.min(partition.highWatermark, top + MAX_SCANNED_ENTRIES));
  }

  add(records: readonly Stored[]): void {
    for (const { ends } of records) this.intents.add(ends);
  }

  async has(intent: string, pacer: Pacer): Promise<boolean> {
    while (!this.intents.has(intent)) {
      const { done, value } = await this.above.next();
      if (done) return false;
      this.add(value);
      if (pacer.due) await pacer.rest();
    }
    return true;
  }
}

export async function searchLog(partition: Partition, query: AuditQuery): Promise<AuditPage> {
  const { limit, from, before = Number.POSITIVE_INFINITY } = query;
  const top = Math.min(before, partition.highWatermark);
  const first =
    from === undefined ? partition.startOffset : ((await partition.findByTime(from))?.offset ?? top);
  const items: AuditEntry[] = [];
  const pacer = new Pacer();
  const endings = new Endings(partition, top);
  for (let end = top; end > first; end -= WINDOW_ENTRIES) {
    if (top - end >= MAX_SCANNED_ENTRIES) return { items, before: end };
    const found: (Stored & AuditEntry)[] = [];
    for await (const entries of entriesIn(partition, Math.max(first, end - WINDOW_ENTRIES), end)) {
      endings.add(entries);
      for (const entry of entries) if ("action" in entry && matches(entry, query)) found.push(entry);
      if (pacer.due) await pacer.rest();
    }
    for (const { intent, ends: _, ...entry } of found.reverse())
      if (!intent || !(await endings.has(intent, pacer))) items.push(entry);
    if (items.length > limit)
      return { items: items.slice(0, limit), before: (items[limit - 1] as AuditEntry).id };
  }
  return { items, before: null };
}
