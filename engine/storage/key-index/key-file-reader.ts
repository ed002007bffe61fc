import { relative } from "node:path";
import { hasCode } from "../../common/errors";
import type { Pacer } from "../../common/pacer";
import { DiskFile } from "../files/disk-file";
import { FILE_HEADER_BYTES, type FrameFile } from "../files/frame-file";
import {
  chainChecksum,
  decodeSection,
  decodeSlot,
  ENTRY_BYTES,
  encodeFileHeader,
  entryPosition,
  FRAME_CHECKSUM_AT,
  KEY_FILE_HEADER_BYTES,
  SECTION_HEADER_BYTES,
  type Section,
  SLOT_BYTES,
  type Slot,
  sectionEnd,
  slotPosition,
} from "./format";

/** Part of a key index file is missing or wrong. Nothing is lost: that part is built again. */
export class KeyFileDamaged extends Error {
  constructor(readonly position: number) {
    super(`The key index is damaged at position ${position}`);
  }
}

/** Reads the key index of one log file, and checks all that it returns. */
export class KeyFileReader {
  readonly handle: DiskFile;

  constructor(private readonly logFile: FrameFile) {
    this.handle = new DiskFile(logFile.context.openFiles, logFile.siblingPath("keys"));
  }

  /** Relative to the data folder. */
  get name(): string {
    return relative(this.logFile.context.dataDir, this.handle.path);
  }

  /** The sections before the first that is wrong, or is cut short, which is no damage: a kill can do it. */
  async sections(): Promise<{ sections: Section[]; damagedAt?: number }> {
    const sections: Section[] = [];
    try {
      const sizeBytes = this.handle.sizeNow();
      if (sizeBytes < KEY_FILE_HEADER_BYTES) return { sections };
      const header = await this.read(0, KEY_FILE_HEADER_BYTES);
      if (!header.equals(encodeFileHeader(this.logFile.salt))) throw new KeyFileDamaged(0);
      for (let position = KEY_FILE_HEADER_BYTES; position + SECTION_HEADER_BYTES <= sizeBytes; ) {
        const section = decodeSection(await this.read(position, SECTION_HEADER_BYTES), position);
        const follows = section?.startPosition === (sections.at(-1)?.endPosition ?? FILE_HEADER_BYTES);
        if (!follows || !(await this.fitsLog(section))) throw new KeyFileDamaged(position);
        if (sectionEnd(section) > sizeBytes) break;
        sections.push(section);
        position = sectionEnd(section);
      }
    } catch (error) {
      if (error instanceof KeyFileDamaged) return { sections, damagedAt: error.position };
      if (!hasCode(error, "ENOENT")) throw error;
    }
    return { sections };
  }

  async slots(section: Section, from: number, count: number): Promise<Slot[]> {
    const bytes = await this.read(slotPosition(section, from), count * SLOT_BYTES);
    return Array.from({ length: count }, (_, at) => decodeSlot(bytes, at * SLOT_BYTES, from + at));
  }

  async chain(section: Section, slot: Slot): Promise<Buffer> {
    if (slot.firstEntry + slot.chainLength > section.entryCount) throw damagedSlot(section, slot);
    const chain = await this.read(entryPosition(section, slot.firstEntry), slot.chainLength * ENTRY_BYTES);
    return checked(section, slot, chain);
  }

  /** Passes every chain of a section to `visit`. */
  async forEachChain(section: Section, pacer: Pacer, visit: (chain: Buffer) => void): Promise<void> {
    const start = slotPosition(section, 0);
    const bytes = await this.read(start, sectionEnd(section) - start);
    const entries = bytes.subarray(section.slotCount * SLOT_BYTES);
    for (let index = 0, nextEntry = 0; index < section.slotCount; index++) {
      const slot = decodeSlot(bytes, index * SLOT_BYTES, index);
      const end = nextEntry + slot.chainLength;
      if (slot.firstEntry !== nextEntry || end > section.entryCount) throw damagedSlot(section, slot);
      visit(checked(section, slot, entries.subarray(nextEntry * ENTRY_BYTES, end * ENTRY_BYTES)));
      nextEntry = end;
      if (pacer.due) await pacer.rest();
    }
  }

  private async fitsLog({ endPosition, lastFramePosition, lastFrameChecksum }: Section): Promise<boolean> {
    if (endPosition > this.logFile.written) return false;
    if (lastFramePosition === 0) return true;
    const checksum = Buffer.alloc(4);
    await this.logFile.handle.read(checksum, lastFramePosition + FRAME_CHECKSUM_AT);
    return checksum.readUInt32LE() === lastFrameChecksum;
  }

  private async read(position: number, sizeBytes: number): Promise<Buffer> {
    // Not from the pool, of which a remembered chain would keep a whole slab alive.
    const bytes = Buffer.allocUnsafeSlow(sizeBytes);
    if (sizeBytes > 0 && (await this.handle.read(bytes, position)) < sizeBytes) {
      throw new KeyFileDamaged(position);
    }
    return bytes;
  }
}

function checked(section: Section, slot: Slot, chain: Buffer): Buffer {
  if (chainChecksum(section.checksum, slot.index, chain) !== slot.checksum) throw damagedSlot(section, slot);
  return chain;
}

function damagedSlot(section: Section, slot: Slot): KeyFileDamaged {
  return new KeyFileDamaged(slotPosition(section, slot.index));
}
