const MAX_KEYS = 2 ** 21;
const MAX_KEY_BYTES = 128 * 1024 * 1024;
/** Before each key in the arena: float64 offset, uint32 length. */
const ENTRY_HEADER_BYTES = 12;

/**
 * The latest offset of each key, for one pass of compaction. It compares whole keys, so no collision can
 * lose a record, and lies outside the heap, so a million keys cause no pause.
 */
export class KeyMap {
  size = 0;
  /** For each slot: the key's hash, and its place in the arena plus one. */
  private readonly slots: Int32Array;
  private readonly mask: number;
  private readonly maxKeys: number;
  private arena = Buffer.allocUnsafeSlow(64 * 1024);
  private arenaBytes = 0;

  constructor(expectedKeys: number, maxKeys = MAX_KEYS) {
    this.maxKeys = Math.min(maxKeys, expectedKeys);
    const slotCount = 2 ** Math.ceil(Math.log2(Math.max(16, this.maxKeys * 2)));
    this.slots = new Int32Array(slotCount * 2);
    this.mask = slotCount - 1;
  }

  /** Returns false, changing nothing, for a new key that does not fit. */
  set(bytes: Buffer, start: number, length: number, offset: number): boolean {
    const hash = hashOf(bytes, start, length);
    const slot = this.slotOf(hash, bytes, start, length);
    let at = (this.slots[slot + 1] as number) - 1;
    if (at < 0) {
      at = this.arenaBytes;
      const end = at + ENTRY_HEADER_BYTES + length;
      if (this.size >= this.maxKeys || end > MAX_KEY_BYTES) return false;
      if (end > this.arena.length) this.grow(end);
      this.arena.writeUInt32LE(length, at + 8);
      for (let step = 0; step < length; step++) {
        this.arena[at + ENTRY_HEADER_BYTES + step] = bytes[start + step] as number;
      }
      this.arenaBytes = end;
      this.slots[slot] = hash;
      this.slots[slot + 1] = at + 1;
      this.size++;
    }
    this.arena.writeDoubleLE(offset, at);
    return true;
  }

  /** -1 for a key that it does not hold. */
  get(bytes: Buffer, start: number, length: number): number {
    const at =
      (this.slots[this.slotOf(hashOf(bytes, start, length), bytes, start, length) + 1] as number) - 1;
    return at < 0 ? -1 : this.arena.readDoubleLE(at);
  }

  private slotOf(hash: number, bytes: Buffer, start: number, length: number): number {
    for (let index = hash & this.mask; ; index = (index + 1) & this.mask) {
      const at = (this.slots[index * 2 + 1] as number) - 1;
      if (at < 0 || (this.slots[index * 2] === hash && this.holdsAt(at, bytes, start, length)))
        return index * 2;
    }
  }

  private holdsAt(at: number, bytes: Buffer, start: number, length: number): boolean {
    if (this.arena.readUInt32LE(at + 8) !== length) return false;
    for (let step = 0; step < length; step++) {
      if (this.arena[at + ENTRY_HEADER_BYTES + step] !== bytes[start + step]) return false;
    }
    return true;
  }

  private grow(minBytes: number): void {
    const arena = Buffer.allocUnsafeSlow(Math.max(minBytes, this.arena.length * 4));
    this.arena.copy(arena, 0, 0, this.arenaBytes);
    this.arena = arena;
  }
}

/** Random, so that nobody can choose keys that all fall into one slot. */
const SEED = (Math.random() * 2 ** 32) | 0;

function hashOf(bytes: Buffer, start: number, length: number): number {
  let hash = SEED;
  for (let at = start; at < start + length; at++) {
    hash = Math.imul(hash ^ (bytes[at] as number), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return hash;
}
