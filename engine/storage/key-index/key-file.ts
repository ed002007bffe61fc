import { existsSync } from "node:fs";
import { hasCode, messageOf } from "../../common/errors";
import type { Pacer } from "../../common/pacer";
import { FILE_HEADER_BYTES, type FrameFile } from "../files/frame-file";
import { EntryCollector, SECTION_ENTRIES } from "./entry-collector";
import {
  decodeSection,
  encodeFileHeader,
  encodeSection,
  forEachEntry,
  KEY_FILE_HEADER_BYTES,
  type Section,
  sectionEnd,
} from "./format";
import { KeyFileDamaged, KeyFileReader } from "./key-file-reader";
import { UnindexedTail } from "./unindexed-tail";

/** A new section takes in the one before it, unless that is this many times its size. */
const MERGE_RATIO = 4;
const ALWAYS_MERGED_ENTRIES = 4096;

/** The key index of one log file: what it covers now, and how it grows. */
export class KeyFile {
  readonly reader: KeyFileReader;
  /** Replaced, never changed, so that whoever holds it across an `await` can tell that it is out of date. */
  sections: readonly Section[] = [];
  private tail: UnindexedTail | undefined;
  private loading: Promise<void> | undefined;
  private writing: Promise<unknown> | undefined;

  constructor(
    readonly logFile: FrameFile,
    private readonly onSectionsLost: () => void,
  ) {
    this.reader = new KeyFileReader(logFile);
  }

  /** The log file was cut, replaced or removed, so nothing learned from this index counts. */
  get retired(): boolean {
    return this.reader.handle.retired || this.logFile.handle.retired;
  }

  get indexedEnd(): number {
    return this.sections.at(-1)?.endPosition ?? FILE_HEADER_BYTES;
  }

  /** Where the file belongs to one log, the offset from which it is not indexed. */
  get indexedEndOffset(): number {
    return this.sections.at(-1)?.endOffset ?? this.logFile.number;
  }

  /** The frames after the sections. */
  get unindexed(): UnindexedTail {
    if (this.tail?.startPosition !== this.indexedEnd)
      this.tail = new UnindexedTail(this.logFile, this.indexedEnd);
    return this.tail;
  }

  /** Resolves when `sections` is known, and is not short of those being merged. */
  async ready(): Promise<void> {
    this.loading ??= this.load();
    await this.loading;
    await this.writing;
  }

  /** Runs a read of one section. If that finds the section damaged, it is dropped with all after it. */
  async reading<Result>(section: Section, read: () => Promise<Result>): Promise<Result> {
    try {
      return await read();
    } catch (error) {
      if (error instanceof Error && error.name === "AbortError") throw error;
      const isGone = hasCode(error, "ENOENT");
      // A section that has left the list was overwritten by a merge, and was not damaged.
      const index = this.sections.indexOf(section);
      if (index >= 0 && !this.retired) this.loseSections(isGone ? 0 : index, error);
      throw new KeyFileDamaged(section.position);
    }
  }

  /** Adds one section, over the next stretch of the log file. Not to be called twice at once. */
  async extend(pacer: Pacer): Promise<void> {
    const before = this.sections;
    const collector = new EntryCollector(this.logFile, pacer);
    const { entries } = collector;
    let coverage = await collector.collect(this.indexedEnd, this.indexedEndOffset);
    const kept = [...before];
    for (let last = kept.at(-1); last && shouldMerge(last, entries.count); last = kept.at(-1)) {
      const merged = last;
      await this.reading(merged, () =>
        this.reader.forEachChain(merged, pacer, (chain) =>
          forEachEntry(chain, (hash, offset) => entries.add(hash, offset)),
        ),
      );
      const hasAnyTerm = coverage.hasAnyTerm || merged.hasAnyTerm;
      coverage = { ...coverage, startPosition: merged.startPosition, hasAnyTerm };
      kept.pop();
    }
    const bytes = await encodeSection(coverage, entries, pacer);
    if (this.sections !== before || this.retired) return;
    const written = this.writeAfter(kept, bytes);
    this.writing = written.catch(() => {});
    await written;
  }

  retire(): void {
    this.reader.handle.retire();
  }

  private async load(): Promise<void> {
    try {
      const { sections, damagedAt } = await this.reader.sections();
      this.sections = sections;
      if (damagedAt !== undefined) throw new KeyFileDamaged(damagedAt);
    } catch (error) {
      if (!this.retired) this.loseSections(this.sections.length, error);
    }
  }

  private async writeAfter(kept: readonly Section[], bytes: Buffer): Promise<void> {
    const { handle } = this.reader;
    const last = kept.at(-1);
    const position = last ? sectionEnd(last) : KEY_FILE_HEADER_BYTES;
    this.sections = kept;
    this.tail = undefined;
    // Looked up by name, since a write through an open descriptor would go on into a deleted file.
    if (last && !existsSync(handle.path)) return this.loseSections(0, new Error("The file was deleted"));
    if (!last && !existsSync(handle.path)) handle.create();
    // Cut first, so that a process killed here leaves a short file and not a mix of old and new.
    await handle.truncate(last ? position : 0);
    await handle.write(last ? [bytes] : [encodeFileHeader(this.logFile.salt), bytes], last ? position : 0);
    if (this.sections === kept) this.sections = [...kept, decodeSection(bytes, position) as Section];
  }

  private loseSections(from: number, cause: unknown): void {
    this.sections = this.sections.slice(0, from);
    this.logFile.context.logger.warn(
      { file: this.reader.name, error: messageOf(cause) },
      "A key index is missing or damaged, and will be built again",
    );
    this.onSectionsLost();
  }
}

function shouldMerge({ entryCount }: Section, newEntryCount: number): boolean {
  if (entryCount + newEntryCount > SECTION_ENTRIES) return false;
  return entryCount <= Math.max(ALWAYS_MERGED_ENTRIES, newEntryCount * MERGE_RATIO);
}
