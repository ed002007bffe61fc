/** Whether a data folder may write a mirror. Its first manifest replaces all that the mirror holds. No I/O. */
import type { Bucket } from "../bucket/types";
import type { FolderRecord, LogEnd } from "../folder-record";
import type { StoredCut } from "../read/manifests";
import { Fenced } from "./manifest-log";
import type { Source } from "./sources";

/** The log files as the start found them. */
export interface FolderSurvey {
  readonly sources: readonly Source[];
  readonly damagedFiles: ReadonlySet<string>;
  /** It last wrote to another URL. */
  readonly hasMoved: boolean;
}

export const endsOf = (sources: readonly Source[]): LogEnd[] =>
  sources.filter(({ isSealed }) => !isSealed).map(({ name, id, length }) => ({ name, id, length }));

const RESTORE = 'To go on from the mirror, run "braidmq restore" on an empty folder';
const GIVE_UP = "To give up what the mirror holds, name another --mirror";

/** `cut` is the one that the folder was restored from, or else the newest that can be read. Throws `Fenced`. */
export function checkClaim(
  { url }: Bucket,
  record: FolderRecord,
  folder: FolderSurvey,
  newest: number,
  cut: StoredCut | undefined,
): void {
  const unheld = folder.sources.filter(({ name, id, remoteBytes }) => {
    const entry = cut?.files.get(name);
    return remoteBytes > (entry?.id === id ? entry.length : 0);
  });
  // In its own mirror, a file may be gone because a crash has undone its deletion.
  if (unheld.length > 0 && (folder.hasMoved || !cut?.files.size)) {
    throw new Fenced(
      `Some of this node's files lie in a mirror, and ${url} does not hold them. Name that mirror, or a copy of it`,
    );
  }
  if (!cut) {
    if (newest > 0) throw new Fenced(`No manifest of the mirror ${url} can be read. ${GIVE_UP}`);
    return;
  }
  if (cut.head.owner !== record.owner && record.restored?.newest !== newest) {
    throw new Fenced(
      record.restored
        ? `The mirror ${url} was written after this folder was restored from it. Stop the broker that writes it and restore again, or serve this folder without --mirror`
        : `The mirror ${url} belongs to another data folder. ${RESTORE}. ${GIVE_UP}`,
    );
  }
  const name =
    firstMissing(folder.sources, cut, folder.damagedFiles) ??
    (record.unclaimedEnds && firstMissing(record.unclaimedEnds, cut));
  if (name) {
    throw new Fenced(
      `The mirror ${url} holds more of ${name} than this data folder, which is an old copy or damaged. ${RESTORE}. ${GIVE_UP}`,
    );
  }
  // Going on would delete what objects there are of it, and they are its only copy.
  const atRisk = unheld.find((each) => cut.files.has(each.name) || cut.head.number < newest);
  if (atRisk) {
    throw new Fenced(
      `Only the mirror ${url} has ${atRisk.name}, and no manifest that can be read matches it. Check both for damage. To give the file up, start without --mirror and delete its messages`,
    );
  }
}

/** Of the catalog and the shared log, whose files are numbered on and on, a later one shows the same. */
function firstMissing(
  sources: readonly LogEnd[],
  cut: StoredCut,
  damagedFiles?: ReadonlySet<string>,
): string | undefined {
  const byName = new Map(sources.map((source) => [source.name, source]));
  const lastIn = (folder: string): string =>
    sources.findLast(({ name }) => name.startsWith(folder))?.name ?? "";
  const newest = ["catalog/", "kv/"].map((folder) => [folder, lastIn(folder)] as const);
  for (const [name, { id, length, header }] of cut.files) {
    if (!header) continue;
    const local = byName.get(name);
    if (local?.id === id ? local.length < length : damagedFiles?.has(name)) return name;
    if (newest.some(([folder, last]) => name.startsWith(folder) && name > last)) return name;
  }
  return undefined;
}
