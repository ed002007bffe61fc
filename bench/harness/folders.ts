import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { CACHE_DIR } from "../paths";
import type { Scope } from "./scope";

/** Under the checkout, because the system's temporary folder may be RAM, where a sync is free. */
const DATA_DIR = join(CACHE_DIR, "data", String(process.pid));

const remove = (path: string): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 });

export const removeDataFolders = (): void => remove(DATA_DIR);

export function dataFolder(scope: Scope, name: string): string {
  mkdirSync(DATA_DIR, { recursive: true });
  const folder = mkdtempSync(join(DATA_DIR, `${name}-`));
  scope.defer(async () => {
    remove(folder);
    await flushDisk();
  });
  return folder;
}

/** Keeps one cell's unwritten pages and deletions from slowing the syncs of the next. */
export async function flushDisk(): Promise<void> {
  await promisify(execFile)("sync", ["--file-system", CACHE_DIR], { timeout: 60_000 });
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
