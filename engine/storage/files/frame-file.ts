/**
 * A log file: a header, then frames, then perhaps zeros written ahead. The header, little-endian:
 *
 *    0 "BRMQ"                  12 uint32 a position up to which the file was synced
 *    4 uint32 format version   16 float64 end mark: its log's end offset at that position
 *    8 uint32 salt             24 float64 start mark: its log's start offset
 *                              32 uint32 CRC-32C of the above
 *                              36 uint32 how often the file was cut short, by which a mirror tells its copy is stale
 *
 * The header lies in one sector, so rewriting it is atomic. It is synced before any frame is written, and
 * its synced position is set only after that sync, so a bad frame below that position is damage and never a
 * torn write. The marks serve `segment` logs alone.
 */
import { randomInt } from "node:crypto";
import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { crc32c } from "../../common/checksum";
import { type BrokerError, hasCode } from "../../common/errors";
import { refuseLaterFormat } from "../../common/stored-format";
import type { StorageContext } from "./context";
import { makeDurableDirectory } from "./disk";
import { DiskFile } from "./disk-file";
import { loadRemoteMark, removeRemoteMark } from "./remote-mark";

export const FORMAT_VERSION = 1;
export const FILE_HEADER_BYTES = 40;
const MAGIC = "BRMQ";
const CHECKSUM_AT = 32;
/** Bytes this close behind a write this recent are in the page cache. */
const HOT_BYTES = 64 * 1024 * 1024;
const HOT_MS = 10_000;
/** The page cache pays for itself while a quarter of what is written is read. */
const CREDIT_PER_BYTE_READ = 4;
const MAX_CREDIT_BYTES = 256 * 1024 * 1024;
/** A longer copy is worth handing to another core. */
const INLINE_READ_BYTES = 256 * 1024;

export const numberedName = (number: number): string => String(number).padStart(20, "0");

/** The numbers that name the log files of a folder, in order. */
export function logFileNumbers(directory: string): number[] {
  return readdirSync(directory)
    .filter((name) => /^\d{20}\.log$/.test(name))
    .map((name) => Number.parseInt(name, 10))
    .sort((a, b) => a - b);
}

/** The newest file may have been made just before the mark moved. */
export const startMarkOf = (files: readonly FrameFile[]): number =>
  files.reduce((highest, { startMark }) => Math.max(highest, startMark), 0);

export function nothingIfLost(error: unknown): number {
  if (hasCode(error, "ENOENT") || hasCode(error, "EIO")) return 0;
  throw error;
}

export class FrameFile {
  readonly handle: DiskFile;
  salt = randomInt(2 ** 32);
  /** Where the frames end. Invariant: synced <= written <= size. */
  size = FILE_HEADER_BYTES;
  written = FILE_HEADER_BYTES;
  synced = FILE_HEADER_BYTES;
  /** The length on disk, zeros included; 0 until the file exists. */
  allocated = 0;
  endMark = 0;
  startMark = 0;
  cuts = 0;
  /** False when the header on disk failed its checksum, so that the marks are not known. */
  hasHeader = true;
  writtenAt = Number.NEGATIVE_INFINITY;
  /** How much more is to be written through the page cache, for the sake of readers. The next file inherits it. */
  cacheCreditBytes = 0;
  /** Where the last write ends that skipped the page cache. */
  uncachedEnd = 0;

  constructor(
    readonly context: StorageContext,
    readonly directory: string,
    readonly number: number,
    /** The one log that the file belongs to; absent where frames name their targets. */
    readonly logId?: number,
    extension = "log",
  ) {
    this.handle = new DiskFile(context.openFiles, this.siblingPath(extension));
  }

  /** Relative to the data folder. */
  get name(): string {
    return relative(this.context.dataDir, this.handle.path);
  }

  /** How much of it only the mirror holds. */
  get remoteBytes(): number {
    return (this.handle.remote?.below ?? FILE_HEADER_BYTES) - FILE_HEADER_BYTES;
  }

  /** Whether what is written now is likely to be read soon. A mirror reads everything. */
  get hasReaders(): boolean {
    return this.context.remoteFiles !== undefined || this.cacheCreditBytes > 0;
  }

  siblingPath(extension: string): string {
    return join(this.directory, `${numberedName(this.number)}.${extension}`);
  }

  async create(): Promise<void> {
    const { disk } = this.context;
    await makeDurableDirectory(disk, this.directory);
    this.handle.create();
    // The start mark may move meanwhile, and the file before this one may go as soon as this one exists.
    for (let syncedMark = -1; syncedMark !== this.startMark; ) {
      syncedMark = this.startMark;
      this.writeHeader();
      await this.handle.sync();
      await disk.syncDirectory(dirname(this.handle.path));
    }
    this.allocated = FILE_HEADER_BYTES;
  }

  /** Returns false, having learned only the length, when the header fails its checksum. */
  readHeader(): boolean {
    this.allocated = this.handle.sizeNow();
    const header = Buffer.alloc(FILE_HEADER_BYTES);
    this.handle.readNow(header, 0);
    const checksum = crc32c(header.subarray(0, CHECKSUM_AT));
    if (header.toString("latin1", 0, 4) !== MAGIC || header.readUInt32LE(CHECKSUM_AT) !== checksum)
      return false;
    refuseLaterFormat(this.name, header.readUInt32LE(4), FORMAT_VERSION);
    this.salt = header.readUInt32LE(8);
    this.synced = header.readUInt32LE(12);
    this.endMark = header.readDoubleLE(16);
    this.startMark = header.readDoubleLE(24);
    this.cuts = header.readUInt32LE(36);
    loadRemoteMark(this);
    return true;
  }

  writeHeader(): void {
    const header = Buffer.alloc(FILE_HEADER_BYTES);
    header.write(MAGIC, "latin1");
    header.writeUInt32LE(FORMAT_VERSION, 4);
    header.writeUInt32LE(this.salt, 8);
    header.writeUInt32LE(this.synced, 12);
    header.writeDoubleLE(this.endMark, 16);
    header.writeDoubleLE(this.startMark, 24);
    header.writeUInt32LE(crc32c(header.subarray(0, CHECKSUM_AT)), CHECKSUM_AT);
    header.writeUInt32LE(this.cuts, 36);
    this.handle.writeNow([header], 0);
  }

  /** Takes all up to `position` as the file's synced content. */
  endAt(position: number): void {
    this.size = position;
    this.written = position;
    this.synced = position;
  }

  /** Returns how many bytes it read: none from a file that is gone or that the device cannot read. */
  readWritten(into: Buffer, position: number): number | Promise<number> {
    this.cacheCreditBytes = Math.min(
      MAX_CREDIT_BYTES,
      this.cacheCreditBytes + CREDIT_PER_BYTE_READ * into.length,
    );
    if (into.length > INLINE_READ_BYTES || !this.isHot(position))
      return this.handle.read(into, position).catch(nothingIfLost);
    try {
      return this.handle.readNow(into, position);
    } catch (error) {
      return nothingIfLost(error);
    }
  }

  /** Whether reading at `position` will find the page cache, and so may block the loop. */
  private isHot(position: number): boolean {
    if (position < Math.max(this.uncachedEnd, this.handle.remote?.below ?? 0)) return false;
    return this.written - position < HOT_BYTES && performance.now() - this.writtenAt < HOT_MS;
  }

  /** Reports damage, and returns the error to give whoever wanted those bytes. */
  damagedAt(position: number): BrokerError {
    return this.context.health.reportDamage(this.name, position);
  }

  /** Drops the key index, which describes bytes that have changed or are about to. */
  async dropKeyIndex(): Promise<void> {
    this.context.fileEvents.emit("invalidated", this);
    await this.context.disk.remove(this.siblingPath("keys"));
  }

  async remove(): Promise<void> {
    // The removal starts first, since it retires the file before the key index hears of it.
    await Promise.all([this.handle.remove(), this.dropKeyIndex()]);
    await removeRemoteMark(this);
    this.context.health.forget(this.name);
  }
}
