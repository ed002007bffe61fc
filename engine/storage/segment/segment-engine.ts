import { readdirSync } from "node:fs";
import { join } from "node:path";
import { forEachConcurrently } from "../../common/serial";
import type { StorageContext } from "../files/context";
import { makeDurableDirectory } from "../files/disk";
import type { FrameFile } from "../files/frame-file";
import type { LogFileSource } from "../files/log-files";
import { appendToEach } from "../log-walk";
import type { Log, StorageEngine } from "../types";
import { BlockCache } from "./segment-index";
import { SegmentLog, type SegmentLogHost } from "./segment-log";
import { recoverSegments } from "./segment-recovery";

export const SEGMENTS_DIRECTORY = "segments";
const LOGS_AT_ONCE = 16;

/** A folder for each log, named by its id. A log that holds nothing has none. */
export class SegmentEngine implements StorageEngine, LogFileSource, SegmentLogHost {
  readonly name = "segment";
  readonly blockCache = new BlockCache();
  readonly appendToMany = appendToEach;
  readonly logs = new Map<number, SegmentLog>();

  private constructor(readonly context: StorageContext) {}

  static async open(context: StorageContext): Promise<SegmentEngine> {
    const engine = new SegmentEngine(context);
    const root = join(context.dataDir, SEGMENTS_DIRECTORY);
    await makeDurableDirectory(context.disk, root);
    const ids = readdirSync(root)
      .filter((name) => /^\d+$/.test(name))
      .map(Number);
    await forEachConcurrently(ids, LOGS_AT_ONCE, async (id) => {
      const segments = await recoverSegments(context, engine.directoryOf(id), id, engine.blockCache);
      if (segments.length === 0) return context.disk.remove(engine.directoryOf(id));
      const log = new SegmentLog(engine, id, 0, segments);
      engine.logs.set(id, log);
      await log.measure();
    });
    return engine;
  }

  get usedBytes(): number {
    let bytes = 0;
    for (const log of this.logs.values()) bytes += log.progress.usedBytes;
    return bytes;
  }

  log(id: number, startOffset: number, owner?: object): Log {
    let log = this.logs.get(id);
    if (!log) {
      log = new SegmentLog(this, id, startOffset);
      this.logs.set(id, log);
    }
    if (owner) log.owner = owner;
    return log;
  }

  logIds(): Iterable<number> {
    return this.logs.keys();
  }

  filesOf(logId: number): readonly FrameFile[] {
    return this.logs.get(logId)?.progress.files ?? [];
  }

  *allFiles(): Generator<FrameFile> {
    for (const log of this.logs.values()) yield* log.progress.files;
  }

  directoryOf(logId: number): string {
    return join(this.context.dataDir, SEGMENTS_DIRECTORY, String(logId));
  }

  onRemoved(logId: number): void {
    this.logs.delete(logId);
  }

  close(): Promise<void> {
    return forEachConcurrently(this.logs.values(), LOGS_AT_ONCE, (log) => log.progress.close());
  }
}
