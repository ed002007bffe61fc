/**
 * An index entry in LevelDB. Positive float64s sort as their big-endian bytes do.
 *
 *   key:   "e", float64 log id, float64 end offset (big-endian)
 *   value: uint32 offset count, file, position, frame size, batch size, share count, oldest file;
 *          float64 time ceiling, appended at; uint32 checksum (little-endian)
 *
 * This LevelDB does not verify its own block checksums, so each entry has one, over key and value.
 */
import { IndexDamaged } from "../index-damaged";
import type { KvEntry } from "./changes";

const PREFIX = 0x65;
const KEY_BYTES = 17;
const CHECKSUM_AT = 44;
const VALUE_BYTES = 48;

export function entryKey(logId: number, endOffset: number): Buffer {
  const key = Buffer.allocUnsafe(KEY_BYTES);
  key[0] = PREFIX;
  key.writeDoubleBE(logId, 1);
  key.writeDoubleBE(endOffset, 9);
  return key;
}

/** FNV-1a over words. A call into the native CRC would cost more than the rest of an entry's work. */
function checksumOf(key: DataView, value: DataView): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = 1; at < KEY_BYTES; at += 4) hash = Math.imul(hash ^ key.getInt32(at, true), 0x01000193);
  for (let at = 0; at < CHECKSUM_AT; at += 4) hash = Math.imul(hash ^ value.getInt32(at, true), 0x01000193);
  return hash;
}

/** Encodes and decodes through two buffers that it reuses; LevelDB copies what it is given. */
export class EntryCodec {
  readonly key = Buffer.alloc(KEY_BYTES, PREFIX);
  readonly value = Buffer.alloc(VALUE_BYTES);
  private readonly keyView = new DataView(this.key.buffer, this.key.byteOffset, KEY_BYTES);
  private readonly valueView = new DataView(this.value.buffer, this.value.byteOffset, VALUE_BYTES);

  encode(entry: KvEntry): void {
    const { keyView, valueView } = this;
    keyView.setUint8(0, PREFIX);
    keyView.setFloat64(1, entry.logId);
    keyView.setFloat64(9, entry.endOffset);
    valueView.setUint32(0, entry.endOffset - entry.baseOffset, true);
    valueView.setUint32(4, entry.segmentId, true);
    valueView.setUint32(8, entry.position, true);
    valueView.setUint32(12, entry.frameSize, true);
    valueView.setUint32(16, entry.sizeBytes, true);
    valueView.setUint32(20, entry.shareCount, true);
    valueView.setUint32(24, entry.oldestFile, true);
    valueView.setFloat64(28, entry.timeCeiling, true);
    valueView.setFloat64(36, entry.appendedAt, true);
    valueView.setInt32(CHECKSUM_AT, checksumOf(keyView, valueView), true);
  }

  decode(key: Buffer, value: Buffer): KvEntry {
    const { keyView, valueView } = this;
    if (key.length !== KEY_BYTES || value.length !== VALUE_BYTES)
      throw new IndexDamaged("an entry's size is wrong");
    this.key.set(key);
    this.value.set(value);
    if (valueView.getInt32(CHECKSUM_AT, true) !== checksumOf(keyView, valueView)) {
      throw new IndexDamaged("an entry fails its checksum");
    }
    const endOffset = keyView.getFloat64(9);
    return {
      logId: keyView.getFloat64(1),
      baseOffset: endOffset - valueView.getUint32(0, true),
      endOffset,
      segmentId: valueView.getUint32(4, true),
      position: valueView.getUint32(8, true),
      sizeBytes: valueView.getUint32(16, true),
      timeCeiling: valueView.getFloat64(28, true),
      appendedAt: valueView.getFloat64(36, true),
      frameSize: valueView.getUint32(12, true),
      shareCount: valueView.getUint32(20, true),
      oldestFile: valueView.getUint32(24, true),
    };
  }
}
