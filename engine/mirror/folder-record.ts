/** `mirror.json`: what a data folder knows of its mirror. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BrokerError, messageOf } from "../common/errors";
import { refuseLaterFormat } from "../common/stored-format";
import type { Disk } from "../storage/files/disk";
import { replaceFile } from "../storage/files/replace-file";

const VERSION = 1;
const FILE_NAME = "mirror.json";
/** In a folder that a restore or a standby has not finished. */
export const UNFINISHED_FILE = "restoring";

/** How far a log's last file went, with the name and id that a manifest gives it. */
export interface LogEnd {
  readonly name: string;
  readonly id: string;
  readonly length: number;
}

export interface FolderRecord {
  readonly url: string;
  readonly endpoint?: string | undefined;
  readonly nodeId: number;
  /** Random. The manifests carry it, so that no other folder takes the mirror by mistake. */
  readonly owner: string;
  /** The mirror may say that nothing was acknowledged beyond it, so nothing may be until it says otherwise. */
  readonly promisesSync?: boolean;
  /** Until the folder has claimed the mirror: the cut that it holds, and the newest that there was then. */
  readonly restored?: { readonly manifest: number; readonly newest: number } | undefined;
  /**
   * Where the logs ended when the folder began to serve with no word from the mirror, until that is checked. What
   * it has written since could hide that the mirror holds more.
   */
  readonly unclaimedEnds?: readonly LogEnd[] | undefined;
  /** Until the next start has skipped the offsets and ids that a lost tail may have used. */
  readonly lostTail?: boolean | undefined;
  /** It went back into its cluster with a lost tail, and skipped nothing, since the others may have had it. */
  readonly rejoinedShort?: boolean | undefined;
}

export function readFolderRecord(dataDir: string): FolderRecord | undefined {
  const path = join(dataDir, FILE_NAME);
  if (!existsSync(path)) return undefined;
  try {
    const { version, ...record } = JSON.parse(readFileSync(path, "utf8"));
    if (!version) throw new Error("it names no format version");
    refuseLaterFormat("it", version, VERSION);
    return record;
  } catch (error) {
    throw new BrokerError("CANNOT_START", `${path} cannot be read: ${messageOf(error)}`);
  }
}

export const saveFolderRecord = (disk: Disk, dataDir: string, record: FolderRecord): Promise<void> =>
  replaceFile(
    disk,
    join(dataDir, FILE_NAME),
    `${JSON.stringify({ version: VERSION, ...record }, null, 2)}\n`,
  );

export function refuseUnfinished(dataDir: string): void {
  if (!existsSync(join(dataDir, UNFINISHED_FILE))) return;
  throw new BrokerError(
    "CANNOT_START",
    `${dataDir} holds an unfinished restore, or a standby's copy. Run "braidmq restore" on it again, or serve it with --standby`,
  );
}
