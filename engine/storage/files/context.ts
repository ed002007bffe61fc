import { EventEmitter } from "node:events";
import { resolve } from "node:path";
import type { Logger } from "../../common/logger";
import { Backlog } from "./backlog";
import { type Disk, realDisk } from "./disk";
import { StorageHealth } from "./health";
import type { LogFileEvents } from "./log-files";
import { OpenFiles } from "./open-files";
import type { RemoteFiles } from "./remote-mark";

/** What all the logs of one node share. */
export interface StorageContext {
  readonly dataDir: string;
  readonly disk: Disk;
  readonly logger: Logger;
  /** Epoch milliseconds. */
  readonly now: () => number;
  readonly openFiles: OpenFiles;
  readonly backlog: Backlog;
  readonly health: StorageHealth;
  readonly fileEvents: EventEmitter<LogFileEvents>;
  /** Where the bytes are that some log files lack. */
  remoteFiles: RemoteFiles | undefined;
  /** Set, before any log opens, if acknowledgements wait for a mirror. It is called after each sync. */
  hurryMirror: (() => void) | undefined;
}

export function createStorageContext(options: {
  dataDir: string;
  logger: Logger;
  disk?: Disk;
  now?: () => number;
}): StorageContext {
  const { logger, disk = realDisk, now = Date.now } = options;
  return {
    dataDir: resolve(options.dataDir),
    disk,
    logger,
    now,
    openFiles: new OpenFiles(disk),
    backlog: new Backlog(),
    health: new StorageHealth(logger),
    fileEvents: new EventEmitter<LogFileEvents>(),
    remoteFiles: undefined,
    hurryMirror: undefined,
  };
}
