import { cpSync, rmSync } from "node:fs";
import { temporaryFolder } from "../../testing/broker";

export const ONE_FILE = { flush: "always", segmentBytes: 2 ** 30 };

/** A copy of the folder as `kill -9` would leave it, put in its place at the next reopen. */
export function killed(fixture) {
  const copy = temporaryFolder();
  cpSync(fixture.dataDir, copy, { recursive: true });
  return (edit) =>
    fixture.reopen((dataDir) => {
      rmSync(dataDir, { recursive: true });
      cpSync(copy, dataDir, { recursive: true });
      edit(dataDir);
    });
}
