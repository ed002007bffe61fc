/**
 * A bucket in a folder: each object is the file that its key names. It is written and synced under `.incoming/`,
 * then put into place in one step, which NFS does atomically on the server.
 */
import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { mkdir, readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "../../common/errors";
import { Semaphore } from "../../common/serial";
import type { Call } from "./calls";
import {
  BOXED,
  place,
  placeIfAbsent,
  readObject,
  removeObject,
  syncFolder,
  unlessMissing,
  writeSynced,
} from "./folder-files";
import type { Page, PageQuery, Store } from "./store";
import type { GetOptions, ObjectInfo } from "./types";

const INCOMING = ".incoming";
/** What has lain in `.incoming/` for this long was left by a crash. */
const ABANDONED_MS = 24 * 3_600_000;

/** A call to a mount that hangs keeps its thread of libuv's pool, which has 16 and serves the logs too. */
const threads = new Semaphore(6);

export class FolderStore implements Store {
  /** Once seen, a root that is gone is a lost mount, and is not made again. */
  private rootSeen = false;
  private swept = false;

  constructor(private readonly root: string) {}

  put(key: string, parts: readonly Uint8Array[], ifAbsent: boolean, call: Call): Promise<boolean> {
    return inTurn(call, async () => {
      const path = join(this.root, key);
      const draft = this.newDraft();
      try {
        await this.inFolder(dirname(draft), () => writeSynced(draft, parts, call));
        call.signal.throwIfAborted();
        const placed = await this.inFolder(dirname(path), () =>
          ifAbsent ? placeIfAbsent(draft, path) : place(draft, path).then(() => true),
        );
        this.rootSeen = true;
        await syncFolder(dirname(path));
        await this.sweepOnce();
        return placed;
      } finally {
        await rm(draft, { force: true });
      }
    });
  }

  get(key: string, range: GetOptions["range"], call: Call): Promise<Buffer | undefined> {
    return inTurn(call, async () => {
      const bytes = await readObject(join(this.root, key), range);
      if (bytes) this.rootSeen = true;
      else await this.hasRoot();
      return bytes;
    });
  }

  list({ prefix, after = "" }: PageQuery, call: Call): Promise<Page> {
    const objects: ObjectInfo[] = [];
    const walk = async (folder: string): Promise<void> => {
      const entries = await unlessMissing(readdir(join(this.root, folder), { withFileTypes: true }));
      for (const entry of entries ?? []) {
        const isBoxed = entry.name === BOXED;
        const key = isBoxed ? folder.slice(0, -1) : folder + entry.name;
        if ((entry.name.startsWith(".") && !isBoxed) || !key.startsWith(prefix)) continue;
        call.signal.throwIfAborted();
        call.progressed();
        if (entry.isDirectory()) await walk(`${key}/`);
        else if (inKeyOrder(key, after) > 0) {
          const found = await unlessMissing(stat(join(this.root, folder, entry.name)));
          if (found) objects.push({ key, sizeBytes: found.size });
        }
      }
    };
    return inTurn(call, async () => {
      await walk(prefix.slice(0, prefix.lastIndexOf("/") + 1));
      await this.hasRoot();
      return { objects: objects.sort((one, other) => inKeyOrder(one.key, other.key)), cursor: undefined };
    });
  }

  async delete(keys: readonly string[], call: Call): Promise<void> {
    for (const key of keys) await inTurn(call, () => removeObject(join(this.root, key), this.newDraft()));
    await inTurn(call, () => this.hasRoot());
  }

  close(): void {}

  private newDraft(): string {
    return join(this.root, INCOMING, randomUUID());
  }

  /** False while the first write has yet to make it. */
  private async hasRoot(): Promise<boolean> {
    const { root } = this;
    if (await unlessMissing(stat(root))) this.rootSeen = true;
    else if (this.rootSeen) throw new Error(`the folder ${root} is gone. Is it mounted?`);
    else if (!(await unlessMissing(stat(dirname(root))))) {
      throw new Error(`the folder ${dirname(root)} does not exist. Is it mounted?`);
    }
    return this.rootSeen;
  }

  /** Runs `work`, and again after making `folder` if that is missing. */
  private async inFolder<Result>(folder: string, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (!hasCode(error, "ENOENT")) throw error;
      await this.make(folder);
      return work();
    }
  }

  private async make(folder: string): Promise<void> {
    if (folder !== this.root) await this.make(dirname(folder));
    else if (await this.hasRoot()) return;
    await mkdir(folder).catch((error) => {
      if (!hasCode(error, "EEXIST")) throw error;
    });
    await syncFolder(dirname(folder));
  }

  private async sweepOnce(): Promise<void> {
    if (this.swept) return;
    this.swept = true;
    for (const name of await readdir(join(this.root, INCOMING))) {
      const path = join(this.root, INCOMING, name);
      const found: Stats | undefined = await unlessMissing(stat(path));
      if (found && Date.now() - found.mtimeMs > ABANDONED_MS)
        await rm(path, { recursive: true, force: true });
    }
  }
}

function inTurn<Result>(call: Call, work: () => Promise<Result>): Promise<Result> {
  return threads.run(() => {
    call.signal.throwIfAborted();
    call.progressed();
    return work();
  });
}

/** By UTF-8 bytes, as S3 lists. */
const inKeyOrder = (one: string, other: string): number =>
  Buffer.compare(Buffer.from(one), Buffer.from(other));
