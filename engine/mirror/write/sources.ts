/** The files of a cut, as the mirror sees them: each a run of bytes that only grows. */
import { copyShared } from "../../common/copy-bytes";
import type { FrameFile } from "../../storage/files/frame-file";
import { FILE_HEADER_BYTES } from "../../storage/files/frame-file";
import { BLOCK_BYTES, BLOCK_ENTRY_BYTES, ENTRY_BYTES, IndexBlock } from "../../storage/segment/index-block";
import type { Segment } from "../../storage/segment/segment";
import type { SegmentIndex } from "../../storage/segment/segment-index";
import { type LogHeader, sameHeader } from "../format/manifest";

/** An active segment's index follows its log this closely, which bounds what a restore must replay. */
const INDEX_STEP_BYTES = 256 * 1024;
const INDEX_STEP_MS = 30_000;

/** A file changed under a round in a way that a new cut will show. */
export class CutOutdated extends Error {}

export interface SourceReader {
  read(into: Buffer, position: number): Promise<void>;
  close(): void;
}

export interface Source {
  readonly name: string;
  readonly id: string;
  readonly length: number;
  readonly header?: LogHeader;
  readonly isSealed: boolean;
  /** How much of it the disk lacks. */
  readonly remoteBytes: number;
  /** From this call on, its bytes outlive the file's deletion. */
  open(): SourceReader;
}

export const idOf = ({ salt, cuts }: FrameFile): string => `${salt}.${cuts}`;
export const indexNameOf = (logName: string): string => logName.replace(/\.log$/, ".index");

/** Makes the sources of log files and indexes, and gives the same object for one that has not changed. */
export class Sources {
  private readonly logs = new WeakMap<FrameFile, Source>();
  private readonly indexes = new WeakMap<
    SegmentIndex,
    { source: Source; logBytes: number; madeAt: number }
  >();
  private readonly unreadable = new WeakSet<SegmentIndex>();

  /** Only the last file's start mark counts, so a moving start changes one entry. */
  ofLog(file: FrameFile, isLast: boolean): Source {
    const length = file.synced - FILE_HEADER_BYTES;
    const { salt, cuts, endMark, remoteBytes } = file;
    const startMark = isLast ? file.startMark : 0;
    const known = this.logs.get(file);
    const header = [salt, cuts, endMark, startMark, remoteBytes > 0 && remoteBytes === length] as const;
    const isSame = known?.length === length && known.isSealed !== isLast && known.remoteBytes === remoteBytes;
    if (isSame && sameHeader(known.header, header)) return known;
    const source = {
      name: known?.name ?? file.name,
      id: idOf(file),
      length,
      header,
      isSealed: !isLast,
      remoteBytes,
      open: () => openLog(file, cuts),
    };
    this.logs.set(file, source);
    return source;
  }

  /** With a length of 0, whatever the mirror holds of the index stands. */
  ofIndex({ index, file }: Segment, log: Source): Source {
    const isReadable = !index.isBeingCut && !index.handle.retired && !this.unreadable.has(index);
    const length = isReadable ? index.storedCount * ENTRY_BYTES : 0;
    const known = this.indexes.get(index);
    if (known?.source.id === log.id && known.source.isSealed === log.isSealed && isReadable) {
      const isDue =
        log.isSealed ||
        log.length - known.logBytes >= INDEX_STEP_BYTES ||
        performance.now() - known.madeAt >= INDEX_STEP_MS;
      if (known.source.length === length || !isDue) return known.source;
    }
    const open = (): SourceReader => openIndex(index, file.salt, () => this.unreadable.add(index));
    const source = {
      name: indexNameOf(log.name),
      id: log.id,
      length,
      isSealed: log.isSealed,
      remoteBytes: 0,
      open,
    };
    this.indexes.set(index, { source, logBytes: index.storedLogBytes, madeAt: performance.now() });
    return source;
  }
}

function openLog(file: FrameFile, cuts: number): SourceReader {
  const pinned = file.handle.pin();
  return {
    async read(into, position) {
      const count = await pinned.read(into, FILE_HEADER_BYTES + position);
      if (file.cuts !== cuts) throw new CutOutdated(`${file.name} was cut`);
      if (count === into.length) return;
      // A file that the disk has cut short is mirrored as damaged there, so that all else still is.
      file.damagedAt(FILE_HEADER_BYTES + position + count);
      into.fill(0, count);
    },
    close: pinned.close,
  };
}

function openIndex(index: SegmentIndex, salt: number, onDamage: () => void): SourceReader {
  const pinned = index.handle.pin();
  const readOnce = async (into: Buffer, position: number): Promise<boolean> => {
    const first = Math.floor(position / BLOCK_ENTRY_BYTES);
    const count = Math.ceil((position + into.length) / BLOCK_ENTRY_BYTES) - first;
    const blocks = Buffer.allocUnsafe(count * BLOCK_BYTES);
    if ((await pinned.read(blocks, first * BLOCK_BYTES).catch(() => 0)) < blocks.length) return false;
    for (let at = 0, done = 0; at < count; at++) {
      const block = new IndexBlock(first + at, blocks.subarray(at * BLOCK_BYTES, (at + 1) * BLOCK_BYTES));
      if (!block.accept(salt)) return false;
      done += copyShared(block.entryBytes.subarray(at === 0 ? position % BLOCK_ENTRY_BYTES : 0), into, done);
    }
    return true;
  };
  return {
    async read(into, position) {
      // The last block is written again as it fills, which one read may catch half done.
      if ((await readOnce(into, position)) || (await readOnce(into, position))) return;
      onDamage();
      throw new CutOutdated("an index cannot be read");
    },
    close: pinned.close,
  };
}
