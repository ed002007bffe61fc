/** Reads the cuts that a node's prefix holds. */
import { forEachConcurrently } from "../../common/serial";
import type { Bucket } from "../bucket/types";
import { ObjectDamaged } from "../format/extents";
import {
  applyChanges,
  decodeManifest,
  type FileEntry,
  type Files,
  MANIFEST_FOLDER,
  type Manifest,
  type ManifestHead,
  manifestKey,
  numberOf,
} from "../format/manifest";
import { withRetries } from "../retry";

const READS_AT_ONCE = 16;

export interface StoredCut {
  readonly head: ManifestHead;
  readonly files: Files;
}

export const nodePrefix = (nodeId: number): string => `node-${nodeId}`;

/** In order. */
export function manifestNumbers(bucket: Bucket, after = 0): Promise<number[]> {
  return withRetries(async () => {
    const numbers: number[] = [];
    for await (const { key } of bucket.list(MANIFEST_FOLDER, { after: manifestKey(after) }))
      numbers.push(numberOf(key));
    return numbers.filter(Number.isInteger);
  });
}

/** One that is damaged or gone is read from its copy in the next. */
async function readManifest(bucket: Bucket, number: number): Promise<Manifest> {
  const read = async (each: number): Promise<Manifest> =>
    decodeManifest(each, await withRetries(() => bucket.get(manifestKey(each))));
  try {
    return { ...(await read(number)), previous: undefined };
  } catch (error) {
    if (!(error instanceof ObjectDamaged)) throw error;
    const next = await read(number + 1).catch((other) => {
      if (!(other instanceof ObjectDamaged)) throw other;
    });
    if (!next?.previous) throw error;
    return next.previous;
  }
}

/** With an earlier cut as `known`, it reads only what follows that. Throws `ObjectDamaged`. */
export async function readCut(bucket: Bucket, number: number, known?: StoredCut): Promise<StoredCut> {
  if (known?.head.number === number) return known;
  const newest = await readManifest(bucket, number);
  const start = known && known.head.number >= newest.base && known.head.number < number ? known : undefined;
  const first = start ? start.head.number + 1 : newest.base;
  const earlier = new Array<Manifest>(number - first);
  await forEachConcurrently(earlier.keys(), READS_AT_ONCE, async (at) => {
    earlier[at] = await readManifest(bucket, first + at);
  });
  const files = new Map<string, FileEntry>(start?.files);
  for (const manifest of [...earlier, newest]) applyChanges(files, manifest);
  const { files: _files, removed: _removed, previous: _previous, ...head } = newest;
  return { head, files };
}

/** Nothing if the prefix holds no manifest. */
export async function readNewestCut(bucket: Bucket, known?: StoredCut): Promise<StoredCut | undefined> {
  const newest = (await manifestNumbers(bucket, known?.head.number)).at(-1);
  return newest === undefined ? known : readCut(bucket, newest, known);
}

/** Steps back over damaged manifests, as far as one that was written whole. */
export async function readNewestWholeCut(
  bucket: Bucket,
  numbers: readonly number[],
): Promise<StoredCut | undefined> {
  for (let number = numbers.at(-1); number !== undefined; ) {
    try {
      return await readCut(bucket, number);
    } catch (error) {
      if (!(error instanceof ObjectDamaged)) throw error;
      number = numbers.findLast((each) => each < numberOf(error.key));
    }
  }
  return undefined;
}
