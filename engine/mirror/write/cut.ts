/**
 * A cut is every log file as far as it was synced at one instant. A power cut could have left just that, so
 * whatever recovers from a power cut recovers from a cut.
 */
import type { FrameFile } from "../../storage/files/frame-file";
import type { FrameLog } from "../../storage/files/frame-log";
import type { Place } from "../../storage/kv/changes";
import type { Segment } from "../../storage/segment/segment";
import type { Storage } from "../../storage/storage";
import type { TwinLog } from "../../storage/twin-log";
import { IndexCheckpoint } from "./index-checkpoint";
import { type Source, Sources } from "./sources";

export interface Cut {
  readonly sources: readonly Source[];
  /** How many of each log's appends it holds. */
  readonly tickets: readonly (readonly [FrameLog, number])[];
  readonly replayFrom: Place | undefined;
}

/** A file that is still being made has no header on the disk yet. */
const madeCountOf = (files: readonly FrameFile[]): number =>
  files.findLastIndex(({ allocated }) => allocated > 0) + 1;

export class Cutter {
  private readonly sources = new Sources();
  private checkpoint: IndexCheckpoint | undefined;

  constructor(
    private readonly storage: Storage,
    private readonly catalog: TwinLog,
  ) {}

  *logs(): Generator<FrameLog> {
    const { kv, segment } = this.storage.engines;
    yield this.catalog.first;
    yield kv.shared.frames;
    for (const { progress } of segment.logs.values()) yield progress;
  }

  logSources(logs: Iterable<FrameLog> = this.logs()): Source[] {
    const sources: Source[] = [];
    for (const { files } of logs) {
      const count = madeCountOf(files);
      for (let at = 0; at < count; at++)
        sources.push(this.sources.ofLog(files[at] as FrameFile, at === count - 1));
    }
    return sources;
  }

  /** Calls `use` in the instant of the cut. */
  async take<Result>(use: (cut: Cut) => Result): Promise<Result> {
    const { shared } = this.storage.engines.kv;
    if (this.checkpoint?.fits && !this.checkpoint.isOutgrown) return use(this.now());
    this.checkpoint = undefined;
    if (shared.indexer.rebuilding || shared.frames.files.length === 0) return use(this.now());
    return shared.indexer.exclusively(async () => {
      this.checkpoint = new IndexCheckpoint(shared);
      return use(this.now());
    });
  }

  /** After a round that failed: LevelDB may have deleted files that the mirror still lacks. */
  forgetCheckpoint(): void {
    this.checkpoint = undefined;
  }

  private now(): Cut {
    const { kv, segment } = this.storage.engines;
    const sources = this.logSources([this.catalog.first, kv.shared.frames]);
    for (const { list } of segment.logs.values()) {
      for (let at = 0, count = madeCountOf(list.frames.files); at < count; at++) {
        const each = list.all[at] as Segment;
        const log = this.sources.ofLog(each.file, at === count - 1);
        sources.push(log, this.sources.ofIndex(each, log));
      }
    }
    return {
      sources: sources.concat(this.checkpoint?.sources ?? []),
      tickets: Array.from(this.logs(), (log) => [log, log.synced] as const),
      replayFrom: this.checkpoint?.replayFrom,
    };
  }
}
