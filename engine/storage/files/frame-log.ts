/**
 * An append-only run of files with group commit, under both disk engines and the catalog.
 *
 * Appends gather in memory for one turn of the loop and go out in one write. One sync is in flight at a time
 * and covers only what was written before it began. A failed sync is final: Linux marks the pages clean, so
 * a second try would report success for bytes that never reached the disk.
 */
import { relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { borrowBuffer, giveBack } from "../../common/buffer-pool";
import { type BrokerError, hasCode } from "../../common/errors";
import { placeBatch } from "../../records/batch-header";
import type { AppendOptions, ProgressListener, WriteProgress } from "../types";
import type { StorageContext } from "./context";
import { Frame, type FrameContent, frameSizeOf } from "./frame";
import { FrameFile } from "./frame-file";

const INTERVAL_SYNC_MS = 1_000;
const RECORD_SYNC_MS = 200;
const DISK_FULL_RETRY_MS = 250;
/** Up to this size a write is made on the loop. */
const INLINE_WRITE_BYTES = 512 * 1024;
const MIN_CHUNK_BYTES = 64 * 1024;
const MAX_CHUNK_BYTES = 1024 * 1024;
/** A sync this small is mostly the cost of recording a longer file, which zeros written ahead avoid. */
const SMALL_SYNC_BYTES = 32 * 1024;
const ZEROS = Buffer.alloc(1024 * 1024);
const MIN_ZERO_BYTES = 32 * 1024;

const isDiskFull = (error: unknown): boolean => hasCode(error, "ENOSPC") || hasCode(error, "EDQUOT");

/** Frames that wait to be written to one file. An empty chunk only opens its file. */
interface Chunk {
  readonly file: FrameFile;
  readonly frame: Frame;
  length: number;
  /** Of its last frame. */
  ticket: number;
  endMark: number;
}

export interface FrameLogOptions {
  readonly directory: string;
  /** As recovery left them. */
  readonly files: FrameFile[];
  readonly logId?: number;
  /** Called a few times a second while `file.synced` moves. */
  readonly onSyncRecorded?: (file: FrameFile) => void;
}

export class FrameLog implements WriteProgress {
  readonly files: FrameFile[];
  appended = 0;
  written = 0;
  synced = 0;
  failure: BrokerError | undefined;
  /** The owner's end offset, which goes into the file's header once all before it is synced. */
  endMark = 0;

  private chunks: Chunk[] = [];
  private pendingBytes = 0;
  /** The file that the last write went to. */
  private current: FrameFile | undefined;
  private writtenEndMark = 0;
  private writeWanted = 0;
  private syncWanted = 0;
  private writing = false;
  private syncing = false;
  private closing = false;
  private listeners = new Set<ProgressListener>();
  private intervalTimer: NodeJS.Timeout | undefined;
  private recordTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: StorageContext,
    private readonly options: FrameLogOptions,
  ) {
    this.files = options.files;
    this.current = this.active;
  }

  get active(): FrameFile | undefined {
    return this.files[this.files.length - 1];
  }

  get usedBytes(): number {
    return this.files.reduce((sum, file) => sum + file.size, 0);
  }

  /** Starts a new file, which later appends go to. */
  roll(number: number): FrameFile {
    if (this.failure) throw this.failure;
    const file = new FrameFile(this.context, this.options.directory, number, this.options.logId);
    file.startMark = this.active?.startMark ?? 0;
    file.endMark = this.endMark;
    this.files.push(file);
    this.enqueued(this.addChunk(file, 0), "always");
    return file;
  }

  /**
   * Adds a frame to the active file and returns its position there. With `baseOffset`, the copy of the
   * batch gets that offset and the first stamp's epoch.
   */
  append(content: FrameContent, flush: AppendOptions["flush"], baseOffset?: number): number {
    if (this.failure) throw this.failure;
    const file = this.active as FrameFile;
    const size = frameSizeOf(content);
    let chunk = this.chunks[this.chunks.length - 1];
    if (!chunk || chunk.length + size > chunk.frame.bytes.length) chunk = this.addChunk(file, size);

    const { frame } = chunk;
    frame.at = chunk.length;
    frame.write(content);
    if (baseOffset !== undefined) {
      placeBatch(frame.bytes, frame.payloadAt, baseOffset, content.stamps[0]?.epoch ?? 0);
    }
    frame.seal(file.salt);
    chunk.length += size;
    file.size += size;
    this.pendingBytes += size;
    this.context.backlog.add(size);
    this.enqueued(chunk, flush);
    return file.size - size;
  }

  notifyOnce(listener: ProgressListener): void {
    this.listeners.add(listener);
  }

  sync(): Promise<void> {
    const ticket = this.appended;
    this.syncWanted = ticket;
    this.startSync();
    return this.until(() => this.synced >= ticket);
  }

  /** Resolves when all that was appended so far can be read from the files. */
  write(): Promise<void> {
    const ticket = this.appended;
    this.writeWanted = ticket;
    this.scheduleWrite();
    return this.until(() => this.written >= ticket);
  }

  /** Makes a change to the active file's start mark durable. */
  async syncHeader(): Promise<void> {
    await this.sync();
    await this.orFail(async () => {
      const file = this.current as FrameFile;
      file.writeHeader();
      await file.handle.sync();
    });
  }

  /** Makes the active file, after later ones were removed, end at `position`. Nothing may be in flight. */
  async cutActive(position: number): Promise<void> {
    const file = this.active as FrameFile;
    this.current = file;
    this.writtenEndMark = this.endMark;
    file.endMark = this.endMark;
    file.endAt(position);
    // The header first: a file shorter than its header says would look damaged.
    await this.syncHeader();
    await this.orFail(async () => {
      await file.handle.truncate(position);
      await file.handle.sync();
    });
    file.allocated = position;
  }

  async close(): Promise<void> {
    this.closing = true;
    const changed = this.appended > 0;
    // Both report a failure through `health`, and closing goes on.
    await this.sync().catch(() => {});
    clearTimeout(this.intervalTimer);
    clearTimeout(this.recordTimer);
    const file = this.current;
    if (changed && file && !this.failure) await this.orFail(() => this.finish(file)).catch(() => {});
  }

  private addChunk(file: FrameFile, minBytes: number): Chunk {
    // Powers of two, so that the pool has few sizes to keep.
    const wantedBytes = Math.max(MIN_CHUNK_BYTES, minBytes, Math.min(this.pendingBytes, MAX_CHUNK_BYTES));
    const frame = new Frame(borrowBuffer(2 ** Math.ceil(Math.log2(wantedBytes))));
    const chunk = { file, frame, length: 0, ticket: 0, endMark: 0 };
    this.chunks.push(chunk);
    return chunk;
  }

  private enqueued(chunk: Chunk, flush: AppendOptions["flush"]): void {
    chunk.ticket = ++this.appended;
    chunk.endMark = this.endMark;
    if (flush === "always") {
      this.syncWanted = this.appended;
    } else {
      this.writeWanted = this.appended;
      this.intervalTimer ??= setTimeout(this.syncOnInterval, INTERVAL_SYNC_MS).unref();
    }
    this.scheduleWrite();
  }

  private readonly syncOnInterval = (): void => {
    this.intervalTimer = undefined;
    this.syncWanted = this.appended;
    this.startSync();
  };

  /** A small write that only the next sync is waiting for can wait with it, and grow meanwhile. */
  private get shouldWrite(): boolean {
    if (this.chunks.length === 0 || this.failure) return false;
    return !this.syncing || this.writeWanted > this.written || this.pendingBytes > INLINE_WRITE_BYTES;
  }

  private scheduleWrite(): void {
    if (this.writing || !this.shouldWrite) return;
    this.writing = true;
    setImmediate(this.writeChunks);
  }

  private readonly writeChunks = async (): Promise<void> => {
    try {
      while (this.shouldWrite) {
        const { file } = this.chunks[0] as Chunk;
        const others = this.chunks.findIndex((chunk) => chunk.file !== file);
        const run = this.chunks.splice(0, others < 0 ? this.chunks.length : others);
        if (file !== this.current) await this.moveTo(file);
        const bytes = run.reduce((sum, chunk) => sum + chunk.length, 0);
        try {
          await this.writeRun(file, run, bytes);
        } catch (error) {
          await this.retryWhileFull(error, () => this.writeRun(file, run, bytes));
        }
        this.wrote(file, run, bytes);
      }
    } catch (error) {
      this.fail(error);
    }
    this.writing = false;
  };

  private writeRun(file: FrameFile, run: readonly Chunk[], bytes: number): Promise<void> | undefined {
    const parts: Uint8Array[] = run.map((chunk) => chunk.frame.bytes.subarray(0, chunk.length));
    const end = file.written + bytes;
    if (bytes > INLINE_WRITE_BYTES) return file.handle.write(parts, file.written);
    const writesAhead = end > file.allocated && bytes < SMALL_SYNC_BYTES && this.syncWanted > this.written;
    const zeroBytes = writesAhead ? Math.min(ZEROS.length, Math.max(MIN_ZERO_BYTES, Math.floor(end / 4))) : 0;
    if (writesAhead) parts.push(ZEROS.subarray(0, zeroBytes));
    file.handle.writeNow(parts, file.written);
    file.allocated = Math.max(file.allocated, end + zeroBytes);
    return undefined;
  }

  private wrote(file: FrameFile, run: readonly Chunk[], bytes: number): void {
    const last = run[run.length - 1] as Chunk;
    file.written += bytes;
    file.allocated = Math.max(file.allocated, file.written);
    file.writtenAt = performance.now();
    this.written = last.ticket;
    this.writtenEndMark = last.endMark;
    for (const chunk of run) giveBack(chunk.frame.bytes);
    if (this.failure) return;
    this.pendingBytes -= bytes;
    this.context.backlog.remove(bytes);
    this.startSync();
    this.notify();
  }

  /** Recovery relies on a file being whole and synced before the next one exists. */
  private async moveTo(next: FrameFile): Promise<void> {
    const previous = this.current;
    if (previous) {
      this.syncWanted = Math.max(this.syncWanted, this.written);
      this.startSync();
      await this.until(() => this.synced >= this.written);
      await this.finish(previous);
    }
    await next.create().catch((error) => this.retryWhileFull(error, () => next.create()));
    this.current = next;
  }

  /** Drops the zeros written ahead, and records that all is synced. */
  private async finish(file: FrameFile): Promise<void> {
    await file.handle.truncate(file.written);
    file.allocated = file.written;
    this.recordSync(file);
    await file.handle.sync();
  }

  /** Unlike a sync, a write can be tried again: the frames stay queued and their acks wait. */
  private async retryWhileFull(firstError: unknown, attempt: () => Promise<void> | undefined): Promise<void> {
    const { health } = this.context;
    health.stalledWrites++;
    try {
      for (let error = firstError; ; ) {
        if (this.closing || !isDiskFull(error)) throw error;
        await sleep(DISK_FULL_RETRY_MS);
        try {
          return await attempt();
        } catch (nextError) {
          error = nextError;
        }
      }
    } finally {
      health.stalledWrites--;
    }
  }

  private startSync(): void {
    if (this.syncing || this.failure || this.synced >= Math.min(this.syncWanted, this.written)) return;
    const file = this.current as FrameFile;
    const { written, writtenEndMark } = this;
    const position = file.written;
    this.syncing = true;
    file.handle.sync().then(
      () => {
        this.syncing = false;
        if (this.failure) return;
        this.synced = written;
        file.synced = position;
        file.endMark = writtenEndMark;
        this.recordTimer ??= setTimeout(this.recordCurrentSync, RECORD_SYNC_MS).unref();
        this.startSync();
        this.scheduleWrite();
        this.notify();
      },
      (error) => this.fail(error),
    );
  }

  private readonly recordCurrentSync = (): void => {
    this.recordTimer = undefined;
    try {
      if (this.current && !this.current.handle.retired && !this.failure) this.recordSync(this.current);
    } catch (error) {
      this.fail(error);
    }
  };

  private recordSync(file: FrameFile): void {
    try {
      file.writeHeader();
    } catch (error) {
      // A copy-on-write file system needs space even for this. The older record is still true.
      if (!isDiskFull(error)) throw error;
    }
    this.options.onSyncRecorded?.(file);
  }

  private until(isReached: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const listener: ProgressListener = {
        onProgress: () => {
          if (isReached()) resolve();
          else if (this.failure) reject(this.failure);
          else this.notifyOnce(listener);
        },
      };
      listener.onProgress();
    });
  }

  private notify(): void {
    if (this.listeners.size === 0) return;
    const listeners = this.listeners;
    this.listeners = new Set();
    for (const listener of listeners) listener.onProgress();
  }

  private async orFail(action: () => Promise<void>): Promise<void> {
    try {
      await action();
    } catch (error) {
      throw this.fail(error);
    }
  }

  private fail(cause: unknown): BrokerError {
    if (this.failure) return this.failure;
    const { health, backlog, dataDir } = this.context;
    this.failure = health.reportFailure(relative(dataDir, this.options.directory), cause);
    backlog.remove(this.pendingBytes);
    this.pendingBytes = 0;
    this.chunks = [];
    this.notify();
    return this.failure;
  }
}
