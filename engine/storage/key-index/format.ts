/**
 * A key index file, NAME.keys beside NAME.log: a header, then sections that cover the log file's bytes in
 * order. Little-endian, with uint32 fields and float64 offsets.
 *
 *   header    0 "BRMK"   4 format version   8 the log file's salt   12 CRC-32C of the above
 *   section   0 start position in the log file   16 end offset of its last batch
 *             4 end position                     24 slot bits: there are 2^bits slots
 *             8 position of its last frame       28 entry count
 *            12 checksum of that frame           32 1 if it has entries for any term
 *            36 CRC-32C of the above, then the slots, then the entries
 *   slot      0 index of its chain's first entry   4 chain length   8 checksum of the chain
 *   entry     0 hash, whose top bits are its slot  4 base offset of a batch
 *
 * A chain's checksum is a CRC-32C that starts from its section's CRC plus its slot, so a lookup checks just
 * what it reads, and no chain passes for another. The file is never synced: what a crash leaves of it is
 * either right or fails a checksum, and is then built again.
 */
import { crc32c } from "../../common/checksum";
import type { Pacer } from "../../common/pacer";
import type { EntryList } from "./entry-list";

export const KEY_FILE_HEADER_BYTES = 16;
export const SECTION_HEADER_BYTES = 40;
export const SLOT_BYTES = 12;
export const ENTRY_BYTES = 12;
/** Within a frame of the log. */
export const FRAME_CHECKSUM_AT = 4;

const MAGIC = "BRMK";
const FORMAT_VERSION = 1;
const SECTION_CHECKSUM_AT = 36;
const MAX_MEAN_CHAIN_LENGTH = 16;
const ENTRIES_PER_STEP = 4096;

/** The part of a log file that a section covers. */
export interface Coverage {
  readonly startPosition: number;
  readonly endPosition: number;
  /** These two tie the index to the log's content, should a cut log have grown again. 0 with no frame. */
  readonly lastFramePosition: number;
  readonly lastFrameChecksum: number;
  /** Meaningful where the file belongs to one log. */
  readonly endOffset: number;
  readonly hasAnyTerm: boolean;
}

export interface Section extends Coverage {
  /** In the index file. */
  readonly position: number;
  readonly slotCount: number;
  readonly entryCount: number;
  readonly checksum: number;
}

export interface Slot {
  readonly index: number;
  readonly firstEntry: number;
  readonly chainLength: number;
  readonly checksum: number;
}

export const slotOf = (hash: number, slotCount: number): number => Math.floor((hash / 2 ** 32) * slotCount);
export const slotPosition = (section: Section, slot: number): number =>
  section.position + SECTION_HEADER_BYTES + slot * SLOT_BYTES;
export const entryPosition = (section: Section, entry: number): number =>
  slotPosition(section, section.slotCount) + entry * ENTRY_BYTES;
export const sectionEnd = (section: Section): number => entryPosition(section, section.entryCount);
export const chainChecksum = (sectionChecksum: number, slot: number, chain: Buffer): number =>
  crc32c(chain, (sectionChecksum + slot) >>> 0);

export function encodeFileHeader(salt: number): Buffer {
  const header = Buffer.alloc(KEY_FILE_HEADER_BYTES);
  header.write(MAGIC, "latin1");
  header.writeUInt32LE(FORMAT_VERSION, 4);
  header.writeUInt32LE(salt, 8);
  header.writeUInt32LE(crc32c(header.subarray(0, 12)), 12);
  return header;
}

export function decodeSection(header: Buffer, position: number): Section | undefined {
  const checksum = header.readUInt32LE(SECTION_CHECKSUM_AT);
  if (crc32c(header.subarray(0, SECTION_CHECKSUM_AT)) !== checksum) return undefined;
  return {
    position,
    startPosition: header.readUInt32LE(0),
    endPosition: header.readUInt32LE(4),
    lastFramePosition: header.readUInt32LE(8),
    lastFrameChecksum: header.readUInt32LE(12),
    endOffset: header.readDoubleLE(16),
    slotCount: 2 ** header.readUInt32LE(24),
    entryCount: header.readUInt32LE(28),
    hasAnyTerm: header.readUInt32LE(32) === 1,
    checksum,
  };
}

export function decodeSlot(bytes: Buffer, at: number, index: number): Slot {
  return {
    index,
    firstEntry: bytes.readUInt32LE(at),
    chainLength: bytes.readUInt32LE(at + 4),
    checksum: bytes.readUInt32LE(at + 8),
  };
}

export function forEachEntry(entries: Buffer, visit: (hash: number, offset: number) => void): void {
  const view = new DataView(entries.buffer, entries.byteOffset, entries.length);
  for (let at = 0; at < entries.length; at += ENTRY_BYTES) {
    visit(view.getUint32(at, true), view.getFloat64(at + 4, true));
  }
}

/** Sorts the entries into their slots by counting. */
export async function encodeSection(coverage: Coverage, entries: EntryList, pacer: Pacer): Promise<Buffer> {
  const { count, hashes, offsets } = entries;
  const slotBits = Math.ceil(Math.log2(Math.max(1, count / MAX_MEAN_CHAIN_LENGTH)));
  const slotCount = 2 ** slotBits;
  const entriesAt = SECTION_HEADER_BYTES + slotCount * SLOT_BYTES;
  const bytes = Buffer.allocUnsafeSlow(entriesAt + count * ENTRY_BYTES);
  const view = new DataView(bytes.buffer);
  const checksum = writeSectionHeader(bytes, coverage, slotBits, count);

  /** Each chain's length, then its start, and once it is filled, its end. */
  const cursors = new Uint32Array(slotCount);
  const advance = (slot: number, by: number): number => {
    const before = cursors[slot] as number;
    cursors[slot] = before + by;
    return before;
  };
  await inSteps(count, ENTRIES_PER_STEP, pacer, (from, to) => {
    for (let i = from; i < to; i++) advance(slotOf(hashes[i] as number, slotCount), 1);
  });
  for (let slot = 0, start = 0; slot < slotCount; slot++) {
    const length = cursors[slot] as number;
    cursors[slot] = start;
    start += length;
  }
  await inSteps(count, ENTRIES_PER_STEP / 4, pacer, (from, to) => {
    for (let i = from; i < to; i++) {
      const hash = hashes[i] as number;
      const at = entriesAt + advance(slotOf(hash, slotCount), 1) * ENTRY_BYTES;
      view.setUint32(at, hash, true);
      view.setFloat64(at + 4, offsets[i] as number, true);
    }
  });
  await inSteps(slotCount, ENTRIES_PER_STEP / MAX_MEAN_CHAIN_LENGTH, pacer, (from, to) => {
    for (let slot = from; slot < to; slot++) {
      const start = cursors[slot - 1] ?? 0;
      const end = cursors[slot] as number;
      const chain = bytes.subarray(entriesAt + start * ENTRY_BYTES, entriesAt + end * ENTRY_BYTES);
      const at = SECTION_HEADER_BYTES + slot * SLOT_BYTES;
      view.setUint32(at, start, true);
      view.setUint32(at + 4, end - start, true);
      view.setUint32(at + 8, chainChecksum(checksum, slot, chain), true);
    }
  });
  return bytes;
}

function writeSectionHeader(bytes: Buffer, coverage: Coverage, slotBits: number, entryCount: number): number {
  bytes.writeUInt32LE(coverage.startPosition, 0);
  bytes.writeUInt32LE(coverage.endPosition, 4);
  bytes.writeUInt32LE(coverage.lastFramePosition, 8);
  bytes.writeUInt32LE(coverage.lastFrameChecksum, 12);
  bytes.writeDoubleLE(coverage.endOffset, 16);
  bytes.writeUInt32LE(slotBits, 24);
  bytes.writeUInt32LE(entryCount, 28);
  bytes.writeUInt32LE(coverage.hasAnyTerm ? 1 : 0, 32);
  const checksum = crc32c(bytes.subarray(0, SECTION_CHECKSUM_AT));
  bytes.writeUInt32LE(checksum, SECTION_CHECKSUM_AT);
  return checksum;
}

async function inSteps(
  count: number,
  step: number,
  pacer: Pacer,
  work: (from: number, to: number) => void,
): Promise<void> {
  for (let from = 0; from < count; from += step) {
    work(from, Math.min(count, from + step));
    if (pacer.due) await pacer.rest();
  }
}
