/** One file's writes on their way to the OS and then to the disk. Each is a change to what a restart would find. */
import { BrokerError } from "../../../common/errors";
import type { AppendOptions, ProgressListener, WriteProgress } from "../../../storage/types";

const SYNC_INTERVAL_MS = 1_000;

export interface DiskTiming {
  /** Runs `task` when one disk operation has ended. */
  afterIo(task: () => void): void;
  after(delayMs: number, task: () => void): void;
}

export class SimFile implements WriteProgress {
  appended = 0;
  written = 0;
  synced = 0;
  failure: BrokerError | undefined;
  private readonly unsynced: (() => void)[] = [];
  private readonly listeners = new Set<ProgressListener>();
  private syncWantedUpTo = 0;
  private isBusy = false;
  private isSyncPlanned = false;

  constructor(private readonly timing: DiskTiming) {}

  write(persist: () => void, flush: AppendOptions["flush"]): void {
    if (this.failure) throw this.failure;
    this.unsynced.push(persist);
    this.appended++;
    if (flush === "always") this.syncWantedUpTo = this.appended;
    else this.planSync();
    this.work();
  }

  notifyOnce(listener: ProgressListener): void {
    this.listeners.add(listener);
  }

  sync(): Promise<void> {
    const ticket = this.appended;
    this.syncWantedUpTo = ticket;
    this.work();
    return new Promise((resolve, reject) => {
      const listener = {
        onProgress: (): void => {
          if (this.synced >= ticket) resolve();
          else if (this.failure) reject(this.failure);
          else this.notifyOnce(listener);
        },
      };
      listener.onProgress();
    });
  }

  fail(): void {
    this.failure ??= new BrokerError("STORAGE_FAILED", "The disk failed a write");
    this.notify();
  }

  /** The process ends. What was surely kept stays, and so does the part of the rest that `choose` picks. */
  crash(keepsWritten: boolean, choose: (limit: number) => number): void {
    const sure = keepsWritten ? this.written : this.synced;
    this.persistUpTo(sure + choose(this.appended - sure + 1));
  }

  private planSync(): void {
    if (this.isSyncPlanned) return;
    this.isSyncPlanned = true;
    this.timing.after(SYNC_INTERVAL_MS, () => {
      this.isSyncPlanned = false;
      this.syncWantedUpTo = this.appended;
      this.work();
    });
  }

  private work(): void {
    const ticket = this.appended;
    const syncs = this.syncWantedUpTo > this.synced;
    if (this.isBusy || this.failure || (ticket === this.written && !syncs)) return;
    this.isBusy = true;
    const finish = (): void => {
      if (this.failure) return;
      if (syncs) this.persistUpTo(ticket);
      this.isBusy = false;
      this.notify();
      this.work();
    };
    this.timing.afterIo(() => {
      if (this.failure) return;
      this.written = ticket;
      if (!syncs) return finish();
      this.notify();
      this.timing.afterIo(finish);
    });
  }

  private persistUpTo(ticket: number): void {
    for (const persist of this.unsynced.splice(0, ticket - this.synced)) persist();
    this.synced = ticket;
  }

  private notify(): void {
    if (this.listeners.size === 0) return;
    const listeners = [...this.listeners];
    this.listeners.clear();
    for (const listener of listeners) listener.onProgress();
  }
}
