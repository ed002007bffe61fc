import { borrowBuffer, giveBack } from "../../common/buffer-pool";
import { firstIndexWhere } from "../../common/search";
import { placeBatch } from "../../records/batch-header";
import { FileRetired } from "../files/disk-file";
import { Frame } from "../files/frame";
import { numberedName } from "../files/frame-file";
import { IndexDamaged } from "../index-damaged";
import type { Log, Stamp } from "../types";
import type { KvEntry } from "./changes";
import { KV_DIRECTORY } from "./index-open";
import { type IndexStore, LOG } from "./index-store";
import type { SharedLog } from "./shared-log";

/** Frames closer than this are fetched in one read. */
const MAX_SKIPPED_BYTES = 4_096;
export const MAX_PAGE = 1_024;
const FIRST_PAGE = 16;
const SPARE_ENTRIES = 4;
const MAX_REMEMBERED_LOGS = 1_024;
/** A read stops here, since each small batch may cost a system call. */
const MAX_BATCHES_PER_READ = 2_048;
/** Stands for the file of offsets whose frames are lost. */
const LOST = 0;

export const kvFileName = (number: number): string => `${KV_DIRECTORY}/${numberedName(number)}.log`;

/** Frames that lie close together in one file. */
interface Stretch {
  readonly entries: KvEntry[];
  readonly start: number;
  end: number;
}

/** Finds a log's entries in its tail and the index, and their batches in the shared log. */
export class KvReader {
  /** Logs with holes whose entries were counted against their row, and found whole. */
  private readonly audited = new WeakMap<IndexStore, Set<number>>();
  /** An index in which a gap survived a rebuild: its gaps are the log's damage, not its own. */
  private trusted: IndexStore | undefined;
  /** The mean size of the batches last read, of logs that take more than a first page. */
  private readonly batchBytesByLog = new Map<number, number>();

  constructor(private readonly shared: SharedLog) {}

  /** Never leaves a gap that the log does not have: lost offsets get an entry that fails to read. */
  entries(log: Log, offset: number, limit: number): Promise<KvEntry[]> {
    const { indexer } = this.shared;
    let suspect: IndexStore | undefined;
    return indexer.withRepair(async (store) => {
      const from = Math.max(offset, log.startOffset);
      const { endOffset } = log;
      const tail = indexer.tails.get(log.id);
      const recent = tail?.entries ?? [];
      const first = firstIndexWhere(recent.length, (at) => (recent[at] as KvEntry).endOffset > from);
      const fromTail = recent.slice(first, first + limit).filter((entry) => entry.endOffset <= endOffset);
      const storedEnd = Math.min(endOffset, recent[0]?.baseOffset ?? endOffset);
      if (from >= storedEnd) return fromTail;

      const holesBelow = tail ? tail.holesBelow : store.logs.get(log.id, LOG.holesBelow);
      const stored = await store.entries(log.id, from, storedEnd, limit);
      const to = stored.length < limit ? storedEnd : 0;
      const filled = fillGaps(log.id, stored, Math.max(from, holesBelow), to);
      if (from < holesBelow && fillGaps(log.id, stored, from, to).length > filled.length)
        await this.audit(log.id);
      if (filled.length === stored.length) return stored.concat(fromTail).slice(0, limit);
      if (suspect && suspect !== store) this.trusted = store;
      suspect = store;
      if (this.trusted !== store) throw new IndexDamaged("an entry is missing");
      return filled.concat(fromTail).slice(0, limit);
    });
  }

  /** Those for one read. Each entry from LevelDB costs two buffers and each page a wait, so pages are cut to fit. */
  async entriesWithin(log: Log, offset: number, maxBytes: number, endOffset: number): Promise<KvEntry[]> {
    const { batchBytesByLog } = this;
    const chosen: KvEntry[] = [];
    let bytes = 0;
    while (chosen.length < MAX_BATCHES_PER_READ) {
      const from = chosen.at(-1)?.endOffset ?? offset;
      // A head dropped between two pages must not show as a gap within one answer.
      if (chosen.length > 0 && from < log.startOffset) break;
      const batchBytes = batchBytesByLog.get(log.id);
      const likelyCount = batchBytes ? Math.floor(Math.max(0, maxBytes - bytes) / batchBytes) : FIRST_PAGE;
      const limit = Math.min(MAX_PAGE, likelyCount + SPARE_ENTRIES);
      const page = await this.entries(log, from, limit);
      for (const entry of page) {
        bytes += entry.sizeBytes;
        if (entry.baseOffset >= endOffset || (bytes > maxBytes && chosen.length > 0)) return chosen;
        chosen.push(entry);
      }
      if (page.length < limit) break;
      if (batchBytesByLog.size >= MAX_REMEMBERED_LOGS) batchBytesByLog.clear();
      batchBytesByLog.set(log.id, bytes / chosen.length);
    }
    return chosen;
  }

  /** The batches of `entries`, back to back, up to the first that is damaged. Rejects if that is the first. */
  async batches(entries: readonly KvEntry[], stamps?: Stamp[]): Promise<Buffer> {
    const last = entries.at(-1) as KvEntry;
    const { active } = this.shared.frames;
    const lastFile = this.shared.fileNumbered(last.segmentId) ?? active;
    if (lastFile && last.position >= lastFile.written) await this.shared.frames.write();

    const stretches = stretchesOf(entries);
    const contents = await Promise.all(stretches.map((stretch) => this.load(stretch)));
    const sizeBytes = entries.reduce((sum, entry) => sum + entry.sizeBytes, 0);
    const lone = contents.length === 1 ? contents[0]?.frame.bytes : undefined;
    // Packed in place, the batches stay in the CPU's cache.
    const output = lone && lone.length < 2 * sizeBytes ? lone : borrowBuffer(sizeBytes);
    let length = 0;
    for (const [at, stretch] of stretches.entries()) {
      const { frame, salt } = contents[at] as { frame: Frame; salt: number };
      for (const entry of stretch.entries) {
        frame.at = entry.position - stretch.start;
        const isWhole = frame.hasValidHeader(salt, frame.bytes.length) && frame.hasValidBody();
        const index = isWhole ? frame.indexOfTarget(entry.logId) : -1;
        if (index < 0 || frame.payloadSize !== entry.sizeBytes) {
          const error = this.damageAt(entry);
          if (length === 0) throw error;
          return output.subarray(0, length);
        }
        stamps?.push(frame.stamp(index));
        placeBatch(frame.bytes, frame.payloadAt, entry.baseOffset, frame.epochOf(index));
        frame.bytes.copy(output, length, frame.payloadAt, frame.at + frame.size);
        length += entry.sizeBytes;
      }
      if (frame.bytes !== output) giveBack(frame.bytes);
    }
    return output.subarray(0, length);
  }

  private async load({ entries, start, end }: Stretch): Promise<{ frame: Frame; salt: number }> {
    const { segmentId } = entries[0] as KvEntry;
    const file = this.shared.fileNumbered(segmentId);
    if (!file && segmentId !== LOST && this.shared.wasCollected(segmentId)) throw new FileRetired();
    const bytes = borrowBuffer(file ? end - start : 0);
    const length = file ? await file.readWritten(bytes, start) : 0;
    return { frame: new Frame(bytes.subarray(0, length)), salt: file?.salt ?? 0 };
  }

  private damageAt({ segmentId, position }: KvEntry): Error {
    const { health } = this.shared.context;
    if (segmentId !== LOST) return health.reportDamage(kvFileName(segmentId), position);
    const known = health.damage.find(({ file }) => file.startsWith(`${KV_DIRECTORY}/`));
    return health.reportDamage(known?.file ?? KV_DIRECTORY, known?.position ?? 0);
  }

  /** Where holes are allowed, only the total shows an entry that LevelDB lost. */
  private async audit(logId: number): Promise<void> {
    const { indexer } = this.shared;
    const done = this.audited.get(indexer.store) ?? new Set();
    this.audited.set(indexer.store, done);
    if (done.has(logId)) return;
    let uncounted = 0;
    // Only the snapshot is taken under the lock.
    const [counting] = await indexer.exclusively(async (store) => {
      uncounted = store.logs.get(logId, LOG.sizeBytes);
      return [store.forEachEntry(logId, ({ sizeBytes }) => (uncounted -= sizeBytes))];
    });
    await counting;
    if (uncounted !== 0) throw new IndexDamaged("a log's entries do not add up");
    done.add(logId);
  }
}

function fillGaps(logId: number, entries: readonly KvEntry[], from: number, to: number): KvEntry[] {
  const filled: KvEntry[] = [];
  let expected = from;
  const fillUpTo = (endOffset: number, neighbour: KvEntry | undefined): void => {
    if (expected >= endOffset) return;
    filled.push({
      logId,
      baseOffset: expected,
      endOffset,
      segmentId: LOST,
      position: 0,
      sizeBytes: 0,
      timeCeiling: neighbour?.timeCeiling ?? Number.POSITIVE_INFINITY,
      appendedAt: neighbour?.appendedAt ?? Number.POSITIVE_INFINITY,
      frameSize: 0,
      shareCount: 1,
      oldestFile: LOST,
    });
  };
  for (const entry of entries) {
    fillUpTo(entry.baseOffset, entry);
    filled.push(entry);
    expected = Math.max(expected, entry.endOffset);
  }
  fillUpTo(to, undefined);
  return filled;
}

function stretchesOf(entries: readonly KvEntry[]): Stretch[] {
  const stretches: Stretch[] = [];
  let open: Stretch | undefined;
  for (const entry of entries) {
    const skipped = entry.position - (open?.end ?? 0);
    if (
      !open ||
      open.entries[0]?.segmentId !== entry.segmentId ||
      skipped < 0 ||
      skipped > MAX_SKIPPED_BYTES
    ) {
      open = { entries: [], start: entry.position, end: 0 };
      stretches.push(open);
    }
    open.entries.push(entry);
    open.end = entry.position + entry.frameSize;
  }
  return stretches;
}
