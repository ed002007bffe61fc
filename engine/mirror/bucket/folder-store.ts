/**
 * A bucket in a folder: each object is the file that its key names. It is written and synced under `.incoming/`,
 * then renamed into place, or linked there if it must not replace another. NFS does both atomically on the server.
 */
import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { type FileHandle, link, mkdir, open, readdir, rename, rm, stat, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasCode } from "../../common/errors";
import { Semaphore } from "../../common/serial";
import type { Call } from "./calls";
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
      const draft = join(this.root, INCOMING, randomUUID());
      try {
        await this.inFolder(dirname(draft), () => writeSynced(draft, parts, call));
        call.signal.throwIfAborted();
        const placed = await this.inFolder(dirname(path), () =>
          ifAbsent ? linkIfAbsent(draft, path) : rename(draft, path).then(() => true),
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
      const file = await unlessMissing(open(join(this.root, key)));
      if (!file) return void (await this.hasRoot());
      this.rootSeen = true;
      return readRange(file, range).finally(() => file.close());
    });
  }

  list({ prefix, after = "" }: PageQuery, call: Call): Promise<Page> {
    const objects: ObjectInfo[] = [];
    const walk = async (folder: string): Promise<void> => {
      const entries = await unlessMissing(readdir(join(this.root, folder), { withFileTypes: true }));
      for (const entry of entries ?? []) {
        const key = folder + entry.name;
        if (entry.name.startsWith(".") || !key.startsWith(prefix)) continue;
        call.signal.throwIfAborted();
        call.progressed();
        if (entry.isDirectory()) await walk(`${key}/`);
        else if (inKeyOrder(key, after) > 0) {
          const found = await unlessMissing(stat(join(this.root, key)));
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
    for (const key of keys) await inTurn(call, () => unlessMissing(unlink(join(this.root, key))));
    await inTurn(call, () => this.hasRoot());
  }

  close(): void {}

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
      if (found && Date.now() - found.mtimeMs > ABANDONED_MS) await rm(path, { force: true });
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

function unlessMissing<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error) => {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  });
}

async function writeSynced(path: string, parts: readonly Uint8Array[], call: Call): Promise<void> {
  const file = await open(path, "wx");
  try {
    for (const part of parts) {
      for (let done = 0; done < part.length; ) done += (await file.write(part, done)).bytesWritten;
      call.signal.throwIfAborted();
      call.progressed();
    }
    await file.datasync();
  } finally {
    await file.close();
  }
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

async function linkIfAbsent(draft: string, path: string): Promise<boolean> {
  try {
    await link(draft, path);
    return true;
  } catch (error) {
    // NFS sends a request again when its answer is lost, and then reports the link that it made itself.
    if (hasCode(error, "EEXIST")) return (await stat(draft)).nlink > 1;
    if (!["EPERM", "ENOTSUP", "ENOSYS"].some((code) => hasCode(error, code))) throw error;
    throw new Error("its file system has no hard links, which keep two brokers from writing one mirror");
  }
}

async function readRange(file: FileHandle, range: GetOptions["range"]): Promise<Buffer> {
  const { size } = await file.stat();
  const start = range?.start ?? 0;
  const bytes = Buffer.allocUnsafeSlow(Math.max(0, Math.min(range?.end ?? size, size) - start));
  for (let done = 0; done < bytes.length; ) {
    const { bytesRead } = await file.read(bytes, done, bytes.length - done, start + done);
    if (bytesRead === 0) throw new Error("the file shrank while it was read");
    done += bytesRead;
  }
  return bytes;
}
