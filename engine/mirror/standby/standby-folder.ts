import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BrokerError, messageOf } from "../../common/errors";
import { realDisk } from "../../storage/files/disk";
import { replaceFile } from "../../storage/files/replace-file";
import type { Bucket } from "../bucket/types";
import { readFolderRecord, UNFINISHED_FILE } from "../folder-record";
import { FolderCopy } from "../restore/folder-copy";

/** Holds only the id, under which the standby registers and later owns the mirror. A copy leaves dot files alone. */
const ID_FILE = ".standby-id";
const ID = /^[\da-f-]{36}$/;

const isUnfinished = (dataDir: string): boolean => existsSync(join(dataDir, UNFINISHED_FILE));

function storedIdOf(dataDir: string): string {
  const path = join(dataDir, ID_FILE);
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

/** Only such a folder serves under `--standby`. A restore, or a copy of the primary's, would drive the primary out. */
export const hasTakenOver = (dataDir: string): boolean =>
  !isUnfinished(dataDir) && readFolderRecord(dataDir)?.owner === storedIdOf(dataDir);

export async function openStandbyFolder(
  dataDir: string,
  bucket: Bucket,
): Promise<{ id: string; copy: FolderCopy }> {
  // In a folder that was emptied but for its dot files, the id is that of an earlier primary.
  const stored = isUnfinished(dataDir) ? storedIdOf(dataDir) : "";
  const onDamage = (file: string, cause: Error): never => {
    throw new Error(`${cause.message}, and held a part of ${file}`, { cause });
  };
  const copy = await FolderCopy.open(dataDir, bucket, { onDamage }).catch((cause) => {
    const message = messageOf(cause).replace("a restore would", "a standby would");
    throw new BrokerError("CANNOT_START", message, { cause });
  });
  const id = ID.test(stored) ? stored : randomUUID();
  if (id !== stored) await replaceFile(realDisk, join(dataDir, ID_FILE), id);
  return { id, copy };
}
