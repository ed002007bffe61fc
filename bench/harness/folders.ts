import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { CACHE_DIR } from "../paths";
import type { Scope } from "./scope";

/** Under the checkout, because the system's temporary folder may be RAM, where a sync is free. */
const DATA_DIR = join(CACHE_DIR, "data", String(process.pid));

const MIN_FREE_BYTES = 4e9;
const FREE_SPACE_POLL_MS = 500;

const remove = (path: string): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 });

export const removeDataFolders = (): void => remove(DATA_DIR);

/** Is removed when the scope closes. Fails the scope before the disk fills. */
export function dataFolder(scope: Scope, name: string): string {
  mkdirSync(DATA_DIR, { recursive: true });
  const folder = mkdtempSync(join(DATA_DIR, `${name}-`));
  scope.defer(async () => {
    remove(folder);
    await flushDisk();
  });
  const guard = setInterval(() => {
    const { bavail, bsize } = statfsSync(folder);
    if (bavail * bsize < MIN_FREE_BYTES) scope.fail(new Error("The disk is nearly full: try shorter runs"));
  }, FREE_SPACE_POLL_MS);
  scope.defer(() => clearInterval(guard));
  return folder;
}

/** Keeps one cell's unwritten pages and deletions from slowing the syncs of the next. */
export async function flushDisk(): Promise<void> {
  await promisify(execFile)("sync", ["--file-system", CACHE_DIR], { timeout: 60_000 });
}

/** Takes the folder's files out of the page cache, which needs no root. A live folder's may vanish meanwhile. */
export async function evictFromCache(path: string): Promise<void> {
  await flushDisk();
  const evict = ["dd", "if={}", "iflag=nocache", "count=0", "status=none"];
  await promisify(execFile)("find", [
    path,
    "-ignore_readdir_race",
    "-type",
    "f",
    "-size",
    "+64k",
    "-exec",
    ...evict,
    ";",
  ]);
}

export interface FolderUsage {
  readonly files: number;
  readonly bytes: number;
}

/** Counts allocated blocks. The folder is live, so what vanishes on the way counts as nothing. */
export function folderUsage(path: string): FolderUsage {
  try {
    const stats = statSync(path);
    if (!stats.isDirectory()) return { files: 1, bytes: stats.blocks * 512 };
    return readdirSync(path)
      .map((name) => folderUsage(join(path, name)))
      .reduce((sum, part) => ({ files: sum.files + part.files, bytes: sum.bytes + part.bytes }), {
        files: 0,
        bytes: 0,
      });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return { files: 0, bytes: 0 };
    throw error;
  }
}
