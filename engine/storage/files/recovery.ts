import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { StorageContext } from "./context";
import { FILE_HEADER_BYTES, FrameFile, logFileNumbers } from "./frame-file";
import { FrameScan } from "./frame-scan";

const COPY_BYTES = 4 * 1024 * 1024;

/**
 * The log files of a folder, oldest first, changing none. A file is synced before the next is made, so all
 * but the last are whole. The last still has to pass `recoverTail`.
 */
export async function findLogFiles(
  context: StorageContext,
  directory: string,
  logId?: number,
): Promise<FrameFile[]> {
  const numbers = existsSync(directory) ? logFileNumbers(directory) : [];
  const files: FrameFile[] = [];
  for (const number of numbers) {
    const file = new FrameFile(context, directory, number, logId);
    const isLast = number === numbers.at(-1);
    if (!file.readHeader()) {
      if (isLast && file.allocated <= FILE_HEADER_BYTES) {
        // A crash while it was being made: no frame is written before the header is synced.
        file.handle.retire();
        break;
      }
      file.hasHeader = false;
      file.damagedAt(0);
      file.salt = (await new FrameScan(file, { to: file.allocated }).guessSalt()) ?? file.salt;
    }
    if (file.allocated < file.synced) file.damagedAt(file.allocated);
    if (!isLast) file.endAt(Math.max(file.allocated, file.synced));
    files.push(file);
  }
  return files;
}

/** The same, for writing: a file that a crash left unfinished is removed. */
export async function openLogFiles(
  context: StorageContext,
  directory: string,
  logId?: number,
): Promise<FrameFile[]> {
  const files = await findLogFiles(context, directory, logId);
  const unfinished = existsSync(directory) ? logFileNumbers(directory)[files.length] : undefined;
  if (unfinished !== undefined) await new FrameFile(context, directory, unfinished).remove();
  return files;
}

/** Finds where the last file's frames end, cuts a torn tail off and makes the rest durable. */
export async function recoverTail(file: FrameFile, knownSynced = 0): Promise<void> {
  const from = Math.max(file.synced, knownSynced);
  if (file.allocated < from) file.damagedAt(file.allocated);
  file.endAt(from);
  if (from === FILE_HEADER_BYTES) await syncName(file);
  const scan = new FrameScan(file, { from, to: file.allocated });
  while (scan.next() || (await scan.refill()));
  const torn = await holdsData(file, scan.end);
  if (!torn && scan.end === from) return;

  if (torn) {
    file.context.logger.warn({ file: file.name, position: scan.end }, "Cutting off an unfinished write");
    await file.handle.truncate(scan.end);
    file.allocated = scan.end;
  }
  // After a failed sync the page cache shows bytes that the disk lacks; only a new write dirties them again.
  for await (const { bytes, position } of blocksOf(file, from, scan.end)) {
    await file.handle.write([bytes], position);
  }
  await file.handle.sync();
  file.endAt(scan.end);
  file.writeHeader();
}

/** The process that made the file may have ended before its name was synced. */
async function syncName(file: FrameFile): Promise<void> {
  const directory = dirname(file.handle.path);
  await file.context.disk.syncDirectory(directory);
  await file.context.disk.syncDirectory(dirname(directory));
}

async function holdsData(file: FrameFile, from: number): Promise<boolean> {
  for await (const { bytes } of blocksOf(file, from, file.allocated)) {
    if (!bytes.equals(Buffer.alloc(bytes.length))) return true;
  }
  return false;
}

async function* blocksOf(
  file: FrameFile,
  from: number,
  to: number,
): AsyncGenerator<{ bytes: Buffer; position: number }> {
  for (let position = from; position < to; position += COPY_BYTES) {
    const bytes = Buffer.alloc(Math.min(COPY_BYTES, to - position));
    await file.handle.read(bytes, position);
    yield { bytes, position };
  }
}
