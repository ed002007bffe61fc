/**
 * A copy of the `kv` index as LevelDB's own files, so that a restore replays only the log's tail. Tables never
 * change, and the other files only grow while the database is open, so each copy uploads just what is new.
 */
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { crc32c } from "../../common/checksum";
import { hasCode } from "../../common/errors";
import type { Place } from "../../storage/kv/changes";
import { KV_INDEX_DIRECTORY } from "../../storage/kv/index-open";
import type { IndexStore } from "../../storage/kv/index-store";
import type { SharedLog } from "../../storage/kv/shared-log";
import { endsInFooter } from "../../storage/kv/table-check";
import { CutOutdated, type Source, type SourceReader } from "./sources";

const STEP_BYTES = 64 * 1024 * 1024;
const MIN_STEP_MS = 1_000;
const MAX_STEP_MS = 60_000;
/** A table ends in its index of keys, which tells it from any other of that name. */
const TABLE_ID_BYTES = 4_096;
const GROWING_FILE = /^(CURRENT|MANIFEST-\d+|\d+\.log)$/;

const read = promisify(fs.read);
const openings = new WeakMap<IndexStore, string>();

export class IndexCheckpoint {
  readonly sources: readonly Source[];
  readonly replayFrom: Place;
  private readonly store: IndexStore;
  private readonly applied: Place;
  private readonly fileNumbers: readonly number[];
  private readonly madeAt = performance.now();

  /** No write to the index may be in flight. */
  constructor(private readonly shared: SharedLog) {
    this.store = shared.indexer.store;
    this.replayFrom = this.store.checkpoint;
    this.applied = this.store.applied;
    this.fileNumbers = shared.frames.files.map(({ number }) => number);
    if (!openings.has(this.store)) openings.set(this.store, randomUUID());
    this.sources = orOutdated(() => this.listFiles());
  }

  /** It fits a cut of the log as it is now: no file that it may point into, or needs to replay, has gone. */
  get fits(): boolean {
    const { files } = this.shared.frames;
    const last = this.fileNumbers.at(-1) ?? 0;
    const isWhole = files.every(
      ({ number }, at) => number === (this.fileNumbers[at] ?? last + 1 + at - this.fileNumbers.length),
    );
    return isWhole && this.store === this.shared.indexer.store && !this.shared.indexer.rebuilding;
  }

  get isOutgrown(): boolean {
    const { applied } = this.store;
    const ageMs = performance.now() - this.madeAt;
    const grownBytes =
      (applied.file - this.applied.file) * this.shared.fileBytes + applied.position - this.applied.position;
    return grownBytes > 0 && ageMs >= (grownBytes >= STEP_BYTES ? MIN_STEP_MS : MAX_STEP_MS);
  }

  /** LevelDB compacts in the background, and records that in its manifest before it deletes a table. */
  private listFiles(): Source[] {
    const { directory } = this.store;
    const manifest = join(directory, fs.readFileSync(join(directory, "CURRENT"), "utf8").trim());
    const manifestBytes = fs.statSync(manifest).size;
    const sources = fs.readdirSync(directory).flatMap((name) => this.sourceOf(name) ?? []);
    if (fs.statSync(manifest).size !== manifestBytes) throw new CutOutdated("the kv index was compacted");
    return sources;
  }

  private sourceOf(name: string): Source | undefined {
    const isTable = name.endsWith(".ldb");
    if (!isTable && !GROWING_FILE.test(name)) return undefined;
    const path = join(this.store.directory, name);
    const { size: length } = fs.statSync(path);
    const id = isTable ? tableIdOf(path, length) : openings.get(this.store);
    if (id === undefined) return undefined;
    const open = (): SourceReader => {
      if (this.store !== this.shared.indexer.store) throw new CutOutdated("the kv index was rebuilt");
      return orOutdated(() => openFile(path));
    };
    return { name: `${KV_INDEX_DIRECTORY}/${name}`, id, length, isSealed: isTable, remoteBytes: 0, open };
  }
}

/** Nothing for a table that is still being written. */
function tableIdOf(path: string, sizeBytes: number): string | undefined {
  const end = Buffer.alloc(Math.min(sizeBytes, TABLE_ID_BYTES));
  const fd = fs.openSync(path, "r");
  try {
    fs.readSync(fd, end, 0, end.length, sizeBytes - end.length);
  } finally {
    fs.closeSync(fd);
  }
  return endsInFooter(end) ? `${sizeBytes}.${crc32c(end)}` : undefined;
}

function openFile(path: string): SourceReader {
  const fd = fs.openSync(path, "r");
  return {
    async read(into, position) {
      const { bytesRead } = await read(fd, into, 0, into.length, position);
      if (bytesRead < into.length) throw new CutOutdated(`${path} has shrunk`);
    },
    close: () => fs.closeSync(fd),
  };
}

function orOutdated<Result>(action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    throw hasCode(error, "ENOENT") ? new CutOutdated("the kv index was compacted") : error;
  }
}
