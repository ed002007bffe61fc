/** Carries out merges, beside the rounds. A later manifest names the result. */
import { crc32c } from "../../common/checksum";
import { copyShared } from "../../common/copy-bytes";
import { forEachConcurrently } from "../../common/serial";
import type { Bucket } from "../bucket/types";
import { DATA_FOLDER, type Extent, lengthOf, ObjectDamaged } from "../format/extents";
import { download } from "../read/download";
import type { Holdings } from "./holdings";
import { type Merge, planMerges } from "./merge-plan";
import type { Source } from "./sources";
import type { Piece, Uploader } from "./uploader";

const READS_AT_ONCE = 4;

export class Merger {
  /** Objects that are damaged, and whose bytes the disk does not have either. */
  private readonly spared = new Set<string>();

  constructor(
    private readonly bucket: Bucket,
    private readonly holdings: Holdings,
    private readonly uploader: Uploader,
  ) {}

  /** Resolves with whether it merged anything. */
  async run(sources: readonly Source[]): Promise<boolean> {
    const byName = new Map(sources.map((source) => [source.name, source]));
    const merges = planMerges(this.holdings, (name) => byName.get(name)?.isSealed ?? false, this.spared);
    const pieces: (Piece & { merge: Merge })[] = [];
    await forEachConcurrently(merges, READS_AT_ONCE, async (merge) => {
      const bytes = (await readLocally(merge, byName.get(merge.name))) ?? (await this.fetch(merge));
      if (bytes)
        pieces.push({
          merge,
          length: bytes.length,
          read: async (into, at) => void copyShared(bytes.subarray(at), into, 0),
        });
    });
    const objects: string[] = [];
    try {
      await this.uploader.upload(pieces, (object) => objects.push(object));
    } finally {
      for (const { merge, extent } of pieces) if (extent) this.replace(merge, extent);
      this.holdings.release(objects);
    }
    return pieces.length > 0;
  }

  private async fetch({ extents }: Merge): Promise<Buffer | undefined> {
    try {
      return Buffer.concat(await download(this.bucket, extents, 0, lengthOf(extents)));
    } catch (error) {
      if (!(error instanceof ObjectDamaged)) throw error;
      this.spared.add(error.key.slice(DATA_FOLDER.length));
      return undefined;
    }
  }

  private replace({ name, extents: old }: Merge, merged: Extent): void {
    const entry = this.holdings.files.get(name);
    const at = entry?.extents.indexOf(old[0] as Extent) ?? -1;
    if (entry && old.every((extent, step) => entry.extents[at + step] === extent))
      this.holdings.set(name, { ...entry, extents: entry.extents.toSpliced(at, old.length, merged) });
  }
}

/** Nothing unless the disk has just the bytes that were uploaded: its damage must not replace a good copy. */
async function readLocally(
  { start, extents }: Merge,
  source: Source | undefined,
): Promise<Buffer | undefined> {
  const bytes = Buffer.allocUnsafe(lengthOf(extents));
  if (!source || start < source.remoteBytes || start + bytes.length > source.length) return undefined;
  try {
    const reader = source.open();
    await reader.read(bytes, start).finally(() => reader.close());
  } catch {
    return undefined;
  }
  let at = 0;
  for (const { length, checksum } of extents) {
    if (crc32c(bytes.subarray(at, at + length)) !== checksum) return undefined;
    at += length;
  }
  return bytes;
}
