import { existsSync } from "node:fs";
import { hasCode, messageOf } from "../../common/errors";
import { firstIndexWhere, firstWhere } from "../../common/search";
import { DiskFile } from "../files/disk-file";
import type { FrameFile } from "../files/frame-file";
import { IndexDamaged } from "../index-damaged";
import { BLOCK_BYTES, ENTRIES_PER_BLOCK, IndexBlock, type SegmentEntry } from "./index-block";

const CACHED_BLOCKS = 2_048;

/** Blocks read from index files, for all segments; the oldest goes first. */
export class BlockCache {
  private readonly blocks = new Map<string, IndexBlock>();
  private nextOwner = 0;

  newOwner(): number {
    return this.nextOwner++;
  }

  get(owner: number, number: number): IndexBlock | undefined {
    return this.blocks.get(`${owner}:${number}`);
  }

  add(owner: number, block: IndexBlock): void {
    if (this.blocks.size >= CACHED_BLOCKS) this.blocks.delete(this.blocks.keys().next().value as string);
    this.blocks.set(`${owner}:${block.number}`, block);
  }
}

/**
 * The offset and time index of one segment. Its newest blocks are in memory. The file holds only entries
 * whose frames are synced and is not synced while the log can give it again.
 */
export class SegmentIndex {
  count = 0;
  last: SegmentEntry | undefined;
  readonly handle: DiskFile;
  private readonly cacheOwner: number;
  private recent: IndexBlock[] = [];
  /** How many entries the file holds. */
  storedCount = 0;
  /** About how much of the log they cover. */
  storedLogBytes = 0;
  isBeingCut = false;

  constructor(
    private readonly file: FrameFile,
    private readonly cache: BlockCache,
  ) {
    this.handle = new DiskFile(file.context.openFiles, file.siblingPath("index"));
    this.cacheOwner = cache.newOwner();
  }

  /** Takes up the stored entries as far as the last block or, if that is torn, the one before. */
  load(): void {
    if (!existsSync(this.handle.path)) return;
    const blockCount = Math.floor(this.handle.sizeNow() / BLOCK_BYTES);
    for (let number = blockCount - 1; number >= Math.max(0, blockCount - 2); number--) {
      const block = new IndexBlock(number);
      this.handle.readNow(block.bytes, number * BLOCK_BYTES);
      if (!block.accept(this.file.salt)) continue;
      this.recent = [block];
      this.last = block.entry(block.count - 1);
      this.count = number * ENTRIES_PER_BLOCK + block.count;
      this.storedCount = this.count;
      return;
    }
  }

  add(entry: SegmentEntry): void {
    if (this.count % ENTRIES_PER_BLOCK === 0)
      this.recent.push(new IndexBlock(this.count / ENTRIES_PER_BLOCK));
    (this.recent[this.recent.length - 1] as IndexBlock).push(entry);
    this.last = entry;
    this.count++;
  }

  /** Writes the entries whose frames are synced. If the disk refuses, they wait in memory for the next call. */
  store(): void {
    if (this.isBeingCut || this.handle.retired) return;
    const { file } = this;
    const parts: Buffer[] = [];
    const firstNumber = Math.floor(this.storedCount / ENTRIES_PER_BLOCK);
    let storedCount = this.storedCount;
    for (const block of this.recent.filter(({ number }) => number >= firstNumber)) {
      const count = firstIndexWhere(block.count, (slot) => block.entry(slot).position >= file.synced);
      if (count === 0) break;
      parts.push(block.sealed(file.salt, count));
      storedCount = block.number * ENTRIES_PER_BLOCK + count;
    }
    if (storedCount <= this.storedCount) return;
    try {
      if (this.storedCount === 0) this.handle.create();
      this.handle.writeNow(parts, firstNumber * BLOCK_BYTES);
    } catch (error) {
      file.context.logger.warn({ file: file.name, error: messageOf(error) }, "An index could not be written");
      return;
    }
    this.storedCount = storedCount;
    this.storedLogBytes = file.synced;
    this.recent = this.recent.filter(({ number }) => (number + 1) * ENTRIES_PER_BLOCK >= storedCount);
  }

  /** For a sealed segment. */
  async makeDurable(): Promise<void> {
    this.store();
    if (this.storedCount < this.count) throw new Error("Its index could not be written");
    await this.handle.sync();
  }

  /** The number of the first entry that passes `test`, which must hold from there on; else `count`. */
  async find(test: (entry: SegmentEntry) => boolean): Promise<number> {
    const { count, last } = this;
    if (!last || !test(last)) return count;
    const oldestRecent = this.recent[0] as IndexBlock;
    const from = test(oldestRecent.entry(0)) ? 0 : oldestRecent.number;
    const number = await firstWhere(from, Math.floor((count - 1) / ENTRIES_PER_BLOCK), async (each) =>
      test((await this.block(each)).entry(ENTRIES_PER_BLOCK - 1)),
    );
    const block = await this.block(number);
    return number * ENTRIES_PER_BLOCK + firstIndexWhere(block.count, (slot) => test(block.entry(slot)));
  }

  async slice(first: number, limit: number): Promise<SegmentEntry[]> {
    const entries: SegmentEntry[] = [];
    const end = Math.min(this.count, first + limit);
    for (let next = first; next < end; ) {
      const block = await this.block(Math.floor(next / ENTRIES_PER_BLOCK));
      for (let slot = next % ENTRIES_PER_BLOCK; slot < block.count && next < end; slot++, next++) {
        entries.push(block.entry(slot));
      }
    }
    return entries;
  }

  /** Ends this object's life, and leaves in the file no entry from `count` on, even after a power cut. */
  async retireAt(count: number): Promise<void> {
    this.isBeingCut = true;
    if (existsSync(this.handle.path)) {
      const wholeBlocks = Math.floor(Math.min(count, this.storedCount) / ENTRIES_PER_BLOCK);
      await this.handle.truncate(wholeBlocks * BLOCK_BYTES);
      await this.handle.sync();
    }
    this.retire();
  }

  retire(): void {
    this.handle.retire();
  }

  remove(): Promise<void> {
    return this.handle.remove();
  }

  private async block(number: number): Promise<IndexBlock> {
    const known =
      this.recent[number - (this.recent[0]?.number ?? 0)] ?? this.cache.get(this.cacheOwner, number);
    if (known) return known;
    const block = new IndexBlock(number);
    await this.handle.read(block.bytes, number * BLOCK_BYTES).catch((error) => {
      if (!hasCode(error, "ENOENT")) throw error;
    });
    if (!block.accept(this.file.salt) || block.count !== ENTRIES_PER_BLOCK) {
      throw new IndexDamaged(this.file.name);
    }
    this.cache.add(this.cacheOwner, block);
    return block;
  }
}
