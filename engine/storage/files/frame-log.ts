/**
 * An append-only run of files with group commit, under both disk engines and the catalog.
 *
 * Appends gather in memory for one turn of the loop and go out in one write. One sync is in flight at a time
 * and covers only what was written before it began. A failed sync is final: Linux marks the pages clean, so
 * a second try would report success for bytes that never reached the disk.
 */
import { relative } from "node:path";
import { BrokerError } from "../../common/errors";
import type { AppendOptions, ProgressListener, WriteProgress } from "../types";
import type { StorageContext } from "./context";
import type { FrameContent } from "./frame";
import { FrameFile } from "./frame-file";
import { type FrameRun, PendingFrames } from "./pending-frames";
import { INLINE_WRITE_BYTES, isDiskFull, retryWhileFull, writeRun } from "./write-run";

const INTERVAL_SYNC_MS = 1_000;
const RECORD_SYNC_MS = 200;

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
  mirrored: number | undefined;
  failure: BrokerError | undefined;
  /** The owner's end offset, which goes into the file's header once all before it is synced. */
  endMark = 0;
  /** The owner's start offset, which `syncHeader` makes durable. */
  startMark = 0;
  /** The log is about to be removed, so a write that finds no space fails instead of waiting. */
  abandoned = false;

  private readonly pending: PendingFrames;
  /** The file that the last write went to. */
  private current: FrameFile | undefined;
  private writtenEndMark = 0;
  private writeWanted = 0;
  private syncWanted = 0;
  private syncsEnded = 0;
  private syncsWanted = 0;
  private writing = false;
  private syncing = false;
  private isRecordDue = false;
  private listeners = new Set<ProgressListener>();
  private intervalTimer: NodeJS.Timeout | undefined;
  private recordTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly context: StorageContext,
    private readonly options: FrameLogOptions,
  ) {
    this.files = options.files;
    this.mirrored = context.hurryMirror && 0;
    this.current = this.active;
    this.pending = new PendingFrames(context.backlog);
  }

  get active(): FrameFile | undefined {
    return this.files[this.files.length - 1];
  }

  get usedBytes(): number {
    return this.files.reduce((sum, file) => sum + file.size - file.remoteBytes, 0);
  }

  /** Starts a new file, which later appends go to. */
  roll(number: number): FrameFile {
    if (this.failure) throw this.failure;
    const file = new FrameFile(this.context, this.options.directory, number, this.options.logId);
    file.startMark = this.startMark;
    file.endMark = this.endMark;
    file.cacheCreditBytes = this.active?.cacheCreditBytes ?? 0;
    this.files.push(file);
    this.pending.open(file, ++this.appended);
    this.enqueued("always");
    return file;
  }

  /**
   * Adds a frame to the active file and returns its position there. With `baseOffset`, the copy of the
   * batch gets that offset and the first stamp's epoch.
   */
  append(content: FrameContent, flush: AppendOptions["flush"], baseOffset?: number): number {
    if (this.failure) throw this.failure;
    const file = this.active as FrameFile;
    const position = file.size;
    this.pending.add(file, content, ++this.appended, this.endMark, baseOffset);
    this.enqueued(flush);
    return position;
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

  whenMirrored(ticket: number): Promise<void> {
    return this.until(() => (this.mirrored ?? ticket) >= ticket);
  }

  onMirrored(ticket: number): void {
    if (this.mirrored === undefined || ticket <= this.mirrored) return;
    this.mirrored = ticket;
    this.notify();
  }

  /** For a stop that the mirror holds up. */
  stopWaitingForMirror(): void {
    this.failure ??= new BrokerError("OUTCOME_UNKNOWN", "The node stopped before the mirror held the write");
    this.notify();
  }

  /** Resolves when all that was appended so far can be read from the files. */
  write(): Promise<void> {
    const ticket = this.appended;
    this.writeWanted = ticket;
    this.scheduleWrite();
    return this.until(() => this.written >= ticket);
  }

  /** Makes `startMark` durable. It waits for no write, and takes its turn with the syncs. */
  async syncHeader(): Promise<void> {
    for (const file of this.files) file.startMark = this.startMark;
    if (this.failure) throw this.failure;
    const file = this.current;
    if (!file) return;
    await this.orFail(async () => file.writeHeader());
    // A sync in flight began too early to cover it.
    const syncCount = this.syncsEnded + (this.syncing ? 2 : 1);
    this.syncsWanted = syncCount;
    this.startSync();
    await this.until(() => this.syncsEnded >= syncCount);
  }

  /** Makes the active file, after later ones were removed, end at `position`. Nothing may be in flight. */
  async cutActive(position: number): Promise<void> {
    const file = this.active as FrameFile;
    this.current = file;
    file.endMark = this.endMark;
    file.endAt(position);
    file.cuts++;
    // The header first: a file shorter than its header says would look damaged.
    await this.syncHeader();
    await this.orFail(async () => {
      await file.handle.truncate(position);
      await file.handle.sync();
    });
    file.allocated = position;
  }

  async close(): Promise<void> {
    const changed = this.appended > 0;
    // Both report a failure through `health`, and closing goes on.
    await this.sync().catch(() => {});
    clearTimeout(this.intervalTimer);
    clearTimeout(this.recordTimer);
    const file = this.current;
    if (changed && file && !this.failure) await this.orFail(() => this.finish(file)).catch(() => {});
    // No later cut has this log, and those who wait hear that their topic is gone.
    if (this.abandoned) this.onMirrored(this.appended);
  }

  private enqueued(flush: AppendOptions["flush"]): void {
    if (flush === "always" || this.mirrored !== undefined) {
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
    if (this.pending.isEmpty || this.failure) return false;
    return !this.syncing || this.writeWanted > this.written || this.pending.bytes > INLINE_WRITE_BYTES;
  }

  private scheduleWrite(): void {
    if (this.writing || !this.shouldWrite) return;
    this.writing = true;
    setImmediate(this.writeChunks);
  }

  private readonly writeChunks = async (): Promise<void> => {
    try {
      while (this.shouldWrite) {
        const run = this.pending.take();
        if (run.file !== this.current) await this.moveTo(run.file);
        await this.persistently(() => writeRun(run, this.syncWanted > this.written));
        this.wrote(run);
      }
    } catch (error) {
      this.fail(error);
    }
    this.writing = false;
    if (this.isRecordDue) this.recordCurrentSync();
  };

  private persistently(attempt: () => Promise<void> | undefined): Promise<void> {
    const { health } = this.context;
    return retryWhileFull(health, () => this.abandoned || health.shuttingDown, attempt);
  }

  private wrote(run: FrameRun): void {
    const { file } = run;
    file.written += run.bytes;
    file.allocated = Math.max(file.allocated, file.written);
    file.writtenAt = performance.now();
    file.cacheCreditBytes = Math.max(0, file.cacheCreditBytes - run.bytes);
    this.written = run.ticket;
    this.writtenEndMark = run.endMark;
    this.pending.release(run);
    if (this.isRecordDue) this.recordCurrentSync();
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
    await this.persistently(() => next.create());
    this.current = next;
  }

  /** Drops the zeros written ahead, and records that all is synced. */
  private async finish(file: FrameFile): Promise<void> {
    await file.handle.truncate(file.written);
    file.allocated = file.written;
    this.recordSync(file);
    await file.handle.sync();
  }

  private startSync(): void {
    const isWanted =
      this.synced < Math.min(this.syncWanted, this.written) || this.syncsEnded < this.syncsWanted;
    if (this.syncing || this.failure || !isWanted) return;
    const file = this.current as FrameFile;
    const { written } = this;
    const endMark = written > this.synced ? this.writtenEndMark : file.endMark;
    const position = file.written;
    this.syncing = true;
    file.handle.sync().then(
      () => {
        if (this.failure) return;
        this.synced = written;
        file.synced = position;
        file.endMark = endMark;
        this.recordTimer ??= setTimeout(this.onRecordDue, RECORD_SYNC_MS).unref();
        this.syncing = false;
        this.syncsEnded++;
        this.startSync();
        this.scheduleWrite();
        this.context.hurryMirror?.();
        this.notify();
      },
      (error) => this.fail(error),
    );
  }

  /** A write in flight holds the file's lock, for which writing the header would block the loop. */
  private readonly onRecordDue = (): void => {
    this.recordTimer = undefined;
    this.isRecordDue = true;
    if (!this.writing || this.context.health.stalledWrites > 0) this.recordCurrentSync();
  };

  private recordCurrentSync(): void {
    this.isRecordDue = false;
    try {
      if (this.current && !this.current.handle.retired && !this.failure) this.recordSync(this.current);
    } catch (error) {
      this.fail(error);
    }
  }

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
    const { health, dataDir } = this.context;
    this.failure = this.abandoned
      ? new BrokerError("TOPIC_NOT_FOUND", "The topic has been deleted")
      : health.reportFailure(relative(dataDir, this.options.directory), cause);
    this.pending.discard();
    this.notify();
    return this.failure;
  }
}
