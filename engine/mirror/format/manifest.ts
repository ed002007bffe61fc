/**
 * A manifest, `manifests/NUMBER`, is gzipped JSON. It names one cut of all of a node's files: whole, or as the
 * changes since the manifest before it. Each number is written once, conditionally, so there is one history.
 *
 *   files     [name, id, how many of its extents stay, new extents, perhaps its header], for each changed file
 *   removed   names
 *   previous  a copy of the manifest before it, since nothing else says what the objects that it names hold
 *   extent    [object, the object's size, position in it, length, checksum]
 *
 * A log file's extents hold it from the end of its header on. A segment's `.index` holds the bare entries.
 */
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { refuseLaterFormat } from "../../common/stored-format";
import type { Place } from "../../storage/kv/changes";
import { type Extent, lengthOf, ObjectDamaged } from "./extents";

const VERSION = 1;
export const MANIFEST_FOLDER = "manifests/";

export type LogHeader = readonly [
  salt: number,
  cuts: number,
  endMark: number,
  startMark: number,
  isCold: boolean,
];

export interface FileEntry {
  /** While it stays the same, the file only grows. */
  readonly id: string;
  readonly extents: readonly Extent[];
  readonly length: number;
  readonly header?: LogHeader | undefined;
}

export type Files = ReadonlyMap<string, FileEntry>;

export interface ManifestHead {
  readonly number: number;
  /** The newest whole manifest, from which the changes up to this one add up. */
  readonly base: number;
  /** The numbers with which the latest starts claimed the mirror. The last is this writer's. */
  readonly terms: readonly number[];
  /** Names the data folder that writes it. */
  readonly owner: string;
  readonly writtenAt: number;
  /** Nothing is acknowledged beyond the newest manifest. */
  readonly sync: boolean;
  /** Where the mirrored `kv` index needs the shared log from. Absent if there is no index. */
  readonly replayFrom?: Place | undefined;
}

type StoredExtent = [object: string, objectBytes: number, at: number, length: number, checksum: number];
type FileChange = [name: string, id: string, kept: number, added: StoredExtent[], header?: LogHeader];

export interface Changes {
  readonly files: FileChange[];
  readonly removed: string[];
}

export interface Manifest extends ManifestHead, Changes {
  /** Absent from a whole manifest and a claim. It has no `previous` of its own. */
  readonly previous?: Manifest | undefined;
}

export const manifestKey = (number: number): string => MANIFEST_FOLDER + String(number).padStart(16, "0");
export const numberOf = (key: string): number => Number(key.slice(MANIFEST_FOLDER.length));

/** Its writer had none of its frames on the disk, so a standby needs none. */
export const isCold = ({ header }: FileEntry): boolean => header?.[4] === true;

export const sameHeader = (a: LogHeader | undefined, b: LogHeader | undefined): boolean =>
  a === b || a?.every((field, at) => field === b?.[at]) === true;

export function sharedExtentCount(before: FileEntry | undefined, after: FileEntry | undefined): number {
  if (!before || before.id !== after?.id) return 0;
  const at = after.extents.findIndex((extent, index) => extent !== before.extents[index]);
  return at < 0 ? after.extents.length : at;
}

export function changesBetween(before: Files, after: Files): Changes {
  const files: FileChange[] = [];
  for (const [name, entry] of after) {
    if (entry === before.get(name)) continue;
    const kept = sharedExtentCount(before.get(name), entry);
    const added = entry.extents
      .slice(kept)
      .map(
        ({ object, objectBytes, at, length, checksum }): StoredExtent => [
          object,
          objectBytes,
          at,
          length,
          checksum,
        ],
      );
    files.push(entry.header ? [name, entry.id, kept, added, entry.header] : [name, entry.id, kept, added]);
  }
  return { files, removed: [...before.keys()].filter((name) => !after.has(name)) };
}

export function applyChanges(files: Map<string, FileEntry>, changes: Changes): void {
  for (const name of changes.removed) files.delete(name);
  for (const [name, id, kept, added, header] of changes.files) {
    const extents = (files.get(name)?.extents ?? []).slice(0, kept);
    for (const [object, objectBytes, at, length, checksum] of added)
      extents.push({ object, objectBytes, at, length, checksum });
    files.set(name, { id, extents, length: lengthOf(extents), header });
  }
}

export const encodeManifest = (manifest: Manifest): Promise<Buffer> =>
  promisify(gzip)(JSON.stringify({ version: VERSION, ...manifest }), { level: 1 });

/** A name becomes a path at a restore, so only those that a node writes pass. */
const FILE_NAME = /^((catalog\/a|kv|segments\/\d+)\/\d{20}\.(log|index)|kv-index\/\w[\w.-]*)$/;

const isSound = ({ number, files, previous }: Manifest, expected: number): boolean =>
  number === expected &&
  files.every(([name]) => FILE_NAME.test(name)) &&
  (!previous || isSound(previous, expected - 1));

export async function decodeManifest(number: number, bytes: Buffer | undefined): Promise<Manifest> {
  const key = manifestKey(number);
  if (!bytes) throw new ObjectDamaged(key, true);
  const manifest: (Manifest & { version: number }) | undefined = await promisify(gunzip)(bytes)
    .then((text) => JSON.parse(text.toString()))
    .catch(() => undefined);
  if (manifest) refuseLaterFormat("The mirror", manifest.version, VERSION);
  if (!manifest || !isSound(manifest, number)) throw new ObjectDamaged(key, false);
  return manifest;
}
