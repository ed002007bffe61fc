import { BrokerError } from "../common/errors";
import {
  ATTRIBUTE,
  BATCH,
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  baseSequenceOf,
  batchSize,
  hasValidChecksum,
  maxTimestampOf,
  offsetCountOf,
  producerEpochOf,
  producerIdOf,
  readInt64,
  recordCountOf,
  sealBatch,
  writeInt64,
} from "./batch-header";
import { compressionOf, MAX_DECOMPRESSED_BYTES } from "./compression";
import { MAX_TIMESTAMP } from "./record";
import { RecordCursor } from "./record-cursor";

const MIN_RECORD_BYTES = 7;
const MAX_RECORD_COUNT = Math.floor(MAX_DECOMPRESSED_BYTES / MIN_RECORD_BYTES);

const corrupt = (message: string): BrokerError => new BrokerError("CORRUPT_BATCH", message);
const invalid = (message: string): BrokerError => new BrokerError("INVALID_RECORD", message);
const isTimestamp = (value: number): boolean => value >= -1 && value <= MAX_TIMESTAMP;

/** Throws unless `batch` is exactly one batch that a producer may append. Compressed records are not opened. */
export function checkBatch(batch: Buffer): void {
  checkEnvelope(batch);
  checkHeader(batch);
  if (compressionOf(batch) === "none") checkRecords(batch);
}

/** Some clients leave the field unset. A compressed batch then needs `checkRecords` to fill it in. */
export function lacksMaxTimestamp(batch: Buffer): boolean {
  const baseTimestamp = readInt64(batch, BATCH.baseTimestamp);
  const maxTimestamp = maxTimestampOf(batch);
  return !isTimestamp(baseTimestamp) || !isTimestamp(maxTimestamp) || maxTimestamp < baseTimestamp;
}

/** A compressed batch needs its `recordBytes`. */
export function hasKeylessRecord(batch: Buffer, recordBytes?: Buffer): boolean {
  const cursor = new RecordCursor(batch, recordBytes);
  while (cursor.next()) if (cursor.keyLength < 0) return true;
  return false;
}

function checkEnvelope(batch: Buffer): void {
  const magic = batch[BATCH.magic];
  if (magic !== undefined && magic !== 2) {
    throw invalid(`Only record batches of format 2 are stored, and this has format ${magic}`);
  }
  if (batch.length < BATCH_HEADER_BYTES) throw corrupt("The batch is shorter than a batch header");
  const size = batchSize(batch);
  if (size < BATCH_HEADER_BYTES || size > batch.length) throw corrupt("The batch's length field is wrong");
  if (size < batch.length) throw invalid("A partition takes exactly one batch in each request");
  if (!hasValidChecksum(batch, 0, size)) throw corrupt("The batch fails its CRC-32C checksum");
}

function checkHeader(batch: Buffer): void {
  const attributes = batch.readInt16BE(BATCH.attributes);
  if (attributes & ATTRIBUTE.control) throw invalid("Producers may not write control batches");
  if (attributes & (ATTRIBUTE.appendTime | ATTRIBUTE.deleteHorizon)) {
    throw invalid("Only a broker may set a batch's append time or delete horizon");
  }
  if (baseOffsetOf(batch) !== 0) throw invalid("A new batch must have base offset 0");
  const count = recordCountOf(batch);
  if (count < 1 || count > MAX_RECORD_COUNT) throw invalid(`A batch cannot hold ${count} records`);
  if (count !== offsetCountOf(batch))
    throw invalid("The batch's record count disagrees with its offset range");
  const producerId = producerIdOf(batch);
  if (producerId === -1) {
    if (attributes & ATTRIBUTE.transactional) throw invalid("A transactional batch needs a producer id");
    return;
  }
  if (producerId < 0 || producerId > Number.MAX_SAFE_INTEGER)
    throw invalid("The producer id is out of range");
  if (producerEpochOf(batch) < 0 || baseSequenceOf(batch) < 0) {
    throw invalid("A batch with a producer id needs an epoch and a sequence");
  }
}

/**
 * Throws unless the records are well formed. Lookup by time relies on the max timestamp, so a wrong one is
 * corrected in place, as Kafka does. So are attributes, by which a producer would pass for another protocol.
 * A compressed batch needs its `recordBytes`.
 */
export function checkRecords(batch: Buffer, recordBytes?: Buffer): void {
  const cursor = new RecordCursor(batch, recordBytes);
  let maxTimestamp = -1;
  let hasChanged = false;
  for (let offset = 0; cursor.next(); offset++) {
    if (cursor.offset !== offset) throw invalid("The offsets of a batch's records must count up from 0");
    if (!isTimestamp(cursor.timestamp)) throw invalid(`Record timestamp ${cursor.timestamp} is out of range`);
    if (cursor.timestamp > maxTimestamp) maxTimestamp = cursor.timestamp;
    while (cursor.nextHeader());
    if (cursor.attributes === 0) continue;
    cursor.clearAttributes();
    hasChanged = true;
  }
  if (!hasChanged && maxTimestamp === maxTimestampOf(batch)) return;
  writeInt64(batch, BATCH.maxTimestamp, maxTimestamp);
  sealBatch(batch);
}
