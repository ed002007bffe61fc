/** An empty file in the data folder of a primary that a standby may replace. Such a node starts only with its lease. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BrokerError } from "../../common/errors";
import type { StorageContext } from "../../storage/files/context";
import { replaceFile } from "../../storage/files/replace-file";

const pathOf = (dataDir: string): string => join(dataDir, "has-standby");

export const isBound = (dataDir: string): boolean => existsSync(pathOf(dataDir));

export const saveBond = ({ disk, dataDir }: StorageContext): Promise<void> =>
  replaceFile(disk, pathOf(dataDir), "");

export const removeBond = ({ disk, dataDir }: StorageContext): Promise<void> => disk.remove(pathOf(dataDir));

export const howToUnbind = (dataDir: string): string =>
  `To serve without the lease, stop every standby and delete ${pathOf(dataDir)}`;

/** For a start that would not take part in the lease at `url`. */
export function refuseIfBound(dataDir: string, url: string): void {
  if (!isBound(dataDir)) return;
  throw new BrokerError(
    "CANNOT_START",
    `A standby follows this node, and would take over beside it. Start it as before, with --mirror ${url} and no --etcd. ${howToUnbind(dataDir)}`,
  );
}
