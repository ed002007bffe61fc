import { DESCRIPTORS } from "../../common/descriptors";
import { Semaphore } from "../../common/serial";
import type { Disk } from "./disk";

const IDLE_CLOSE_MS = 5_000;
/** Twice the thread pool keeps it busy. A call that waits here needs no descriptor yet. */
const MAX_CALLS_IN_FLIGHT = 32;

export interface OpenFile {
  readonly isInUse: boolean;
  /** Cleared by each sweep, and set again by any use. */
  usedLately: boolean;
  close(): void;
  retire(): void;
}

/** Closes files that idle, and the longest open when there are too many. Any file opens again when it is used. */
export class OpenFiles {
  closed = false;
  readonly calls = new Semaphore(MAX_CALLS_IN_FLIGHT);
  private readonly files = new Set<OpenFile>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    readonly disk: Disk,
    private readonly limit = DESCRIPTORS.files,
  ) {}

  get count(): number {
    return this.files.size;
  }

  add(file: OpenFile): void {
    for (const other of this.files) {
      if (this.files.size < this.limit) break;
      if (!other.isInUse) other.close();
    }
    this.files.add(file);
    this.timer ??= setInterval(() => this.closeUnused(), IDLE_CLOSE_MS).unref();
  }

  delete(file: OpenFile): void {
    this.files.delete(file);
    if (this.files.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  closeAll(): void {
    this.closed = true;
    for (const file of this.files) file.retire();
  }

  private closeUnused(): void {
    for (const file of this.files) {
      if (!file.usedLately && !file.isInUse) file.close();
      file.usedLately = false;
    }
  }
}
