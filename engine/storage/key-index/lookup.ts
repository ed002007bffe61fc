import { Pacer } from "../../common/pacer";
import { FileRetired } from "../files/disk-file";
import type { Log } from "../types";
import { forEachEntry, type Section, type Slot, slotOf } from "./format";
import { ANY_LOG, ANY_TERM, FIELD, hashEntry, hashTerm } from "./hash";
import type { KeyFile } from "./key-file";
import { type OffsetRange, overlap } from "./offset-range";
import type { Term } from "./types";

/** A term in more batches than this is common enough for a scan to fill its pages quickly. */
const MAX_CANDIDATES = 100_000;
/** With more of the shared log than this to go through, a log is scanned by its offsets. */
const MAX_UNINDEXED_SHARED_BYTES = 64 * 1024 * 1024;
/** Batches this close are cheaper to read together, with what lies between them. */
const NEAR_BYTES = 16 * 1024;
const MAX_REMEMBERED_CHAIN_BYTES = 1024;

/** The chain that each section gave last. The partitions of a topic ask for the same one in turn. */
const lastChains = new WeakMap<Section, { slot: number; chain: Promise<Buffer> }>();

/** One search for a term in the files of one log. */
export class Lookup {
  private readonly stretches: OffsetRange[] = [];
  private readonly pacer = new Pacer();
  /** A batch that starts before the range may reach into it. */
  private hasEarlierCandidate = false;

  constructor(
    private readonly log: Log,
    private readonly term: Term,
    private readonly range: OffsetRange,
  ) {}

  /** Throws `FileRetired` or `KeyFileDamaged` when the files changed under it: ask again. */
  async run(keyFiles: readonly KeyFile[]): Promise<OffsetRange[]> {
    const { range } = this;
    let unindexedSharedBytes = 0;
    for (const [index, keyFile] of keyFiles.entries()) {
      const { logFile } = keyFile;
      const isShared = logFile.logId === undefined;
      // A log's own files are named by their first offsets.
      const endOffset = keyFiles[index + 1]?.logFile.number ?? Infinity;
      if (!isShared && (logFile.number >= range.end || endOffset <= range.start)) continue;
      await keyFile.ready();
      const { sections, indexedEnd, indexedEndOffset } = keyFile;
      if (isShared && indexedEnd < logFile.written) {
        unindexedSharedBytes += logFile.written - indexedEnd;
        if (unindexedSharedBytes > MAX_UNINDEXED_SHARED_BYTES) return [range];
        this.add(await keyFile.unindexed.rangeOf(this.log.id, this.pacer));
      } else if (!isShared && indexedEnd < logFile.size) {
        this.add({ start: indexedEndOffset, end: endOffset });
      }
      await Promise.all(sections.map((section) => this.probe(keyFile, section)));
      if (this.stretches.length > MAX_CANDIDATES) return [range];
    }
    // Collection may have moved a batch out of a file not yet searched, into one searched before.
    if (keyFiles.some(({ retired }) => retired)) throw new FileRetired();
    if (this.hasEarlierCandidate) this.add({ start: range.start, end: range.start + 1 });
    return this.joined();
  }

  private async probe(keyFile: KeyFile, section: Section): Promise<void> {
    if (section.entryCount === 0) return;
    const { field, bytes } = this.term;
    const termHash = hashTerm(keyFile.logFile.salt, FIELD[field], bytes, 0, bytes.length);
    for (const sought of section.hasAnyTerm ? [termHash, ANY_TERM] : [termHash]) {
      const wanted = hashEntry(sought, this.log.id);
      forEachEntry(await chainOf(keyFile, section, slotOf(wanted, section.slotCount)), (hash, offset) => {
        if (hash !== wanted || this.stretches.length > MAX_CANDIDATES) return;
        if (offset < this.range.start) this.hasEarlierCandidate = true;
        else this.add({ start: offset, end: offset + 1 });
      });
    }
    if (!section.hasAnyTerm) return;
    const unowned = hashEntry(ANY_TERM, ANY_LOG);
    forEachEntry(await chainOf(keyFile, section, slotOf(unowned, section.slotCount)), (hash) => {
      if (hash === unowned) this.add(this.range);
    });
  }

  private add(stretch: OffsetRange | undefined): void {
    const inRange = stretch && overlap(stretch, this.range);
    if (inRange && inRange.start < inRange.end) this.stretches.push(inRange);
  }

  private joined(): OffsetRange[] {
    const { startOffset, endOffset, sizeBytes } = this.log;
    const nearOffsets = (NEAR_BYTES * (endOffset - startOffset)) / Math.max(1, sizeBytes);
    const joined: OffsetRange[] = [];
    for (const stretch of this.stretches.sort((a, b) => a.start - b.start)) {
      const last = joined.at(-1);
      if (last && stretch.start <= last.end + nearOffsets) last.end = Math.max(last.end, stretch.end);
      else joined.push(stretch);
    }
    return joined;
  }
}

async function chainOf(keyFile: KeyFile, section: Section, slot: number): Promise<Buffer> {
  const last = lastChains.get(section);
  if (last?.slot === slot) return last.chain;
  const { reader } = keyFile;
  const chain = keyFile.reading(section, async () => {
    const [found] = await reader.slots(section, slot, 1);
    return reader.chain(section, found as Slot);
  });
  lastChains.set(section, { slot, chain });
  if ((await chain).length > MAX_REMEMBERED_CHAIN_BYTES) lastChains.delete(section);
  return chain;
}
