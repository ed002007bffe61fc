const FIRST_CAPACITY = 1024;
const RECENT_SLOTS = 1024;

/** The entries of a section that is being built: pairs of a hash and the base offset of a batch. */
export class EntryList {
  count = 0;
  hashes = new Uint32Array(FIRST_CAPACITY);
  offsets = new Float64Array(FIRST_CAPACITY);
  /** Where each of the latest hashes lies, so that a tag on every record of a batch makes one entry. */
  private readonly recent = new Uint32Array(RECENT_SLOTS);

  add(hash: number, offset: number): void {
    const slot = hash & (RECENT_SLOTS - 1);
    const seen = this.recent[slot] as number;
    if (seen < this.count && this.hashes[seen] === hash && this.offsets[seen] === offset) return;
    if (this.count === this.hashes.length) this.grow();
    this.recent[slot] = this.count;
    this.hashes[this.count] = hash;
    this.offsets[this.count++] = offset;
  }

  private grow(): void {
    const { hashes, offsets } = this;
    this.hashes = new Uint32Array(hashes.length * 4);
    this.offsets = new Float64Array(offsets.length * 4);
    this.hashes.set(hashes);
    this.offsets.set(offsets);
  }
}
