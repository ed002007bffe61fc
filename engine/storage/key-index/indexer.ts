import { messageOf } from "../../common/errors";
import type { StorageContext } from "../files/context";
import type { FrameFile } from "../files/frame-file";
import { IndexingPacer } from "./indexing-pacer";
import type { KeyFile } from "./key-file";
import { KeyFileDamaged } from "./key-file-reader";

/** Growth gathers for this long, so that a section is worth its write. */
const GATHER_MS = 1_000;
/** Less than this is left to the lookups, which scan it faster than they would read another section. */
const MIN_UNINDEXED_BYTES = 32 * 1024;
const MAX_FRUITLESS_STEPS = 3;

export interface IndexerOptions {
  readonly context: StorageContext;
  readonly keyFileOf: (file: FrameFile) => KeyFile;
  /** While true nothing is indexed, so that the space left serves deletions. */
  readonly isDiskFull: () => boolean;
}

/** Builds key indexes in the background, one section at a time. It holds a timer only while work waits. */
export class Indexer {
  private readonly waiting = new Set<FrameFile>();
  private readonly stopping = new AbortController();
  private readonly pacer: IndexingPacer;
  private timer: NodeJS.Timeout | undefined;
  /** The end of the queue of work, which runs one piece at a time. */
  private queue: Promise<void> = Promise.resolve();
  private hurriedCalls = 0;

  constructor(private readonly options: IndexerOptions) {
    this.pacer = new IndexingPacer(options.context.backlog, this.stopping.signal);
  }

  notice(file: FrameFile): void {
    if (this.stopping.signal.aborted) return;
    this.waiting.add(file);
    this.timer ??= setTimeout(() => this.runPass(), GATHER_MS).unref();
  }

  /** Indexes all that is synced of `file`, at full speed. */
  async catchUp(file: FrameFile): Promise<void> {
    this.hurriedCalls++;
    this.pacer.hurried = true;
    await this.indexUpTo(file, file.synced, 1);
    this.pacer.hurried = --this.hurriedCalls > 0;
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    clearTimeout(this.timer);
    await this.queue;
  }

  private async runPass(): Promise<void> {
    const files = [...this.waiting];
    this.waiting.clear();
    for (const file of files) {
      if (this.options.isDiskFull()) this.waiting.add(file);
      else await this.indexUpTo(file, file.synced, MIN_UNINDEXED_BYTES);
    }
    this.timer = undefined;
    for (const file of this.waiting) this.notice(file);
  }

  private async indexUpTo(file: FrameFile, position: number, minBytes: number): Promise<void> {
    for (let fruitless = 0, isDone = false; !isDone && fruitless < MAX_FRUITLESS_STEPS; ) {
      await this.inTurn(async () => {
        isDone = true;
        if (this.stopping.signal.aborted || file.handle.retired || this.options.isDiskFull()) return;
        const keyFile = this.options.keyFileOf(file);
        await keyFile.ready();
        const { indexedEnd } = keyFile;
        if (Math.min(position, file.synced) - indexedEnd < minBytes) return;
        isDone = !(await this.extend(keyFile));
        if (keyFile.indexedEnd <= indexedEnd) fruitless++;
      });
    }
  }

  /** Returns whether it is worth going on. After a failure the file is scanned, until it grows again. */
  private async extend(keyFile: KeyFile): Promise<boolean> {
    try {
      await keyFile.extend(this.pacer);
      await this.pacer.rest();
      return true;
    } catch (error) {
      if (this.stopping.signal.aborted || keyFile.retired) return false;
      if (error instanceof KeyFileDamaged) return true;
      this.options.context.logger.warn(
        { file: keyFile.reader.name, error: messageOf(error) },
        "Building a key index failed",
      );
      return false;
    }
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(work);
    return this.queue;
  }
}
