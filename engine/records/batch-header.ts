/**
 * The header of a Kafka RecordBatch v2, the one stored form of a message. Big-endian:
 *
 *    0 int64 base offset      21 int16 attributes         43 int64 producer id
 *    8 int32 length after it  23 int32 last offset delta  51 int16 producer epoch
 *   12 int32 leader epoch     27 int64 base timestamp     53 int32 base sequence
 *   16 int8  magic (2)        35 int64 max timestamp      57 int32 record count
 *   17 uint32 CRC-32C of byte 21 to the end               61 the records
 *
 * Readers take `at`, where the batch starts, so that a run of batches is walked without slicing.
 */
import { crc32c } from "../common/checksum";
import { BATCH_HEADER_BYTES } from "./record";

export const BATCH = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
} as const;

export { BATCH_HEADER_BYTES };

/** The bytes that the length field does not count. */
const BATCH_PREFIX_BYTES = 12;

const TWO_TO_32 = 2 ** 32;
/** With `appendTime`, every record has the max timestamp, whatever its own says. */
export const ATTRIBUTE = {
  appendTime: 0x08,
  transactional: 0x10,
  control: 0x20,
  deleteHorizon: 0x40,
} as const;
const MAX_OFFSET_DELTA = 2 ** 31 - 1;

/** Unlike Buffer's methods these check no bounds, which on the hot path cost more than the access. */
export function readInt32(bytes: Buffer, at: number): number {
  const high = ((bytes[at] as number) << 8) | (bytes[at + 1] as number);
  return (high << 16) | ((bytes[at + 2] as number) << 8) | (bytes[at + 3] as number);
}

export function writeInt32(bytes: Buffer, at: number, value: number): void {
  bytes[at] = value >>> 24;
  bytes[at + 1] = value >>> 16;
  bytes[at + 2] = value >>> 8;
  bytes[at + 3] = value;
}

export function readInt64(bytes: Buffer, at: number): number {
  return readInt32(bytes, at) * TWO_TO_32 + (readInt32(bytes, at + 4) >>> 0);
}

export function writeInt64(bytes: Buffer, at: number, value: number): void {
  const high = Math.floor(value / TWO_TO_32);
  writeInt32(bytes, at, high);
  writeInt32(bytes, at + 4, value - high * TWO_TO_32);
}

export const batchSize = (bytes: Buffer, at = 0): number =>
  BATCH_PREFIX_BYTES + readInt32(bytes, at + BATCH.length);
export const baseOffsetOf = (bytes: Buffer, at = 0): number => readInt64(bytes, at);
/** How many offsets the batch covers. Compaction can leave it with fewer records than that. */
export const offsetCountOf = (bytes: Buffer, at = 0): number =>
  readInt32(bytes, at + BATCH.lastOffsetDelta) + 1;
export const endOffsetOf = (bytes: Buffer, at = 0): number =>
  baseOffsetOf(bytes, at) + offsetCountOf(bytes, at);
export const leaderEpochOf = (bytes: Buffer, at = 0): number => readInt32(bytes, at + BATCH.leaderEpoch);
export const recordCountOf = (bytes: Buffer, at = 0): number => readInt32(bytes, at + BATCH.recordCount);
export const maxTimestampOf = (bytes: Buffer, at = 0): number => readInt64(bytes, at + BATCH.maxTimestamp);
/** -1 unless the producer is idempotent. */
export const producerIdOf = (bytes: Buffer, at = 0): number => readInt64(bytes, at + BATCH.producerId);
export const producerEpochOf = (bytes: Buffer, at = 0): number => bytes.readInt16BE(at + BATCH.producerEpoch);
export const baseSequenceOf = (bytes: Buffer, at = 0): number => readInt32(bytes, at + BATCH.baseSequence);

/** Neither field lies under the batch's checksum. */
export function placeBatch(bytes: Buffer, at: number, baseOffset: number, leaderEpoch: number): void {
  writeInt64(bytes, at, baseOffset);
  writeInt32(bytes, at + BATCH.leaderEpoch, leaderEpoch);
}

/** All of the header but what `sealBatch` sets: base offset 0, and no epoch, producer or compression. */
export function writeNewHeader(
  batch: Buffer,
  count: number,
  baseTimestamp: number,
  maxTimestamp: number,
): void {
  placeBatch(batch, 0, 0, -1);
  batch[BATCH.magic] = 2;
  batch[BATCH.attributes] = batch[BATCH.attributes + 1] = 0;
  writeInt32(batch, BATCH.lastOffsetDelta, count - 1);
  writeInt64(batch, BATCH.baseTimestamp, baseTimestamp);
  writeInt64(batch, BATCH.maxTimestamp, maxTimestamp);
  for (let at: number = BATCH.producerId; at < BATCH.recordCount; at++) batch[at] = 0xff;
  writeInt32(batch, BATCH.recordCount, count);
}

function checksumOf(bytes: Buffer, at: number, size: number): number {
  return crc32c(
    new Uint8Array(bytes.buffer, bytes.byteOffset + at + BATCH.attributes, size - BATCH.attributes),
  );
}

export function hasValidChecksum(bytes: Buffer, at: number, size: number): boolean {
  return checksumOf(bytes, at, size) === bytes.readUInt32BE(at + BATCH.crc);
}

/** Sets the length and checksum of a batch that fills `batch`. */
export function sealBatch(batch: Buffer): Buffer {
  writeInt32(batch, BATCH.length, batch.length - BATCH_PREFIX_BYTES);
  writeInt32(batch, BATCH.crc, checksumOf(batch, 0, batch.length));
  return batch;
}

const hasFlag = (bytes: Buffer, at: number, flag: number): boolean =>
  ((bytes[at + BATCH.attributes + 1] as number) & flag) !== 0;

export const hasAppendTime = (batch: Buffer): boolean => hasFlag(batch, 0, ATTRIBUTE.appendTime);
/** True of markers too. */
export const isTransactional = (bytes: Buffer, at = 0): boolean =>
  hasFlag(bytes, at, ATTRIBUTE.transactional);
export const isMarker = (bytes: Buffer, at = 0): boolean => hasFlag(bytes, at, ATTRIBUTE.control);

/** Gives all of a batch's records the broker's time, without opening them. */
export function stampAppendTime(batch: Buffer, time: number): void {
  batch.writeInt16BE(batch.readInt16BE(BATCH.attributes) | ATTRIBUTE.appendTime, BATCH.attributes);
  writeInt64(batch, BATCH.maxTimestamp, time);
  sealBatch(batch);
}

/**
 * A batch with no records, which carries a Kafka consumer over offsets that hold nothing. Of a gap too wide for
 * one it covers the end, since librdkafka gives up after ten empty ones in a row.
 */
export function gapBatch(from: number, endOffset: number, leaderEpoch: number): Buffer {
  const baseOffset = Math.max(from, endOffset - MAX_OFFSET_DELTA);
  const batch = Buffer.alloc(BATCH_HEADER_BYTES);
  placeBatch(batch, 0, baseOffset, leaderEpoch);
  batch[BATCH.magic] = 2;
  batch.writeInt32BE(endOffset - baseOffset - 1, BATCH.lastOffsetDelta);
  batch.fill(0xff, BATCH.baseTimestamp, BATCH.recordCount);
  return sealBatch(batch);
}

/** The batches of a run, as views of it. */
export function* batchesIn(run: Buffer): Generator<Buffer> {
  for (let at = 0; at < run.length; at += batchSize(run, at)) yield run.subarray(at, at + batchSize(run, at));
}
