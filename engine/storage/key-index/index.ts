import type { StorageContext } from "../files/context";
import { FileRetired } from "../files/disk-file";
import type { FrameFile } from "../files/frame-file";
import type { LogFileSource } from "../files/log-files";
import type { EngineName, Log, SegmentInfo } from "../types";
import { describeKeyFile } from "./describe";
import { Indexer } from "./indexer";
import { KeyFile } from "./key-file";
import { KeyFileDamaged } from "./key-file-reader";
import { Lookup } from "./lookup";
import type { OffsetRange } from "./offset-range";
import type { KeyFileSummary, KeyIndex, Term } from "./types";

/** Searching one index file takes about as long as scanning this much of a log. */
const PROBE_COST_BYTES = 16 * 1024;
const MAX_ATTEMPTS = 3;
/** Up to this much is indexed while the segment browser waits, so that it has something to show. */
const MAX_AWAITED_BYTES = 4 * 1024 * 1024;

export interface KeyIndexOptions {
  readonly context: StorageContext;
  readonly sources: Partial<Record<EngineName, LogFileSource>>;
  readonly isDiskFull: () => boolean;
}

/** The key indexes of all the log files of one node. */
export class FileKeyIndex implements KeyIndex {
  private readonly keyFiles = new WeakMap<FrameFile, KeyFile>();
  private readonly indexer: Indexer;

  constructor(private readonly options: KeyIndexOptions) {
    const { context, isDiskFull } = options;
    this.indexer = new Indexer({
      context,
      keyFileOf: (file) => this.keyFileOf(file),
      isDiskFull,
    });
    // A file that lies in the mirror is not fetched for this until a lookup needs it.
    const notice = (file: FrameFile): void => {
      if (file.remoteBytes === 0) this.indexer.notice(file);
    };
    context.fileEvents.on("grown", notice);
    context.fileEvents.on("invalidated", (file) => {
      this.keyFiles.get(file)?.retire();
      this.keyFiles.delete(file);
      if (!file.handle.retired) this.indexer.notice(file);
    });
    for (const file of this.allFiles()) notice(file);
  }

  async find(engine: EngineName, log: Log, term: Term, range: OffsetRange): Promise<OffsetRange[]> {
    const found = await whileFilesChange(async () => {
      const files = this.filesOf(engine, log);
      if (files.length === 0 || log.sizeBytes <= files.length * PROBE_COST_BYTES) return undefined;
      for (const file of files) if (file.remoteBytes > 0) this.indexer.notice(file);
      return new Lookup(log, term, range).run(files.map((file) => this.keyFileOf(file)));
    });
    return found ?? [range];
  }

  describe(
    engine: EngineName,
    log: Log,
    segment: SegmentInfo,
    { from, limit }: { from: number; limit: number },
  ): Promise<KeyFileSummary | undefined> {
    return whileFilesChange(async () => {
      const file = this.filesOf(engine, log).find(({ name }) => name === segment.file);
      if (!file) return undefined;
      const keyFile = this.keyFileOf(file);
      await keyFile.ready();
      if (keyFile.sections.length === 0 && file.synced <= MAX_AWAITED_BYTES) await this.indexer.catchUp(file);
      return describeKeyFile(keyFile, from, limit);
    });
  }

  async catchUp(files = this.allFiles()): Promise<void> {
    for (const file of files) await this.indexer.catchUp(file);
  }

  close(): Promise<void> {
    return this.indexer.stop();
  }

  private filesOf(engine: EngineName, log: Log): readonly FrameFile[] {
    return this.options.sources[engine]?.filesOf(log.id) ?? [];
  }

  private allFiles(): FrameFile[] {
    return Object.values(this.options.sources).flatMap((source) => [...source.allFiles()]);
  }

  private keyFileOf(file: FrameFile): KeyFile {
    let keyFile = this.keyFiles.get(file);
    if (!keyFile) {
      keyFile = new KeyFile(file, () => this.indexer.notice(file));
      this.keyFiles.set(file, keyFile);
    }
    return keyFile;
  }
}

/** Tries again when a file was replaced, or an index dropped or merged, under `read`. In the end it gives up. */
async function whileFilesChange<Result>(read: () => Promise<Result>): Promise<Result | undefined> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof FileRetired || error instanceof KeyFileDamaged)) throw error;
    }
  }
  return undefined;
}
