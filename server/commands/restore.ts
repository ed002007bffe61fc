import { formatBytes } from "../../engine/admin/words";
import { openBucket } from "../../engine/mirror/bucket/open";
import { restoreFolder } from "../../engine/mirror/restore/restore";
import { cannotStart, type Flags, loadSettings } from "../config/load";
import { planMirror } from "../config/mirror";
import { ProgressLine } from "./progress";

export interface RestoreFlags {
  readonly all: boolean;
  readonly skipDamaged: boolean;
  readonly manifest: string | undefined;
}

export async function restore(flags: Flags, { all, skipDamaged, manifest }: RestoreFlags): Promise<never> {
  const loaded = await loadSettings(flags, process.env);
  const { dataDir, nodeId } = loaded.settings;
  const { url, endpoint } =
    planMirror(loaded) ?? cannotStart("Name the mirror to restore from, with --mirror");
  if (manifest !== undefined && !/^[1-9]\d*$/.test(manifest))
    cannotStart(`--manifest cannot be ${JSON.stringify(manifest)}: expected a manifest's number`);

  const progress = new ProgressLine("Downloaded");
  const report = await restoreFolder(await openBucket({ url, endpoint }), {
    ...{ url, endpoint, dataDir, nodeId, all, skipDamaged },
    manifest: manifest === undefined ? undefined : Number(manifest),
    onProgress: (doneBytes, totalBytes) =>
      progress.show(Math.floor((100 * doneBytes) / totalBytes), totalBytes),
  });
  const lines = [
    ...report.damage,
    `Restored node ${nodeId} into ${dataDir}, as of ${new Date(report.writtenAt).toISOString()} (manifest ${report.manifest}).`,
  ];
  if (report.missingBytes > 0)
    lines.push(`It fetches ${formatBytes(report.missingBytes)} of older messages while it serves.`);
  if (report.mayLackTail)
    lines.push("What it acknowledged after that is lost, and those offsets are not used again.");
  lines.push("Start it with the flags that it had. With --mirror it takes the mirror over.");
  await progress.end(lines);
  process.exit(0);
}
