/** The 32-bit hash of an index entry. It is part of the file format. */
import type { Term } from "./types";

export const FIELD = { key: 1, tag: 2, id: 3 } as const satisfies Record<Term["field"], number>;
/** Stands for every term. It marks a batch whose records could not be indexed, which each lookup reads. */
export const ANY_TERM = 0;

const FNV_PRIME = 0x01000193;
const LOGS_PER_GROUP = 64;

/** FNV-1a, started from the field and the log file's salt. */
export function hashTerm(salt: number, field: number, bytes: Buffer, start: number, length: number): number {
  let hash = Math.imul(salt ^ field, FNV_PRIME);
  for (let at = start, end = start + length; at < end; at++) {
    hash = Math.imul(hash ^ (bytes[at] as number), FNV_PRIME);
  }
  return hash;
}

/**
 * Logs with neighbouring ids get neighbouring hashes, and so nearly always one slot: a search of all of a
 * topic's partitions in the shared log then reads each chain once.
 */
export function hashEntry(termHash: number, logId: number): number {
  const group = Math.floor(logId / LOGS_PER_GROUP);
  const mixed = scramble(scramble(termHash) + (group % 2 ** 32));
  return (mixed + (logId - group * LOGS_PER_GROUP)) >>> 0;
}

/** MurmurHash3's finalizer. */
function scramble(value: number): number {
  let hash = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** Stands for the unknown owner of a damaged frame in the shared log. No log has this id. */
export const ANY_LOG = 0;
