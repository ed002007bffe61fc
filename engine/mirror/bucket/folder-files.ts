/**
 * The file of one object in a folder. It is placed by a rename, or by a hard link if it must not replace another.
 * Where there are no hard links, as on HDFS, it is placed in a box instead: a folder that has the object's name and
 * holds it as `.object`. No rename replaces a folder that is not empty.
 */
import { type FileHandle, link, mkdir, open, rename, rm, stat, unlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { hasCode } from "../../common/errors";
import type { Call } from "./calls";
import type { GetOptions } from "./types";

export const BOXED = ".object";

const hasAnyCode = (error: unknown, ...codes: string[]): boolean =>
  codes.some((code) => hasCode(error, code));

export async function place(draft: string, path: string): Promise<void> {
  await rename(draft, path).catch(async (error) => {
    if (!hasCode(error, "EISDIR") || !(await unlessMissing(stat(join(path, BOXED))))) throw error;
    await rename(draft, join(path, BOXED));
    await syncFolder(path);
  });
}

/** NFS sends a request again when its answer is lost, and then reports a conflict with what it made itself. */
export async function placeIfAbsent(draft: string, path: string): Promise<boolean> {
  try {
    await link(draft, path);
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return (await stat(draft)).nlink > 1;
    if (!hasAnyCode(error, "EPERM", "ENOTSUP", "ENOSYS")) throw error;
  }
  await stat(dirname(path));
  const box = `${draft}.box`;
  const mark = `.${basename(draft)}`;
  try {
    await mkdir(box);
    await mkdir(join(box, mark));
    await rename(draft, join(box, BOXED));
    await syncFolder(box);
    // File systems differ in how they refuse, so only the mark says whose box it is.
    await rename(box, path).catch(async (error) => {
      if (!(await unlessMissing(stat(path)))) throw error;
    });
    return (await stat(path)).isDirectory() && (await unlessMissing(stat(join(path, mark)))) !== undefined;
  } finally {
    await rm(box, { recursive: true, force: true });
  }
}

export async function readObject(path: string, range: GetOptions["range"]): Promise<Buffer | undefined> {
  const file = await unlessMissing(open(path));
  if (!file) return undefined;
  try {
    const found = await file.stat();
    return await (found.isDirectory()
      ? readObject(join(path, BOXED), range)
      : readRange(file, found.size, range));
  } finally {
    await file.close();
  }
}

/** A box goes by way of `bin`, since a half-emptied one would keep its key taken. */
export async function removeObject(path: string, bin: string): Promise<void> {
  await unlessMissing(unlink(path)).catch(async (error) => {
    if (!hasAnyCode(error, "EISDIR", "EPERM") || !(await unlessMissing(stat(join(path, BOXED))))) throw error;
    await unlessMissing(rename(path, bin));
    await rm(bin, { recursive: true, force: true });
  });
}

export function unlessMissing<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error) => {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  });
}

export async function writeSynced(path: string, parts: readonly Uint8Array[], call: Call): Promise<void> {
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

export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

async function readRange(file: FileHandle, size: number, range: GetOptions["range"]): Promise<Buffer> {
  const start = range?.start ?? 0;
  const bytes = Buffer.allocUnsafeSlow(Math.max(0, Math.min(range?.end ?? size, size) - start));
  for (let done = 0; done < bytes.length; ) {
    const { bytesRead } = await file.read(bytes, done, bytes.length - done, start + done);
    if (bytesRead === 0) throw new Error("the file shrank while it was read");
    done += bytesRead;
  }
  return bytes;
}
