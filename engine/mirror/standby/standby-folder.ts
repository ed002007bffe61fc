import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BrokerError, messageOf } from "../../common/errors";
import { realDisk } from "../../storage/files/disk";
import { replaceFile } from "../../storage/files/replace-file";
import type { Bucket } from "../bucket/types";
import { FolderCopy } from "../restore/folder-copy";

/** Holds only the id, under which the standby registers and later owns the mirror. A copy leaves dot files alone. */
const ID_FILE = ".standby-id";
const ID = /^[\da-f-]{36}$/;

export async function openStandbyFolder(
  dataDir: string,
  bucket: Bucket,
): Promise<{ id: string; copy: FolderCopy }> {
  const onDamage = (file: string, cause: Error): never => {
    throw new Error(`${cause.message}, and held a part of ${file}`, { cause });
  };
  const copy = await FolderCopy.open(dataDir, bucket, { onDamage }).catch((cause) => {
    const message = messageOf(cause).replace("a restore would", "a standby would");
    throw new BrokerError("CANNOT_START", message, { cause });
  });
  const path = join(dataDir, ID_FILE);
  const stored = existsSync(path) ? readFileSync(path, "utf8") : "";
  const id = ID.test(stored) ? stored : randomUUID();
  if (id !== stored) await replaceFile(realDisk, path, id);
  return { id, copy };
}

/** After a takeover, so that a standby in the same folder, once that is emptied, is not taken for this primary. */
export const dropStandbyId = (dataDir: string): Promise<void> => realDisk.remove(join(dataDir, ID_FILE));
