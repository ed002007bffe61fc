/**
 * A log file whose frames, up to some position, are only in the mirror has a `.remote` file beside it: JSON with
 * the format version, the log file's salt and that position. The header and any later frames stay in their place.
 */
import { existsSync, readFileSync } from "node:fs";
import { BrokerError } from "../../common/errors";
import { refuseLaterFormat } from "../../common/stored-format";
import type { FrameFile } from "./frame-file";
import { replaceFile } from "./replace-file";

const VERSION = 1;
export const REMOTE_EXTENSION = "remote";

export interface RemoteFiles {
  /** Through a cache. Returns how many bytes it read: none if the mirror lacks the file. */
  read(file: FrameFile, into: Uint8Array, position: number): Promise<number>;
  /** For bytes that are read once. */
  download(file: FrameFile, start: number, end: number): Promise<Buffer[]>;
}

export function remoteFilesOf(file: FrameFile): RemoteFiles {
  const { remoteFiles } = file.context;
  if (remoteFiles) return remoteFiles;
  throw new BrokerError("MIRROR_UNAVAILABLE", `${file.name} lies in a mirror, and none is named`);
}

export function setRemoteBelow(file: FrameFile, below: number): void {
  file.handle.remote = { below, read: async (into, at) => remoteFilesOf(file).read(file, into, at) };
  file.allocated = Math.max(file.allocated, below);
}

export function loadRemoteMark(file: FrameFile): void {
  const path = file.siblingPath(REMOTE_EXTENSION);
  if (!existsSync(path)) return;
  let mark: { version: number; salt: number; below: number };
  try {
    mark = JSON.parse(readFileSync(path, "utf8"));
  } catch {
    // The mirror holds at least what the disk lacks, and of a sealed file all.
    mark = { version: VERSION, salt: file.salt, below: file.synced };
  }
  refuseLaterFormat(path, mark.version, VERSION);
  // Otherwise it is left from a file that compaction has replaced.
  if (mark.salt === file.salt) setRemoteBelow(file, mark.below);
}

export function saveRemoteMark(file: FrameFile, below: number): Promise<void> {
  const mark = JSON.stringify({ version: VERSION, salt: file.salt, below });
  return replaceFile(file.context.disk, file.siblingPath(REMOTE_EXTENSION), mark);
}

/** Once the file is whole, or gone. Either is made durable first. */
export async function removeRemoteMark(file: FrameFile): Promise<void> {
  const path = file.siblingPath(REMOTE_EXTENSION);
  if (!existsSync(path)) return;
  const { disk } = file.context;
  await disk.syncDirectory(file.directory);
  await disk.remove(path);
  await disk.syncDirectory(file.directory);
}
