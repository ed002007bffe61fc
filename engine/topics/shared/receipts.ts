/**
 * What became of a node's latest request, stored in the table with its changes, so that any leader gives a retry
 * the same answer. The key is RECEIPT_PREFIX and the node's id. The value is big-endian:
 *
 *   0 uint8 version (1)    1 int64 incarnation    9 int64 request number    17 a byte for each write: 1 if made
 */
import { readInt64, writeInt64 } from "../../records/batch-header";
import type { Serial } from "./protocol";

export const RECEIPT_PREFIX = "\0\0receipt:";
const VERSION = 1;
const AT = { incarnation: 1, number: 9, outcomes: 17 } as const;

export interface Receipt extends Omit<Serial, "nodeId"> {
  readonly outcomes: Uint8Array;
}

export function encodeReceipt({ incarnation, number, outcomes }: Receipt): Buffer {
  const value = Buffer.alloc(AT.outcomes + outcomes.length, VERSION);
  writeInt64(value, AT.incarnation, incarnation);
  writeInt64(value, AT.number, number);
  value.set(outcomes, AT.outcomes);
  return value;
}

export const decodeReceipt = (value: Buffer): Receipt => ({
  incarnation: readInt64(value, AT.incarnation),
  number: readInt64(value, AT.number),
  outcomes: value.subarray(AT.outcomes),
});
