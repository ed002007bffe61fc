/** Works on a stopped node's folder, with the engine's heap limit, and keeps the storage code out of the main thread. */
import { type Outcome, toOutcome } from "../../engine/admin/calls";
import { detachDataDir } from "../../engine/detach";
import { verifyDataDir } from "../../engine/verify";
import { serveThread } from "./bridge";

export interface VerifyThread {
  detach(dataDir: string): Promise<Outcome<number>>;
  verify(
    dataDir: string,
    rebuildIndexes: boolean,
  ): Promise<Outcome<Awaited<ReturnType<typeof verifyDataDir>>>>;
}

export interface VerifyListener {
  onProgress(percent: number, totalBytes: number): void;
}

const main = serveThread<VerifyListener>({
  detach: (dataDir) => toOutcome(() => detachDataDir(dataDir)),
  verify(dataDir, rebuildIndexes) {
    let reportedPercent = -1;
    const onProgress = (doneBytes: number, totalBytes: number): void => {
      const percent = totalBytes === 0 ? 100 : Math.floor((100 * doneBytes) / totalBytes);
      if (percent !== reportedPercent) void main.onProgress(percent, totalBytes);
      reportedPercent = percent;
    };
    return toOutcome(() => verifyDataDir({ dataDir, rebuildIndexes, onProgress }));
  },
} satisfies VerifyThread);
