import { fromOutcome } from "../../engine/admin/calls";
import { formatBytes } from "../../engine/admin/format";
import { type Flags, loadSettings } from "../config/load";
import { startThread } from "../threads/bridge";
import type { VerifyListener, VerifyThread } from "../threads/verify.thread";
import { exitWith } from "./exit";

/** One line that rewrites itself on a terminal; elsewhere, a line for each tenth. */
function progressPrinter(): VerifyListener {
  let printedTenth = -1;
  return {
    onProgress(percent, totalBytes) {
      const line = `Checked ${percent}% of ${formatBytes(totalBytes)}`;
      const tenth = Math.floor(percent / 10);
      if (process.stderr.isTTY) process.stderr.write(`${line}\x1b[K\r`);
      else if (tenth !== printedTenth) process.stderr.write(`${line}\n`);
      printedTenth = tenth;
    },
  };
}

export async function verify(flags: Flags, rebuildIndexes: boolean): Promise<never> {
  const { dataDir } = (await loadSettings(flags, process.env)).settings;
  const thread = startThread<VerifyThread>("verify", exitWith, progressPrinter());
  const { files, bytes, problems } = fromOutcome(await thread.verify(dataDir, rebuildIndexes));
  if (process.stderr.isTTY) process.stderr.write("\x1b[K");

  const lines = problems.map(
    ({ file, position, message }) =>
      `${file}${position === undefined ? "" : ` at byte ${position}`}: ${message}`,
  );
  const verdict = problems.length === 1 ? "1 problem" : `${problems.length || "no"} problems`;
  lines.push(`Checked ${files} files (${formatBytes(bytes)}) in ${dataDir}: ${verdict}`);
  // A pipe takes a long report bit by bit.
  await new Promise((resolve) => process.stdout.write(`${lines.join("\n")}\n`, resolve));
  process.exit(problems.length === 0 ? 0 : 1);
}
