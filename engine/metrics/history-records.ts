/**
 * The records of the history file, which is nothing but records, back to back. A later one replaces the slots
 * that it names, and one with no slots removes its timeline. Numbers are little-endian.
 *
 *    0  "BRMH"
 *    4  uint32  CRC-32C of all from byte 8 on
 *    8  uint32  size of the record
 *   12  uint8   format version, 1
 *   13  uint8   kind of timeline: its place in `Shelves.all`
 *   14  uint16  size of the key
 *   16  the key, in UTF-8
 *   then for each slot: uint8 place of its range in `METRICS_RANGES`, and its words as in `timeline.ts`
 *
 * A reader steps over what is torn, damaged or of another version, and looks for the next "BRMH". So damage
 * costs only the points that it touches.
 */
import { crc32c } from "../common/checksum";
import { sumOf } from "../common/lists";
import { type Layout, Timeline } from "./timeline";

const MARK = Buffer.from("BRMH");
const VERSION = 1;
const CHECKED_FROM = 8;
const HEAD_BYTES = 16;
/** Above that of any record, so that a damaged size costs no long checksum. */
const MAX_RECORD_BYTES = 256 * 1024;

export interface HistoryRecord {
  readonly kind: number;
  readonly key: string;
  readonly slots: Buffer;
}

export const slotBytesOf = ({ slotWords }: Layout): number => 1 + 4 * slotWords;

export function encodeSlots(timeline: Timeline, which: "changed" | "all"): Buffer {
  const { layout, words } = timeline;
  const placesByRing = timeline.takeChanges(which);
  const count = sumOf(placesByRing, (places) => places.length);
  const bytes = Buffer.allocUnsafe(count * slotBytesOf(layout));
  let end = 0;
  for (const [ring, places] of placesByRing.entries()) {
    for (const at of places) {
      bytes[end++] = ring;
      for (let word = at; word < at + layout.slotWords; word++)
        end = bytes.writeUInt32LE(words[word] as number, end);
    }
  }
  return bytes;
}

export function decodeSlots(bytes: Buffer, layout: Layout, into = new Timeline(layout)): Timeline {
  const slotBytes = slotBytesOf(layout);
  for (let start = 0; start + slotBytes <= bytes.length; start += slotBytes) {
    const ring = bytes[start] as number;
    if (ring >= layout.rings.length) continue;
    const at = into.placeForSaved(ring, bytes.readUInt32LE(start + 1));
    for (let word = 0; word < layout.slotWords; word++)
      into.words[at + word] = bytes.readUInt32LE(start + 1 + 4 * word);
  }
  return into;
}

export function encodeRecord({ kind, key, slots }: HistoryRecord): Buffer {
  const keyBytes = Buffer.from(key);
  const bytes = Buffer.concat([MARK, Buffer.alloc(HEAD_BYTES - MARK.length), keyBytes, slots]);
  bytes.writeUInt32LE(bytes.length, 8);
  bytes[12] = VERSION;
  bytes[13] = kind;
  bytes.writeUInt16LE(keyBytes.length, 14);
  bytes.writeUInt32LE(crc32c(bytes.subarray(CHECKED_FROM)), 4);
  return bytes;
}

/** Each whole record, with its size. */
export function* recordsIn(file: Buffer): Generator<[record: HistoryRecord, sizeBytes: number]> {
  for (let start = file.indexOf(MARK); start >= 0 && start + HEAD_BYTES <= file.length; ) {
    const sizeBytes = file.readUInt32LE(start + 8);
    const bytes = file.subarray(start, start + Math.min(sizeBytes, MAX_RECORD_BYTES));
    const isWhole =
      sizeBytes >= HEAD_BYTES &&
      bytes.length === sizeBytes &&
      bytes.readUInt32LE(4) === crc32c(bytes.subarray(CHECKED_FROM));
    if (isWhole && bytes[12] === VERSION) {
      const keyEnd = HEAD_BYTES + bytes.readUInt16LE(14);
      const key = bytes.toString("utf8", HEAD_BYTES, keyEnd);
      yield [{ kind: bytes[13] as number, key, slots: bytes.subarray(keyEnd) }, sizeBytes];
    }
    start = file.indexOf(MARK, start + (isWhole ? sizeBytes : 1));
  }
}
