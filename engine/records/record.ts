/**
 * One record of a batch. Every number but the attributes is a zigzag varint, and a length of -1 is null:
 *
 *   length of the rest, int8 attributes, timestamp delta, offset delta, key length, key,
 *   value length, value, header count, then for each header: key length, key, value length, value
 */
export interface RecordHeader {
  readonly key: string;
  /** The name as it is stored, if that is not UTF-8. `key` then has U+FFFD in it. */
  readonly binaryKey?: Buffer;
  readonly value: Buffer | null;
}

export interface NewRecord {
  key: Buffer | null;
  value: Buffer | null;
  headers: readonly RecordHeader[];
  timestamp: number;
}

export interface StoredRecord extends NewRecord {
  offset: number;
}

export const TAG_HEADER = "tag";
export const ID_HEADER = "id";

/** The latest time that a Date can hold. -1 is a record with no timestamp. */
export const MAX_TIMESTAMP = 8.64e15;

/** Here, because `batch-header.ts` loads a native library, which the console's bundle cannot take. */
export const BATCH_HEADER_BYTES = 61;
