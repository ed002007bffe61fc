import { firstIndexWhere } from "../../common/search";
import { SerialByKey } from "../../common/serial";
import type { StorageContext } from "../files/context";
import { FileRetired } from "../files/disk-file";
import { FrameLog } from "../files/frame-log";
import { removeRemoteMark } from "../files/remote-mark";
import { bringHome, evict } from "../files/remote-moves";
import { IndexDamaged } from "../index-damaged";
import { Segment } from "./segment";
import type { BlockCache } from "./segment-index";

/** One log's segments, and every change to which files they are. The last is active; the others are sealed. */
export class SegmentList {
  readonly frames: FrameLog;
  /** Rises before and after each truncation, so that a reader can tell a cut file from a damaged one. */
  truncations = 0;
  private readonly changes = new SerialByKey<0>();
  private changeCount = 0;

  constructor(
    private readonly context: StorageContext,
    private readonly cache: BlockCache,
    readonly directory: string,
    logId: number,
    readonly all: Segment[],
  ) {
    this.frames = new FrameLog(context, {
      directory,
      files: all.map((segment) => segment.file),
      logId,
      onSyncRecorded: (file) => {
        all.findLast((segment) => segment.file === file)?.index.store();
        context.fileEvents.emit("grown", file);
      },
    });
  }

  get active(): Segment | undefined {
    return this.all[this.all.length - 1];
  }

  /** Where in `all` the segment is whose range holds `offset`. */
  indexOf(offset: number): number {
    const { all } = this;
    return Math.max(0, firstIndexWhere(all.length, (at) => (all[at] as Segment).baseOffset > offset) - 1);
  }

  /** The active segment, which is a new one at the log's end unless its name would be the same. */
  roll(): Segment {
    const { active, frames } = this;
    if (active?.baseOffset === frames.endMark) return active;
    const segment = new Segment(frames.roll(frames.endMark), this.cache);
    this.all.push(segment);
    return segment;
  }

  /** Tries again after a file was replaced under `action`, or after rebuilding an index that it found damaged. */
  async reading<Result>(action: () => Promise<Result>): Promise<Result> {
    for (let rebuilds = 0; ; ) {
      const { changeCount } = this;
      try {
        return await action();
      } catch (error) {
        if (error instanceof IndexDamaged && rebuilds++ <= this.all.length) {
          await this.rebuildIndex(error.message);
          continue;
        }
        await this.changes.idle();
        if (!(error instanceof FileRetired) || this.changeCount === changeCount) throw error;
      }
    }
  }

  /** Removes from the newest on, so that a crash leaves a prefix. The log must be synced. */
  cutAt(endOffset: number): Promise<void> {
    return this.change(async () => {
      const at = this.indexOf(endOffset);
      const segment = this.all[at] as Segment;
      await bringHome(segment.file);
      this.truncations++;
      const count = await segment.index.find((entry) => entry.endOffset > endOffset);
      const [firstCut] = await segment.index.slice(count, 1);
      segment.file.startMark = this.frames.startMark;
      segment.file.writeHeader();
      await segment.file.handle.sync();
      while (this.all.length > at + 1) await this.remove(this.all.length - 1);

      await segment.index.retireAt(count);
      await this.syncDirectory();
      this.frames.endMark = endOffset;
      await this.frames.cutActive(firstCut?.position ?? segment.file.size);
      // After the cut, or the key index could be built again from the bytes that it removes.
      await segment.file.dropKeyIndex();
      this.all[at] = await segment.reindexed(endOffset);
      this.truncations++;
    });
  }

  /** The rename is the commit: recovery removes the merged files that a crash leaves behind. */
  install(merged: Segment, replacedCount: number): Promise<void> {
    return this.change(async () => {
      const at = this.indexOf(merged.baseOffset);
      const [first, ...others] = this.all.slice(at, at + replacedCount) as [Segment, ...Segment[]];
      await first.index.remove();
      const renaming = merged.file.handle.replace(first.file.handle);
      this.all.splice(at, replacedCount, merged);
      this.frames.files.splice(at, replacedCount, merged.file);
      merged.index.store();
      await Promise.all([renaming, first.file.dropKeyIndex()]);
      await removeRemoteMark(first.file);
      for (const segment of others) await segment.remove();
      this.context.fileEvents.emit("grown", merged.file);
    });
  }

  /** Removes the segments that end at or before `offset`, but none that is still being written. */
  removeBefore(offset: number): Promise<void> {
    return this.change(async () => {
      const isDone = (next: Segment | undefined): boolean =>
        !next || next.baseOffset > offset || next.file.allocated === 0;
      while (!isDone(this.all[1])) await this.remove(0);
    });
  }

  seal(segment: Segment): Promise<void> {
    return this.change(async () => {
      if (segment === this.active && !this.frames.abandoned) this.roll();
    });
  }

  /** Leaves a sealed segment's frames to the mirror, if `isMirrored` still holds in its turn. */
  evict(segment: Segment, isMirrored: () => boolean): Promise<void> {
    return this.change(async () => {
      if (segment === this.active || !this.all.includes(segment)) return;
      // Building it again would take the mirror, which a start must not need.
      await segment.index.makeDurable();
      if (isMirrored()) await evict(segment.file);
    });
  }

  removeAll(): Promise<void> {
    return this.change(async () => {
      while (this.all.length > 0) await this.remove(0);
    });
  }

  private rebuildIndex(fileName: string): Promise<void> {
    const segment = this.all.find(({ file }) => file.name === fileName);
    return this.change(async () => {
      if (!segment || !this.all.includes(segment)) return;
      this.context.logger.warn({ file: fileName }, "Rebuilding a damaged index from its log");
      if (segment === this.active) this.roll();
      await this.frames.sync();
      await segment.index.remove();
      const at = this.all.indexOf(segment);
      this.all[at] = await segment.reindexed((this.all[at + 1] as Segment).baseOffset);
    });
  }

  private change(action: () => Promise<void>): Promise<void> {
    return this.changes.run(0, () => action().finally(() => this.changeCount++));
  }

  private async remove(at: number): Promise<void> {
    const [segment] = this.all.splice(at, 1);
    this.frames.files.splice(at, 1);
    await segment?.remove();
  }

  private syncDirectory(): Promise<void> {
    return this.context.disk.syncDirectory(this.directory);
  }
}
