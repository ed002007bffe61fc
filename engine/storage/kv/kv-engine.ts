import { join } from "node:path";
import { Repeater } from "../../common/repeater";
import { SerialByKey } from "../../common/serial";
import type { StorageContext } from "../files/context";
import type { FrameFile } from "../files/frame-file";
import type { LogFileSource } from "../files/log-files";
import { openLogFiles } from "../files/recovery";
import type { AppendOptions, Log, Stamp, StorageEngine } from "../types";
import { Collector } from "./collector";
import { KV_DIRECTORY, openIndex } from "./index-open";
import { FILE, LOG } from "./index-store";
import { KvLog } from "./kv-log";
import { KvReader, kvFileName } from "./kv-reader";
import { SharedLog } from "./shared-log";

const DEFAULT_FILE_BYTES = 128 * 1024 * 1024;
const COLLECT_PAUSE_MS = 1_000;

export interface KvOptions {
  readonly fileBytes?: number;
}

/** One log for all its topics, and a LevelDB index from each topic's offsets into it. */
export class KvEngine implements StorageEngine, LogFileSource {
  readonly name = "kv";
  private readonly reader: KvReader;
  private readonly collector: Collector;
  private readonly collections = new SerialByKey<0>();
  private readonly repeater: Repeater;

  private constructor(readonly shared: SharedLog) {
    this.reader = new KvReader(shared);
    this.collector = new Collector(shared);
    this.repeater = new Repeater({
      name: "kv collection",
      pauseMs: COLLECT_PAUSE_MS,
      logger: shared.context.logger,
      job: () => this.collect(),
    });
  }

  static async open(context: StorageContext, options: KvOptions = {}): Promise<KvEngine> {
    const files = await openLogFiles(context, join(context.dataDir, KV_DIRECTORY));
    const store = await openIndex(context, files);
    const present = new Set(files.map(({ number }) => number));
    for (const number of store.files.idsWith(FILE.liveCount)) {
      if (!present.has(number)) context.health.reportDamage(kvFileName(number), 0);
    }
    return new KvEngine(new SharedLog(context, files, store, options.fileBytes ?? DEFAULT_FILE_BYTES));
  }

  get usedBytes(): number {
    return this.shared.frames.usedBytes;
  }

  log(id: number, startOffset: number): Log {
    return new KvLog(this.shared, this.reader, id, startOffset);
  }

  *logIds(): Generator<number> {
    const { store, tails } = this.shared.indexer;
    for (const id of store.logs.idsWith(LOG.firstFile)) if (!tails.has(id)) yield id;
    for (const [id, tail] of tails) if (!tail.removed) yield id;
  }

  appendToMany(
    logs: readonly Log[],
    batch: Buffer,
    stamps: readonly Stamp[],
    options: AppendOptions,
    appendedAt?: number,
  ): number[] {
    return this.shared.appendToMany(logs, batch, stamps, options.flush, appendedAt);
  }

  filesOf(): readonly FrameFile[] {
    return this.shared.frames.files;
  }

  allFiles(): Iterable<FrameFile> {
    return this.shared.frames.files;
  }

  /** Runs by itself every second. `condemned` names files that are to go even if most of them is live. */
  collect(condemned?: ReadonlySet<string>): Promise<void> {
    return this.collections.run(0, () => this.collector.run(condemned));
  }

  async close(): Promise<void> {
    this.collector.stopped = true;
    await this.repeater.stop();
    await this.collections.idle();
    await this.shared.frames.close();
    await this.shared.indexer.close();
  }
}
