import { fromOutcome } from "../../engine/admin/calls";
import { formatBytes } from "../../engine/admin/words";
import { type Flags, loadSettings } from "../config/load";
import { startThread } from "../threads/bridge";
import type { VerifyListener, VerifyThread } from "../threads/verify.thread";
import { exitWith } from "./exit";
import { ProgressLine } from "./progress";

export async function verify(flags: Flags, rebuildIndexes: boolean): Promise<never> {
  const { dataDir } = (await loadSettings(flags, process.env)).settings;
  const progress = new ProgressLine("Checked");
  const thread = startThread<VerifyThread>("verify", exitWith, {
    onProgress: (percent, totalBytes) => progress.show(percent, totalBytes),
  } satisfies VerifyListener);
  const { files, bytes, problems } = fromOutcome(await thread.verify(dataDir, rebuildIndexes));

  const lines = problems.map(
    ({ file, position, message }) =>
      `${file}${position === undefined ? "" : ` at byte ${position}`}: ${message}`,
  );
  const verdict = problems.length === 1 ? "1 problem" : `${problems.length || "no"} problems`;
  lines.push(`Checked ${files} files (${formatBytes(bytes)}) in ${dataDir}: ${verdict}`);
  await progress.end(lines);
  process.exit(problems.length === 0 ? 0 : 1);
}
