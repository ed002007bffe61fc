import { basename, dirname, join } from "node:path";
import type { StorageContext } from "../../storage/files/context";
import { DiskFile } from "../../storage/files/disk-file";
import { FILE_HEADER_BYTES, FrameFile } from "../../storage/files/frame-file";
import { saveRemoteMark } from "../../storage/files/remote-mark";
import type { FileEntry } from "../format/manifest";
import { sealIndex, writeEntries } from "./index-layout";

/** One file of a folder that is being restored. Positions count as in its manifest entry. */
export class CopiedFile {
  /** The disk has this range. */
  from: number;
  to: number;
  /** For a segment's index: how much of its log it covers. */
  indexedBytes = 0;
  isSynced = false;
  readonly handle: DiskFile;
  private readonly log: FrameFile | undefined;

  /** Its folder must exist. */
  constructor(
    context: StorageContext,
    readonly name: string,
    public entry: FileEntry,
  ) {
    const path = join(context.dataDir, name);
    this.log = entry.header && new FrameFile(context, dirname(path), Number.parseInt(basename(name), 10));
    this.handle = this.log?.handle ?? new DiskFile(context.openFiles, path);
    this.handle.create();
    this.from = this.to = this.log ? entry.length : 0;
  }

  get isSegmentIndex(): boolean {
    return this.name.endsWith(".index");
  }

  write(parts: Buffer[], position: number): Promise<void> {
    this.isSynced = false;
    if (this.isSegmentIndex) return writeEntries(this.handle, Buffer.concat(parts), position);
    return this.handle.write(parts, position + (this.log ? FILE_HEADER_BYTES : 0));
  }

  /** When all from `from` to the entry's end has been written. */
  async onArrived(from: number): Promise<void> {
    const { length, id } = this.entry;
    if (this.isSegmentIndex && this.to < length)
      this.indexedBytes =
        (await sealIndex(this.handle, Number.parseInt(id, 10), this.to, length)) - FILE_HEADER_BYTES;
    this.from = Math.min(this.from, from);
    this.to = length;
  }

  async sync(): Promise<void> {
    if (!this.isSynced) await this.handle.sync();
    this.isSynced = true;
  }

  async finish(): Promise<void> {
    const { log, entry } = this;
    if (log && entry.header) {
      [log.salt, log.cuts, log.endMark, log.startMark] = entry.header;
      log.endAt(FILE_HEADER_BYTES + entry.length);
      log.writeHeader();
      // A stretch that was skipped as damaged may have left it short.
      if (this.from < entry.length) await this.handle.truncate(log.size);
      if (this.from > 0) await saveRemoteMark(log, FILE_HEADER_BYTES + this.from);
      this.isSynced = false;
    }
    await this.sync();
  }
}
