/**
 * Finds things by the bytes of their topic names, with no string made. Among many names a Map follows a chain of
 * strings, each a miss of the CPU's cache. Here the hashes lie in one array, and only the match is looked at.
 */
import { randomInt } from "node:crypto";
import type { TopicName } from "../wire/topic-name";

const FIRST_SLOTS = 64;
/** It is a cache, so names that were chosen to collide are left out, and slow no search. */
const MAX_PROBES = 32;
const EMPTY = 0;
const SEED = randomInt(2 ** 31);

/** Never `EMPTY`. */
export function hashAt(bytes: Buffer, start: number, end: number): number {
  let hash = SEED;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) | 1;
}

export class NameTable<Item extends { readonly name: TopicName }> {
  private hashes = new Int32Array(FIRST_SLOTS);
  private items = new Array<Item | undefined>(FIRST_SLOTS).fill(undefined);
  private count = 0;

  find(hash: number, bytes: Buffer, start: number, end: number): Item | undefined {
    for (let step = 0; step < MAX_PROBES; step++) {
      const slot = this.slotOf(hash, step);
      const item = this.items[slot];
      if (!item || (this.hashes[slot] === hash && item.name.equals(bytes, start, end))) return item;
    }
    return undefined;
  }

  add(hash: number, item: Item): void {
    if (2 * this.count >= this.hashes.length) this.grow();
    for (let step = 0; step < MAX_PROBES; step++) {
      const slot = this.slotOf(hash, step);
      if (this.hashes[slot] !== EMPTY) continue;
      this.hashes[slot] = hash;
      this.items[slot] = item;
      this.count++;
      return;
    }
  }

  /** From the hash's high bits, which depend on all of the name. */
  private slotOf(hash: number, step: number): number {
    const mask = this.hashes.length - 1;
    return ((hash >>> Math.clz32(mask)) + step) & mask;
  }

  private grow(): void {
    const { hashes, items } = this;
    this.hashes = new Int32Array(2 * hashes.length);
    this.items = new Array<Item | undefined>(2 * hashes.length).fill(undefined);
    this.count = 0;
    for (const [slot, item] of items.entries()) if (item) this.add(hashes[slot] as number, item);
  }
}
