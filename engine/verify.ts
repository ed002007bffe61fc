/** Checks every byte of a stopped node's logs, those in its mirror too, and the indexes against the logs. */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { BrokerError } from "./common/errors";
import { silentLogger } from "./common/logger";
import { NodeMirror } from "./mirror/node-mirror";
import { createStorageContext, type StorageContext } from "./storage/files/context";
import { type FrameFile, numberedName } from "./storage/files/frame-file";
import { FrameScan } from "./storage/files/frame-scan";
import { findLogFiles } from "./storage/files/recovery";
import { lockFolder } from "./storage/folder-lock";
import { checkKeyFile } from "./storage/key-index/check-key-file";
import { KV_DIRECTORY, KV_INDEX_DIRECTORY } from "./storage/kv/index-open";
import { verifyKvIndex } from "./storage/kv/verify-index";
import { findLostFiles } from "./storage/segment/lost-files";
import { SEGMENTS_DIRECTORY, SegmentEngine } from "./storage/segment/segment-engine";
import { verifySegmentIndex } from "./storage/segment/verify-index";
import { openStorage } from "./storage/storage";
import { TWIN_COPIES } from "./storage/twin-log";
import { CATALOG_DIRECTORY } from "./topics/catalog/catalog";

const PROGRESS_BYTES = 16 * 1024 * 1024;
const REBUILD_ADVICE = "run again with --rebuild-indexes";

export interface VerifyOptions {
  readonly dataDir: string;
  /** Deletes every index and builds it again from the logs. */
  readonly rebuildIndexes: boolean;
  readonly onProgress: (doneBytes: number, totalBytes: number) => void;
}

export interface VerifyReport {
  files: number;
  bytes: number;
  problems: { file: string; position?: number; message: string }[];
}

export function requireDataFolder(dataDir: string): void {
  if (!existsSync(join(dataDir, CATALOG_DIRECTORY))) {
    throw new BrokerError("CANNOT_START", `${dataDir} is not a BraidMQ data folder`);
  }
}

export async function verifyDataDir(options: VerifyOptions): Promise<VerifyReport> {
  requireDataFolder(options.dataDir);
  const unlock = await lockFolder(options.dataDir);
  try {
    if (options.rebuildIndexes) await withContext(options.dataDir, rebuildIndexes);
    return await withContext(options.dataDir, (context) => check(context, options));
  } finally {
    await unlock();
  }
}

async function withContext<Result>(
  dataDir: string,
  action: (context: StorageContext) => Promise<Result>,
): Promise<Result> {
  const context = createStorageContext({ dataDir, logger: silentLogger });
  const mirror = new NodeMirror(context, { nodeId: 1 });
  try {
    return await action(context);
  } finally {
    await mirror.close();
    context.openFiles.closeAll();
  }
}

async function rebuildIndexes(context: StorageContext): Promise<void> {
  // First, while the old indexes can still show that a log file is lost.
  await (await SegmentEngine.open(context)).close();
  await context.disk.remove(join(context.dataDir, KV_INDEX_DIRECTORY));
  for (const name of readdirSync(context.dataDir, { recursive: true, encoding: "utf8" })) {
    if (/\d{20}\.(index|keys)$/.test(name)) await context.disk.remove(join(context.dataDir, name));
  }
  const storage = await openStorage(context, { memoryBudgetBytes: 0, minFreeDiskBytes: 0 });
  await storage.keyIndex.catchUp();
  await storage.close();
}

async function check(context: StorageContext, { onProgress }: VerifyOptions): Promise<VerifyReport> {
  const { dataDir } = context;
  const problems: VerifyReport["problems"] = [];
  const catalogFiles: FrameFile[] = [];
  for (const copy of TWIN_COPIES) {
    const files = await findLogFiles(context, join(dataDir, CATALOG_DIRECTORY, copy));
    if (files.length === 0)
      problems.push({ file: join(CATALOG_DIRECTORY, copy), message: "the copy is missing" });
    catalogFiles.push(...files);
  }
  const kvFiles = await findLogFiles(context, join(dataDir, KV_DIRECTORY));
  const segmentFiles: FrameFile[] = [];
  const root = join(dataDir, SEGMENTS_DIRECTORY);
  for (const id of existsSync(root) ? readdirSync(root).filter((name) => /^\d+$/.test(name)) : []) {
    const files = await findLogFiles(context, join(root, id), Number(id));
    segmentFiles.push(...files);
    for (const { baseOffset } of findLostFiles(join(root, id), files)) {
      const file = join(SEGMENTS_DIRECTORY, id, `${numberedName(baseOffset)}.log`);
      problems.push({ file, message: "the file is missing or empty" });
    }
  }

  const files = [...catalogFiles, ...kvFiles, ...segmentFiles];
  const totalBytes = files.reduce((sum, file) => sum + file.allocated, 0);
  let doneBytes = 0;
  for (const file of files) {
    const scan = new FrameScan(file, { to: Math.max(file.allocated, file.synced), checkBodies: true });
    for (let reportAt = PROGRESS_BYTES; scan.next() || (await scan.refill()); ) {
      if (scan.end < reportAt) continue;
      reportAt += PROGRESS_BYTES;
      onProgress(doneBytes + scan.end, totalBytes);
    }
    file.endAt(scan.end);
    doneBytes += file.allocated;
    onProgress(doneBytes, totalBytes);
  }

  const indexProblems = [await verifyKvIndex(context, kvFiles), ...segmentFiles.map(verifySegmentIndex)];
  for (const file of [...kvFiles, ...segmentFiles]) indexProblems.push(await checkKeyFile(file));
  for (const { file, position } of context.health.damage) {
    problems.push({ file, position, message: "the log is damaged or cut short here" });
  }
  for (const problem of indexProblems) {
    if (problem) problems.push({ ...problem, message: `${problem.message}; ${REBUILD_ADVICE}` });
  }
  return { files: files.length, bytes: totalBytes, problems };
}
