/**
 * The control batch that ends a transaction in one partition. It has one record, big-endian:
 *
 *   key    int16 version (0), int16 type (0 abort, 1 commit)
 *   value  int16 version (0), int32 coordinator epoch (0), int64 the transaction's number
 *
 * Clients read only the key. The number is ours: it counts a producer's transactions, so it tells a marker that
 * comes late or twice from the next one, whichever coordinator sent it.
 */
import { ATTRIBUTE, BATCH, readInt64, sealBatch, writeInt64 } from "./batch-header";
import { buildBatch } from "./build-batch";
import { RecordCursor } from "./record-cursor";

const TYPE_AT = 3;
const NUMBER_AT = 6;

export interface Marker {
  readonly producerId: number;
  readonly producerEpoch: number;
  /** From 1. */
  readonly number: number;
  readonly commits: boolean;
}

export function markerBatch(
  { producerId, producerEpoch, number, commits }: Marker,
  timestamp: number,
): Buffer {
  const key = Buffer.from([0, 0, 0, Number(commits)]);
  const value = Buffer.alloc(NUMBER_AT + 8);
  writeInt64(value, NUMBER_AT, number);
  const batch = buildBatch([{ key, value, headers: [], timestamp }], { producerId, producerEpoch });
  batch.writeInt16BE(ATTRIBUTE.transactional | ATTRIBUTE.control, BATCH.attributes);
  return sealBatch(batch);
}

export function readMarker(batch: Buffer): Pick<Marker, "number" | "commits"> {
  const cursor = new RecordCursor(batch);
  cursor.next();
  return {
    number: readInt64(batch, cursor.valueStart + NUMBER_AT),
    commits: batch[cursor.keyStart + TYPE_AT] === 1,
  };
}
