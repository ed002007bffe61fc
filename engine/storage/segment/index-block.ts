/**
 * A 4 KiB block of a segment's index file, which has one entry for each batch. Little-endian:
 *
 *    0 uint32 CRC-32C of the rest   8 uint32 the log file's salt
 *    4 uint16 format version       12 uint32 the block's number
 *    6 uint16 entry count          16 entries, 40 bytes each:
 *
 *    0 float64 base offset   16 uint32 position   24 float64 time ceiling within the file
 *    8 float64 end offset    20 uint32 frame size 32 float64 appended at
 */
import { crc32c } from "../../common/checksum";
import { FORMAT_VERSION } from "../files/frame-file";

export const BLOCK_BYTES = 4_096;
const HEADER_BYTES = 16;
export const ENTRY_BYTES = 40;
export const ENTRIES_PER_BLOCK = Math.floor((BLOCK_BYTES - HEADER_BYTES) / ENTRY_BYTES);
export const BLOCK_ENTRY_BYTES = ENTRIES_PER_BLOCK * ENTRY_BYTES;

export interface SegmentEntry {
  readonly baseOffset: number;
  readonly endOffset: number;
  readonly position: number;
  readonly frameSize: number;
  readonly timeCeiling: number;
  readonly appendedAt: number;
}

export class IndexBlock {
  count = 0;
  private readonly view: DataView;

  constructor(
    readonly number: number,
    readonly bytes: Buffer = Buffer.alloc(BLOCK_BYTES),
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, BLOCK_BYTES);
  }

  /** Of the log file that it was stored for. */
  get salt(): number {
    return this.view.getUint32(8, true);
  }

  push(entry: SegmentEntry): void {
    const { view } = this;
    const at = HEADER_BYTES + this.count++ * ENTRY_BYTES;
    view.setFloat64(at, entry.baseOffset, true);
    view.setFloat64(at + 8, entry.endOffset, true);
    view.setUint32(at + 16, entry.position, true);
    view.setUint32(at + 20, entry.frameSize, true);
    view.setFloat64(at + 24, entry.timeCeiling, true);
    view.setFloat64(at + 32, entry.appendedAt, true);
  }

  entry(slot: number): SegmentEntry {
    const { view } = this;
    const at = HEADER_BYTES + slot * ENTRY_BYTES;
    return {
      baseOffset: view.getFloat64(at, true),
      endOffset: view.getFloat64(at + 8, true),
      position: view.getUint32(at + 16, true),
      frameSize: view.getUint32(at + 20, true),
      timeCeiling: view.getFloat64(at + 24, true),
      appendedAt: view.getFloat64(at + 32, true),
    };
  }

  /** Entries as they lie in a block. */
  get entryBytes(): Buffer {
    return this.bytes.subarray(HEADER_BYTES, HEADER_BYTES + BLOCK_ENTRY_BYTES);
  }

  /** The bytes to store, which own up to the first `count` entries only. */
  sealed(salt: number, count: number): Buffer {
    this.view.setUint16(4, FORMAT_VERSION, true);
    this.view.setUint16(6, count, true);
    this.view.setUint32(8, salt, true);
    this.view.setUint32(12, this.number, true);
    this.view.setUint32(0, crc32c(this.bytes.subarray(4)), true);
    return this.bytes;
  }

  /** After `bytes` were read from the file: whether they are this block, whole. */
  accept(salt: number): boolean {
    const { view } = this;
    this.count = view.getUint16(6, true);
    return (
      view.getUint32(0, true) === crc32c(this.bytes.subarray(4)) &&
      view.getUint16(4, true) === FORMAT_VERSION &&
      this.salt === salt &&
      view.getUint32(12, true) === this.number
    );
  }
}
