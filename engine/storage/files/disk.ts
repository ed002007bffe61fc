import fs from "node:fs";
import { mkdir, open, rm, statfs } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { Semaphore } from "../../common/serial";
import { writeDirect } from "./direct-write";

/** Every call that changes the disk, so that tests can lose, tear or fail it. Writes may be short. */
export interface Disk {
  /** Makes an empty file, in place of any other, and returns its descriptor. */
  create(path: string): number;
  open(path: string): number;
  close(fd: number): void;
  writeNow(fd: number, parts: readonly Uint8Array[], position: number): number;
  write(fd: number, parts: readonly Uint8Array[], position: number): Promise<number>;
  /** Whole blocks only, past the page cache. It may write none, and leave them to `write`. */
  writeDirect(fd: number, parts: readonly Uint8Array[], position: number): Promise<number>;
  truncate(fd: number, sizeBytes: number): Promise<void>;
  sync(fd: number): Promise<void>;
  renameNow(from: string, to: string): void;
  /** A file or a folder, if it exists. */
  remove(path: string): Promise<void>;
  /** Returns the topmost folder that it made, if any. */
  makeDirectory(path: string): Promise<string | undefined>;
  syncDirectory(path: string): Promise<void>;
  space(path: string): Promise<{ freeBytes: number; totalBytes: number }>;
}

/** Each holds a descriptor, and a wide topic asks for thousands at once. */
const directorySyncs = new Semaphore(16);
const writev = promisify(fs.writev);

export const realDisk: Disk = {
  create: (path) => fs.openSync(path, "w+", 0o600),
  open: (path) => fs.openSync(path, "r+"),
  close: fs.closeSync,
  writeNow: (fd, parts, position) => fs.writevSync(fd, parts, position),
  write: async (fd, parts, position) => (await writev(fd, parts, position)).bytesWritten,
  writeDirect,
  truncate: promisify(fs.ftruncate),
  sync: promisify(fs.fdatasync),
  renameNow: fs.renameSync,
  remove: (path) => rm(path, { recursive: true, force: true }),
  makeDirectory: (path) => mkdir(path, { recursive: true, mode: 0o700 }),
  syncDirectory: (path) =>
    directorySyncs.run(async () => {
      const directory = await open(path, "r");
      await directory.sync().finally(() => directory.close());
    }),
  async space(path) {
    const { bavail, blocks, bsize } = await statfs(path);
    return { freeBytes: bavail * bsize, totalBytes: blocks * bsize };
  },
};

/** Makes a folder whose name, and whose new parents' names, survive a power cut. */
export async function makeDurableDirectory(disk: Disk, path: string): Promise<void> {
  const topmost = await disk.makeDirectory(path);
  if (topmost === undefined) return;
  for (let made = path; made.length >= topmost.length; made = dirname(made)) {
    await disk.syncDirectory(dirname(made));
  }
}
