/**
 * Builds a data folder from a mirror, and can follow it from cut to cut. `follow` fetches only what a start needs:
 * the catalog, the indexes and the frames that these lack. The node fetches the rest while it serves.
 */
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { BrokerError } from "../../common/errors";
import { silentLogger } from "../../common/logger";
import { forEachConcurrently } from "../../common/serial";
import { createStorageContext, type StorageContext } from "../../storage/files/context";
import { makeDurableDirectory } from "../../storage/files/disk";
import { DiskFile } from "../../storage/files/disk-file";
import { FILE_HEADER_BYTES } from "../../storage/files/frame-file";
import { replaceFile } from "../../storage/files/replace-file";
import { lockFolder } from "../../storage/folder-lock";
import { KV_DIRECTORY, KV_INDEX_DIRECTORY } from "../../storage/kv/index-open";
import { CATALOG_DIRECTORY } from "../../topics/catalog/catalog";
import type { Bucket } from "../bucket/types";
import { type FolderRecord, saveFolderRecord, UNFINISHED_FILE } from "../folder-record";
import type { ObjectDamaged } from "../format/extents";
import { type FileEntry, isCold } from "../format/manifest";
import type { StoredCut } from "../read/manifests";
import { indexNameOf } from "../write/sources";
import { CopiedFile } from "./copied-file";
import { fetchStretches, type Stretch } from "./fetch-stretches";

const FILES_AT_ONCE = 16;
/** What an empty volume, or a start that failed early, may leave in a folder. */
const NOT_DATA = /^(lock|lost\+found|\..*)$/;
const COPIED = /^(catalog|kv|kv-index|segments|mirror\.json)$/;

export interface CopyListener {
  /** The total grows once, when the indexes have shown what else a start needs. */
  onProgress?(doneBytes: number, totalBytes: number): void;
  /** For a log's bytes. If it returns, they stay damaged in the copy. */
  onDamage(file: string, error: ObjectDamaged): void;
}

export const isRestorable = ({ files }: StoredCut): boolean => files.size > 0;

export class FolderCopy {
  /** What the folder holds, once a `follow` has resolved. */
  cut: StoredCut | undefined;
  private readonly files = new Map<string, CopiedFile>();
  /** The ids of index files that the mirror holds damaged. A start builds them from their logs. */
  private readonly lostIndexes = new Map<string, string>();
  private doneBytes = 0;
  private totalBytes = 0;

  private constructor(
    private readonly context: StorageContext,
    private readonly bucket: Bucket,
    private readonly listener: CopyListener,
    private unlock: (() => Promise<void>) | undefined,
  ) {}

  /** `bucket` is the node's prefix. It refuses a folder that holds anything but an unfinished copy. */
  static async open(dataDir: string, bucket: Bucket, listener: CopyListener): Promise<FolderCopy> {
    const context = createStorageContext({ dataDir, logger: silentLogger });
    const { disk } = context;
    refuseData(context.dataDir);
    await makeDurableDirectory(disk, context.dataDir);
    const copy = new FolderCopy(context, bucket, listener, await lockFolder(context.dataDir));
    try {
      refuseData(context.dataDir);
      await replaceFile(disk, join(context.dataDir, UNFINISHED_FILE), "");
      for (const name of readdirSync(context.dataDir))
        if (COPIED.test(name)) await disk.remove(join(dataDir, name));
      return copy;
    } catch (error) {
      await copy.close();
      throw error;
    }
  }

  /** Of the log files, what is only in the mirror yet, cold ones aside. */
  get missingBytes(): number {
    return [...this.files.values()].reduce((sum, { from, entry }) => sum + (isCold(entry) ? 0 : from), 0);
  }

  /** After a failure, call it again, with this cut or a later one. */
  async follow(cut: StoredCut): Promise<void> {
    this.cut = undefined;
    await this.matchFiles(cut);
    const all = [...this.files.values()];
    await this.fetch(all.filter(({ entry }) => !entry.header).map((file) => [file, 0]));
    await this.matchFiles(cut);
    const logs = all.filter(({ entry }) => entry.header);
    await this.fetch(logs.map((file) => [file, this.neededFrom(file, cut)]));
    this.cut = cut;
  }

  /** Fetches up to `maxBytes` more of the logs, the newest first. Resolves with whether any is left. */
  async fillIn(maxBytes: number, { coldToo = false } = {}): Promise<boolean> {
    const wanted: [CopiedFile, number][] = [];
    let leftBytes = maxBytes;
    for (const file of [...this.files.values()].sort((a, b) => (a.name < b.name ? 1 : -1))) {
      if (file.from === 0 || (isCold(file.entry) && !coldToo) || leftBytes < 0) continue;
      wanted.push([file, Math.max(0, file.from - leftBytes)]);
      leftBytes -= file.from;
    }
    await this.fetch(wanted);
    await forEachConcurrently(this.files.values(), FILES_AT_ONCE, (file) => file.sync());
    return leftBytes < 0;
  }

  /**
   * Makes the folder one that a node can serve, and closes the copy. `newest` is the mirror's newest manifest.
   * `isComplete` says that its writer is known to have acknowledged nothing beyond the cut.
   */
  async finish(
    source: Pick<FolderRecord, "url" | "endpoint" | "nodeId"> & { readonly owner?: string },
    newest: number,
    isComplete = false,
  ): Promise<void> {
    const { disk, dataDir, openFiles } = this.context;
    const { number, sync } = (this.cut as StoredCut).head;
    await forEachConcurrently(this.files.values(), FILES_AT_ONCE, (file) => file.finish());
    const folders = new Set([...this.files.keys()].map((name) => join(dataDir, dirname(name))));
    const spare = join(dataDir, CATALOG_DIRECTORY, "b");
    await makeDurableDirectory(disk, spare);
    for (const { name, handle } of this.files.values()) {
      if (!name.startsWith(CATALOG_DIRECTORY)) continue;
      await copyFile(handle.path, join(spare, basename(name)));
      await new DiskFile(openFiles, join(spare, basename(name))).sync();
    }
    await forEachConcurrently([...folders, spare], FILES_AT_ONCE, disk.syncDirectory);
    const lostTail = number !== newest || !(sync || isComplete);
    const restored = { manifest: number, newest };
    await saveFolderRecord(disk, dataDir, { owner: randomUUID(), ...source, restored, lostTail });
    await disk.remove(join(dataDir, UNFINISHED_FILE));
    await disk.syncDirectory(dataDir);
    await this.close();
  }

  async close(): Promise<void> {
    const { unlock } = this;
    this.unlock = undefined;
    this.context.openFiles.closeAll();
    await unlock?.();
  }

  private async matchFiles({ files }: StoredCut): Promise<void> {
    const isLost = (name: string): boolean => this.lostIndexes.get(name) === files.get(name)?.id;
    const lacksKvIndex = [...this.lostIndexes.keys()].some((name) => isOfKvIndex(name) && isLost(name));
    const entryOf = (name: string): FileEntry | undefined =>
      isLost(name) || (lacksKvIndex && isOfKvIndex(name)) ? undefined : files.get(name);
    const { disk, dataDir } = this.context;
    for (const [name, file] of this.files) {
      const entry = entryOf(name);
      const hasGoneCold = entry && isCold(entry) && !isCold(file.entry);
      if (entry?.id === file.entry.id && entry.length >= file.to && !hasGoneCold) file.entry = entry;
      else {
        this.files.delete(name);
        await file.handle.remove();
        const folder = dirname(file.handle.path);
        if (readdirSync(folder).length === 0) await disk.remove(folder);
      }
    }
    for (const name of files.keys()) {
      const entry = entryOf(name);
      if (!entry || this.files.has(name)) continue;
      await makeDurableDirectory(disk, join(dataDir, dirname(name)));
      this.files.set(name, new CopiedFile(this.context, name, entry));
    }
  }

  /** From where on a start reads a log. */
  private neededFrom({ name, entry }: CopiedFile, { head }: StoredCut): number {
    if (name.startsWith(CATALOG_DIRECTORY)) return 0;
    if (!name.startsWith(KV_DIRECTORY)) return this.files.get(indexNameOf(name))?.indexedBytes ?? 0;
    const number = Number.parseInt(basename(name), 10);
    const from = this.files.has(`${KV_INDEX_DIRECTORY}/CURRENT`) ? head.replayFrom : undefined;
    if (!from || number > from.file) return 0;
    return number === from.file ? from.position - FILE_HEADER_BYTES : entry.length;
  }

  /** Makes each file whole from the given position on. */
  private async fetch(wanted: readonly (readonly [CopiedFile, number])[]): Promise<void> {
    const stretches = wanted.flatMap(([file, from]) =>
      [this.stretchOf(file, from, file.from), this.stretchOf(file, file.to, file.entry.length)].filter(
        (stretch) => stretch.from < stretch.to,
      ),
    );
    for (const { from, to } of stretches) this.totalBytes += to - from;
    await fetchStretches(this.bucket, stretches, (bytes) => {
      this.doneBytes += bytes;
      this.listener.onProgress?.(this.doneBytes, this.totalBytes);
    });
    await forEachConcurrently(wanted, FILES_AT_ONCE, ([file, from]) => file.onArrived(from));
  }

  private stretchOf(file: CopiedFile, from: number, to: number): Stretch {
    const { name, entry } = file;
    return {
      extents: entry.extents,
      from,
      to,
      write: (parts, position) => file.write(parts, position),
      onDamage: (error) =>
        entry.header ? this.listener.onDamage(name, error) : this.lostIndexes.set(name, entry.id),
    };
  }
}

const isOfKvIndex = (name: string): boolean => name.startsWith(KV_INDEX_DIRECTORY);

function refuseData(dataDir: string): void {
  if (!existsSync(dataDir) || existsSync(join(dataDir, UNFINISHED_FILE))) return;
  const found = readdirSync(dataDir).find(
    (name) => !NOT_DATA.test(name) && name !== `${UNFINISHED_FILE}.new`,
  );
  if (found === undefined) return;
  throw new BrokerError(
    "CANNOT_START",
    `${dataDir} holds data (${JSON.stringify(found)}), which a restore would replace. Name an empty folder`,
  );
}
